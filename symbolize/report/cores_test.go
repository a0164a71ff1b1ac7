package report_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

func resolveFile(t testing.TB, data []byte, library *report.Local) *stack.Report {
	t.Helper()
	parsed, err := report.Parse(t.Context(), library, data, library.Selection())
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := parsed.Resolve(t.Context(), library)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func warns(r *stack.Report, text string) bool {
	return slices.ContainsFunc(r.Warnings, func(warning string) bool { return strings.Contains(warning, text) })
}

// kilnLines lists a stack's frames in the kiln's sources as name:line.
func kilnLines(trace stack.Trace) (lines []string) {
	for _, e := range trace.Entries {
		for _, f := range e.Frames {
			if file := filepath.Base(f.Span.File); file == "kiln.c" || file == "glaze.c" {
				lines = append(lines, fmt.Sprintf("%s:%d", f.Name, f.Span.Line))
			}
		}
	}
	return lines
}

var gdbKilnFrame = regexp.MustCompile(`(?m)^#\d+ +(?:0x\w+ in )?(\w+) \(.*\) at \S*(?:kiln|glaze)\.c:(\d+)$`)

// askGDB runs commands, and then gives the current thread's frames as kilnLines does.
func askGDB(t testing.TB, dir string, args ...string) (lines []string) {
	t.Helper()
	args = slices.Concat([]string{"-q", "-nx", "-batch", "-iex", "set debug-file-directory"}, args, []string{"-ex", "echo BACKTRACE\\n", "-ex", "bt"})
	_, trace, _ := strings.Cut(testkit.Run(t, dir, testkit.Program(t, "gdb"), args...), "BACKTRACE")
	for _, match := range gdbKilnFrame.FindAllStringSubmatch(trace, -1) {
		lines = append(lines, match[1]+":"+match[2])
	}
	if len(lines) == 0 {
		t.Fatalf("gdb finds no frames:\n%s", trace)
	}
	return lines
}

// buildKiln gives the folder that it built in, and all the files that the program will map.
func buildKiln(t testing.TB, compiler string, flags ...string) (dir string, files []string) {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		testkit.Missing(t, "Linux on x86-64")
	}
	dir, flags = t.TempDir(), append(flags, "-g", "-Wl,--build-id")
	files = []string{filepath.Join(dir, "kiln")}
	glaze := "glaze.c"
	if !slices.Contains(flags, "-static") {
		glaze = filepath.Join(dir, "libglaze.so")
		testkit.Run(t, "testdata/kiln", compiler, slices.Concat(flags, []string{"-shared", "-fPIC", "glaze.c", "-o", glaze})...)
		files = append(files, glaze, strings.TrimSpace(testkit.Run(t, "", compiler, "-print-file-name=libc.so.6")))
	}
	testkit.Run(t, "testdata/kiln", compiler, slices.Concat(flags, []string{"kiln.c", glaze, "-o", files[0]})...)
	return dir, files
}

// crashKiln gives the core that gdb writes, and the frames that it sees.
func crashKiln(t testing.TB, dir, mode string) (core []byte, want []string) {
	t.Helper()
	args := []string{"kiln", "-ex", "set environment MALLOC_ARENA_MAX=1", "-ex", "run " + mode}
	if mode == "signal" {
		args = append(args, "-ex", "continue")
	}
	want = askGDB(t, dir, append(args, "-ex", "gcore dump")...)
	return testkit.ReadFixture(t, filepath.Join(dir, "dump")), want
}

func TestCoresAgreeWithGDB(t *testing.T) {
	for _, c := range []struct{ compiler, flags, modes string }{
		{"gcc", "-O2", "signal null tail ambiguous library cold deep"},
		{"gcc", "-O2 -static -fno-asynchronous-unwind-tables", "signal tail"},
		{"clang-22", "-O2 -gdwarf-4 -fuse-ld=lld", "signal tail library"},
	} {
		t.Run(c.compiler+c.flags, func(t *testing.T) {
			t.Parallel()
			dir, files := buildKiln(t, testkit.Program(t, c.compiler), strings.Fields(c.flags)...)
			library := localLibrary(t, files...)
			for mode := range strings.FieldsSeq(c.modes) {
				core, want := crashKiln(t, dir, mode)
				got := resolveFile(t, core, library)
				if diff := cmp.Diff(want, kilnLines(got.Stacks[0])); diff != "" || len(got.Stacks) != 2 || len(got.Warnings) > 0 {
					t.Errorf("%s: %s\n%s", mode, diff, got.AppendText(nil))
				}
				if !strings.Contains(got.Stacks[0].Title, "crashed: SIG") || strings.Contains(got.Stacks[1].Title, "crashed") {
					t.Errorf("%s: the titles are %q and %q", mode, got.Stacks[0].Title, got.Stacks[1].Title)
				}
			}
		})
	}
}

