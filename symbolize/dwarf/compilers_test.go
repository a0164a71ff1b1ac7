package dwarf_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

// build runs a script on a copy of the test programs, and gives the folder.
func build(t *testing.T, script string) string {
	t.Helper()
	for _, program := range []string{"gcc", "g++", "clang-22", "clang++-22", "dwz", "dwp", "llvm-dwp-22", "objcopy", "rustc"} {
		if slices.Contains(strings.Fields(script), program) {
			testkit.Program(t, program)
		}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "sh"), "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return dir
}

const (
	freestanding = " -O2 -g -ffreestanding -nostdlib -fuse-ld=lld -Wl,-e,plain plain.c -o prog"
	gcSections   = " -ffunction-sections -Wl,--gc-sections"
)

func gcc(flags string) string {
	return "gcc -c " + flags + " plain.c; g++ " + flags + " main.cc depot.cc plain.o -Wl,--build-id -o prog;"
}

func clang(flags string) string {
	return "clang-22 -w -c " + flags + " plain.c; clang++-22 " + flags + " -fuse-ld=lld main.cc depot.cc plain.o -Wl,--build-id -o prog;"
}

// Each script makes prog. Where the peers cannot read that, it leaves them the same code as twin.
var toolchains = []struct {
	name, script string
	more         []string // the other files of the build
	types        bool     // whether to compare with gdb too
}{
	{name: "gcc", script: gcc("-O2 -g"), types: true},
	{name: "gcc unoptimised, DWARF 4 type units", script: gcc("-O0 -gdwarf-4 -fdebug-types-section"), types: true},
	{name: "gcc DWARF 2, .zdebug", script: gcc("-O1 -gdwarf-2") + " cp prog twin; objcopy --compress-debug-sections=zlib-gnu prog"},
	{name: "gcc DWARF 3, gold", script: gcc("-O1 -gdwarf-3 -fuse-ld=gold" + gcSections)},
	{name: "gcc LTO, zlib", script: gcc("-O2 -g -flto -gz")},
	{name: "gcc dwz", script: gcc("-O1 -g") + " cp prog twin; cp prog other; dwz -m common -M common prog other", more: []string{"common"}, types: true},
	{name: "gcc dwz, DWARF 5 forms", script: "gcc -shared -fPIC -O2 -g plain.c -o prog; cp prog twin; cp prog other; dwz -5 -m common -M common prog other", more: []string{"common"}, types: true},
	{name: "gcc .dwo", script: "gcc -c -fPIC -O2 -g -gsplit-dwarf plain.c; gcc -shared plain.o -o prog", more: []string{"plain.dwo"}},
	{name: "gcc DWARF 4 .dwp", script: "gcc -c -fPIC -O2 -gdwarf-4 -gsplit-dwarf plain.c; gcc -shared plain.o -o prog; dwp -e prog -o prog.dwp", more: []string{"prog.dwp"}},
	{name: "clang, zstd", script: clang("-O2 -g -gz=zstd"+gcSections) + " objcopy --decompress-debug-sections prog twin", types: true},
	{name: "clang ThinLTO, DWARF64", script: clang("-O2 -g -gdwarf64 -flto=thin")},
	{
		name: "clang .dwp with type units",
		script: "clang-22 -c -O1 -g plain.c; clang++-22 -c -O1 -g -gsplit-dwarf -fdebug-types-section main.cc depot.cc;" +
			" clang++-22 -fuse-ld=lld main.o depot.o plain.o -o prog; llvm-dwp-22 -e prog -o prog.dwp",
		more: []string{"prog.dwp"},
	},
	{name: "Thumb", script: "clang-22 --target=armv7a-linux-gnueabihf -mthumb" + freestanding},
	{name: "32-bit big-endian", script: "clang-22 --target=powerpc-linux-gnu" + freestanding},
	{name: "64-bit big-endian", script: "clang-22 --target=s390x-linux-gnu" + freestanding},
	{name: "RISC-V", script: "clang-22 --target=riscv64-linux-gnu" + freestanding},
	{name: "firmware at address 0", script: "clang-22 --target=thumbv7m-none-eabi -Wl,--image-base=0,-Ttext=0,-N" + freestanding},
}

func TestToolchains(t *testing.T) {
	for _, c := range toolchains {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := build(t, c.script)
			paths := []string{filepath.Join(dir, "prog")}
			for _, name := range c.more {
				paths = append(paths, filepath.Join(dir, name))
			}
			theirs := filepath.Join(dir, "twin")
			if _, err := os.Stat(theirs); err != nil {
				theirs = paths[0]
			}
			ix := oracle.Load(t, paths...)
			oracle.Compare(t, ix, oracle.Ask(t, theirs, 1))
			if hints := strings.Join(ix.Summary().Hints, "\n"); strings.Contains(hints, "DWARF") || strings.Contains(hints, "dwz") {
				t.Errorf("a sound build has the hints %q", hints)
			}
			if !c.types {
				return
			}
			symbols := slices.DeleteFunc(oracle.Symbols(t, theirs), func(s oracle.Symbol) bool { return strings.Contains(s.Name, ".") })
			compared := 0
			for i, want := range oracle.Whatis(t, theirs, symbols) {
				frames := oracle.Locate(t, ix, symbols[i].Start).Frames
				if got := frames[len(frames)-1]; want != "" && isComparable(got) {
					if compared++; got.Type != want {
						t.Errorf("%s:\n got %s\nwant %s", symbols[i].Name, got.Type, want)
					}
				}
			}
			if compared < 15 {
				t.Errorf("only %d types were compared", compared)
			}
		})
	}
}

// isComparable leaves out functions with parameter packs, which gdb drops, and constants that DWARF gives no address.
func isComparable(f symbolize.Frame) bool {
	return !strings.Contains(f.Symbol, "Dp") && (f.Origin == dwarf.Origin || f.Kind == symbolize.KindFunction)
}
