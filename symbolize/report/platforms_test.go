package report_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/crosstest"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// trapChain is where the cross-built program stops when start is given too large a number.
const trapChain = "check main.cc:9, weigh main.cc:13 | start main.cc:21"

func outline(trace stack.Trace) string {
	var entries []string
	for _, e := range trace.Entries {
		frames := []string{string(e.Status)}
		for _, f := range e.Frames {
			frames = append(frames, strings.TrimSuffix(fmt.Sprintf("%s %s:%d", f.Name, filepath.Base(f.Span.File), f.Span.Line), " .:0"))
		}
		entries = append(entries, strings.TrimPrefix(strings.Join(frames, ", "), "ok, "))
	}
	return strings.Join(entries, " | ")
}

func localLibrary(t testing.TB, paths ...string) *report.Local {
	t.Helper()
	library, err := report.NewLocal(paths...)
	if err != nil {
		t.Fatal(err)
	}
	return library
}

// The reports have the layout of Apple's, with the verbs: 1 UUID, 2 base, 3 and 4 offsets, 5 and 6 addresses.
const (
	appleIPS = `{"app_name":"depot","bug_type":"309"}
{
  "exception" : {"codes":"0x1, 0x0","type":"EXC_BREAKPOINT","signal":"SIGTRAP"},
  "threads" : [{"id":1,"name":"idle","frames":[{"imageOffset":16,"imageIndex":2},
    {"imageOffset":90,"symbol":"pause(int)","sourceFile":"idle.h","sourceLine":4,"imageIndex":0,"inline":true},
    {"imageOffset":90,"symbol":"rest()","sourceFile":"idle.c","sourceLine":8,"imageIndex":0}]},
  {"triggered":true,"id":2,"queue":"com.apple.main-thread","frames":[{"imageOffset":%[3]d,"imageIndex":1},{"imageOffset":%[4]d,"imageIndex":1}]}],
  "usedImages" : [
  {"base" : 6442450944, "size" : 4096, "uuid" : "341811f0-021c-38fe-92fc-19ce7646dfe9", "path" : "\/usr\/lib\/dyld", "name" : "dyld"},
  {"base" : %[2]d, "size" : 16384, "uuid" : "%[1]s", "name" : "depot"},
  {"size" : 0, "source" : "A", "base" : 0, "uuid" : "00000000-0000-0000-0000-000000000000"}
]
}
`
	appleThreads = `Process:               depot [311]
Exception Type:        EXC_BREAKPOINT (SIGTRAP)

Thread 0:: idle
0   ???                           	0x0000000000000010 0 + 16
1   dyld                          	0x000000018000005a pause(int) + 4 (idle.h:4) [inlined]
2   dyld                          	0x000000018000005a rest() + 12 (idle.c:8)

Thread 1 name:   Dispatch queue: com.apple.main-thread
Thread 1 Crashed:
0   depot                         	       %#[5]x %#[2]x + %[3]d
1   depot                         	       %#[6]x depot + %[4]d

Thread 1 crashed with ARM Thread State (64-bit):
    x0: 0x0000000000000000   x1: 0x0000000000000001
`
	appleImages = `
Binary Images:
       0x180000000 -        0x180000fff dyld (*) <341811f0-021c-38fe-92fc-19ce7646dfe9> /usr/lib/dyld
       %#[2]x -        0x104a33fff +depot (1.0 - 1) <%[1]s> /Applications/My Depot.app/Contents/MacOS/depot
`
)

func TestAppleCrashReports(t *testing.T) {
	b := crosstest.MacOS(t, "arm64")
	library, listing := localLibrary(t, b.Path(crosstest.DSYM)), b.Run("llvm-objdump", "-d", "--no-show-raw-insn", "depot")
	const base, linked = 0x104a30000, 0x100000000
	trap := uint64(crosstest.Find(t, listing, `(\w+):\s+brk`)) - linked
	caller := uint64(crosstest.Find(t, listing, `(\w+):\s+bl\s.*<_weigh>`)) + 4 - linked
	uuid := regexp.MustCompile(`UUID: (\S+)`).FindStringSubmatch(b.Run("llvm-dwarfdump", "--uuid", "depot"))[1]
	fill := func(layout string) string {
		return fmt.Sprintf(layout, uuid, base, trap, caller, base+trap, base+caller)
	}

	for name, text := range map[string]string{
		"ips":                 fill(appleIPS),
		"ips on one line":     strings.ReplaceAll(fill(appleIPS[strings.Index(appleIPS, "\n"):]), "\n", ""),
		"text":                fill(appleThreads + appleImages),
		"text with CRLF":      "\ufeff" + strings.ReplaceAll(fill(appleThreads+appleImages), "\n", "\r\n"),
		"text without images": fill(appleThreads),
		"both":                fill(appleThreads + appleImages + "\nFull Report\n\n" + appleIPS),
		"both, cut off":       fill(appleThreads + appleImages + appleIPS[:len(appleIPS)/2]),
	} {
		got := resolveText(t, library, text)
		if got.Format != "apple" || len(got.Stacks) != 2 {
			t.Fatalf("%s: got %d stacks of format %s", name, len(got.Stacks), got.Format)
		}
		if s := got.Stacks[0]; outline(s) != trapChain || s.Title != "Thread 1 (com.apple.main-thread) crashed: EXC_BREAKPOINT (SIGTRAP)" {
			t.Errorf("%s: got %q: %s", name, s.Title, outline(s))
		}
		if s := got.Stacks[1]; outline(s) != "unmapped | pause idle.h:4, rest idle.c:8" || s.Title != "Thread 0 (idle)" {
			t.Errorf("%s: got %q: %s", name, s.Title, outline(s))
		}
	}

	thrown := fmt.Sprintf("Last Exception Backtrace:\n(%#x)\n", base+caller) + fill(appleThreads+appleImages)
	if got := outline(resolveText(t, library, thrown).Stacks[0]); got != "start main.cc:21" {
		t.Errorf("the exception came from %s", got)
	}
}