func TestCoreWithoutItsExecutable(t *testing.T) {
	dir, files := buildKiln(t, testkit.Program(t, "gcc"), "-O0")
	core, want := crashKiln(t, dir, "deep")
	testkit.Run(t, dir, testkit.Program(t, "objcopy"), "--only-keep-debug", "kiln", "kiln.debug")
	got := resolveFile(t, core, localLibrary(t, files[0]+".debug"))
	if diff := cmp.Diff(want, kilnLines(got.Stacks[0])); diff != "" || got.Stacks[0].Entries[1].FoundBy != "frame_pointer" || !warns(got, "only the debug file of kiln") {
		t.Errorf("%s\n%s", diff, got.AppendText(nil))
	}

	// Gdb writes the threads last.
	if _, err := report.Parse(t.Context(), localLibrary(t), core[:len(core)/2], report.Selection{}); !errors.Is(err, symbolize.ErrDamaged) || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("half of gdb's core gives %v", err)
	}
}

func TestAarch64Cores(t *testing.T) {
	qemu := testkit.Program(t, "qemu-aarch64")
	nativeDir, _ := buildKiln(t, testkit.Program(t, "gcc"), "-O2")
	crash := func(dir, mode string) (path string) {
		testkit.Run(t, dir, "sh", "-c", `rm -f qemu_*; ulimit -c 40000; "$0" -s 65536 ./kiln "$1" || true`, qemu, mode)
		cores, _ := filepath.Glob(filepath.Join(dir, "qemu_*.core"))
		if len(cores) != 1 {
			t.Fatalf("QEMU wrote %d cores", len(cores))
		}
		return cores[0]
	}
	compiler := testkit.Program(t, "aarch64-linux-gnu-gcc")
	plainDir, plain := buildKiln(t, compiler, "-O2", "-static", "-fomit-frame-pointer")
	signedDir, signed := buildKiln(t, compiler, "-O2", "-static", "-mbranch-protection=pac-ret")
	plainLibrary, signedLibrary := localLibrary(t, plain...), localLibrary(t, signed...)
	for _, mode := range []string{"signal", "tail", "null"} {
		_, want := crashKiln(t, nativeDir, mode) // gdb 13 hangs at the signal frames of QEMU
		for _, got := range []*stack.Report{
			resolveFile(t, testkit.ReadFixture(t, crash(plainDir, mode)), plainLibrary),
			resolveFile(t, testkit.ReadFixture(t, crash(signedDir, mode)), signedLibrary),
		} {
			if diff := cmp.Diff(want, kilnLines(got.Stacks[0])); diff != "" {
				t.Errorf("%s: %s\n%s", mode, diff, got.AppendText(nil))
			}
		}
	}

	// Like the kernel, QEMU writes the threads first.
	whole := testkit.ReadFixture(t, crash(plainDir, "deep"))
	got := resolveFile(t, whole[:16<<10], plainLibrary)
	if len(got.Stacks) != 2 || len(kilnLines(got.Stacks[0])) != 2 || !warns(got, "cut off") || !warns(got, "does not hold the rest") {
		t.Errorf("a core that is cut off gives\n%s", got.AppendText(nil))
	}
}

func TestGoCoreAgreesWithTheRuntime(t *testing.T) {
	gdb, dir := testkit.Program(t, "gdb"), t.TempDir()
	program := filepath.Join(dir, "forge")
	testkit.Run(t, "testdata/forge", "env", "CGO_ENABLED=0", testkit.Program(t, "go"), "build", "-ldflags=-s -w", "-o", program, "main.go")
	testkit.Run(t, dir, gdb, "-q", "-nx", "-batch", "forge", "-ex", "set environment GOTRACEBACK=crash", "-ex", "handle SIGSEGV SIGURG nostop pass", "-ex", "run 2>panic", "-ex", "gcore dump")
	traceback, err := os.ReadFile(filepath.Join(dir, "panic"))
	if err != nil {
		t.Fatal(err)
	}
	var want, got []string
	for _, match := range regexp.MustCompile(`main\.go:(\d+)`).FindAllStringSubmatch(string(traceback), -1) {
		want = append(want, match[1])
	}
	resolved := resolveFile(t, testkit.ReadFixture(t, filepath.Join(dir, "dump")), localLibrary(t, program))
	for _, e := range resolved.Stacks[0].Entries {
		if len(e.Frames) > 0 && e.Frames[0].Module == "main" {
			got = append(got, fmt.Sprint(e.Frames[0].Span.Line))
		}
	}
	if len(want) != 3 || !slices.Equal(got, want) {
		t.Errorf("want the lines %v:\n%s", want, resolved.AppendText(nil))
	}
}
