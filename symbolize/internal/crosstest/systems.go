package crosstest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

// WindowsBase is where the images that [Windows] links are meant to be loaded.
const WindowsBase symbolize.Address = 0x10000000

// Windows links depot.exe and depot.pdb for an architecture, as clang names it.
func Windows(t testing.TB, arch string, flags ...string) Build {
	t.Helper()
	b := Compile(t, arch+"-pc-windows-msvc", append(flags, "-gcodeview")...)
	b.LinkWindows("/debug")
	return b
}

// LinkWindows links depot.exe.
func (b Build) LinkWindows(flags ...string) {
	b.t.Helper()
	b.Run("lld-link", append(flags, "/entry:start", "/subsystem:console", "/nodefaultlib", "/base:"+WindowsBase.String(), "/out:depot.exe", "main.o", "road.o")...)
}

// DSYM is the file in the folder that [MacOS] has dsymutil make.
const DSYM = "depot.dSYM/Contents/Resources/DWARF/depot"

// MacOS links depot and depot.dSYM for x86_64 or arm64.
func MacOS(t testing.TB, arch string, flags ...string) Build {
	t.Helper()
	b := Compile(t, arch+"-apple-macos13", flags...)
	b.Run("ld64.lld", "-arch", arch, "-platform_version", "macos", "13", "13", "-fixup_chains", "-e", "_start", "main.o", "road.o", "-o", "depot")
	b.Run("dsymutil", "depot")
	return b
}

// Wasm links depot.wasm, with a build ID.
func Wasm(t testing.TB, flags ...string) Build {
	t.Helper()
	b := Compile(t, "wasm32", flags...)
	b.Run("wasm-ld", "--no-entry", "--export=start", "--build-id=0x0123456789abcdef", "main.o", "road.o", "-o", "depot.wasm")
	return b
}

const goSource = `package main

var parcels = []int{3, 5}

func weight(i int) int { return parcels[i] * 10 }

//go:noinline
func total(i int) int { return weight(i) + 1 }

func main() { println(total(len(parcels) - 1)) }
`

// Go builds a Go program for a system, as full and, without DWARF and symbols, as stripped.
func Go(t testing.TB, system, arch string) Build {
	t.Helper()
	testkit.LLVM(t, "llvm-symbolizer") // skip before the slow part
	b := Build{t, t.TempDir()}
	if err := os.WriteFile(b.Path("main.go"), []byte(goSource), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOS", system)
	t.Setenv("GOARCH", arch)
	t.Setenv("CGO_ENABLED", "0")
	testkit.Run(t, b.dir, "go", "build", "-trimpath", "-o", "full", "main.go")
	testkit.Run(t, b.dir, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", "stripped", "main.go")
	return b
}

// CheckGo checks main.total in both files of [Go] against what llvm-symbolizer finds in the full one's DWARF.
func (b Build) CheckGo(base symbolize.Address) {
	b.t.Helper()
	start := Find(b.t, b.Run("llvm-nm", "full"), `(\w+) [Tt] _?main\.total\n`)
	// llvm-symbolizer does not read Go's compressed sections outside ELF.
	testkit.Run(b.t, b.dir, "go", "build", "-trimpath", "-ldflags=-compressdwarf=false", "-o", "plain", "main.go")
	var addresses []symbolize.Address
	for offset := range symbolize.Address(32) {
		addresses = append(addresses, start+offset)
	}
	for _, name := range []string{"full", "stripped"} {
		if deepest := b.compareAt(b.Load(name), Comparison{Debug: "plain", Ours: base, NoColumns: true}, addresses); deepest != 2 {
			b.t.Errorf("%s: the deepest chain has %d frames, want main.weight in main.total", name, deepest)
		}
		aliases := Identify(b.t, b.Read(name)).Aliases
		if !slices.ContainsFunc(aliases, func(alias string) bool { return strings.Count(alias, "/") == 3 }) {
			b.t.Errorf("%s: the aliases %q lack Go's build ID", name, aliases)
		}
	}
}