func TestWasmTraceFromNode(t *testing.T) {
	b := crosstest.Wasm(t)
	const script = `
		const module = new WebAssembly.Module(require("fs").readFileSync("depot.wasm"))
		try { new WebAssembly.Instance(module).exports.start(100) } catch (e) { console.log(e.stack) }`
	trace := testkit.Run(t, b.Path(""), testkit.Program(t, "node"), "-e", script)
	got := resolveText(t, localLibrary(t, b.Path("depot.wasm")), trace+"some other line\n"+trace)
	if got.Format != "wasm" || len(got.Stacks) != 2 || outline(got.Stacks[1]) != trapChain || got.Stacks[1].Title != "RuntimeError: unreachable" {
		t.Errorf("got %s from:\n%s", got.AppendText(nil), trace)
	}
}

var wasmFrames = map[string]string{
	"    at shop.wasm.total (wasm://wasm/shop.wasm-e148bbfe:wasm-function[3]:0x1a2)":        "shop.wasm",
	"    at wasm://wasm/e148bbfe:wasm-function[3]:0x1a2":                                    "",
	"    at net::f(int) (https://example.com:8443/v2/shop.wasm?v=3:wasm-function[3]:0x1A2)": "shop.wasm",
	"    at total (shop.wasm:0x1a2)":                                                        "shop.wasm",
	"$total @ shop.wasm:0x1a2":                                                              "shop.wasm",
	"total@https://example.com/shop.wasm:wasm-function[3]:0x1a2":                            "shop.wasm",
	"@https://example.com/app.js line 10 > WebAssembly.instantiate:wasm-function[3]:0x1a2":  "",
	"    0:    0x1a2 - shop.wasm!total":                                                     "shop.wasm",
	"    1:    0x1a2 - <unknown>!<wasm function 3>":                                         "",
}

func TestWasmFrames(t *testing.T) {
	for line, module := range wasmFrames {
		got, err := report.Parse(t.Context(), localLibrary(t), []byte(line), report.Selection{})
		if err != nil || got.Format != "wasm" || got.Images[0].Name != module || *got.Stacks[0].Frames[0].Link != symbolize.Address(0x1a2) {
			t.Errorf("%s: got %+v and %v, want 0x1a2 in %q", line, got, err, module)
		}
	}
}

func TestPlatformReportsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"<?>.wasm-function[total]@[wasm code]\nrun@https://example.com/app.js:3:9":        "Safari",
		`{"bug_type":"202"}` + "\nHeaviest stack:\n  15  ??? (dyld + 2996) [0x1857e6bb4]": "resource reports",
		`{"bug_type":"309"}` + "\n{\n" + `"threads":[{"frames":[{"imageOffset":1`:         "not whole JSON",
	} {
		if _, err := report.Parse(t.Context(), localLibrary(t), []byte(text), report.Selection{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzPlatformReports(f *testing.F) {
	for _, layout := range []string{appleIPS, appleThreads + appleImages} {
		f.Add(fmt.Sprintf(layout, strings.Repeat("ab", 16), 0x10000, 8, 16, 0x10008, 0x10010))
	}
	for line := range wasmFrames {
		f.Add(line)
	}
	library := localLibrary(f)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := report.Parse(t.Context(), library, []byte(text), report.Selection{})
		if err != nil || parsed.Format != "apple" && parsed.Format != "wasm" {
			return
		}
		if _, err := parsed.Resolve(t.Context(), library); err != nil {
			t.Errorf("what was parsed does not resolve: %v", err)
		}
	})
}
