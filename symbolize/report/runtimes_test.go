package report_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// crashText is what a program prints, whatever its exit status.
func crashText(t *testing.T, setting, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), setting)
	output, err := cmd.CombinedOutput()
	if len(output) == 0 {
		t.Fatal(err)
	}
	return string(output)
}

func checkPastes(t *testing.T, binary, dir, text, want string) (asItIs *stack.Report) {
	t.Helper()
	library, err := report.NewLocal(binary)
	if err != nil {
		t.Fatal(err)
	}
	for how, paste := range pastes {
		r := resolveText(t, library, paste(text))
		if got := marksOf(t, dir, r); len(got) == 0 || got[0] != want || slices.ContainsFunc(got[1:], func(s string) bool { return s != "" }) {
			t.Errorf("%s: got %q, want %q\n%s", how, got, want, r.AppendText(nil))
		}
		if strings.Contains(strings.Join(r.Warnings, ""), "WRONG") {
			t.Errorf("%s: the right build is doubted: %q", how, r.Warnings)
		}
	}
	return resolveText(t, library, text)
}

func TestGoTracebacksAndCallers(t *testing.T) {
	const dir = "testdata/till"
	for _, mode := range []string{"exe", "pie"} {
		binary := filepath.Join(t.TempDir(), "till")
		testkit.Run(t, dir, testkit.Program(t, "go"), "build", "-buildmode="+mode, "-ldflags=-s -w", "-o", binary, "till.go")
		checkPastes(t, binary, dir, crashText(t, "GOTRACEBACK=single", binary, "log"), "callers audit log")
		for _, detail := range []string{"single", "system"} {
			r := checkPastes(t, binary, dir, crashText(t, "GOTRACEBACK="+detail, binary), "count total fault")
			trace := r.Stacks[0]
			if r.Images[0].Fit != stack.FitGood || trace.Entries[trace.FirstOwn.Entry].Frames[trace.FirstOwn.Frame].Name != "main.(*drawer).count" {
				t.Errorf("%s, %s: %s", mode, detail, r.AppendJSON(nil))
			}
		}
	}
}

func TestRustPanics(t *testing.T) {
	const dir = "testdata/quota"
	rustc, objcopy := testkit.Program(t, "rustc"), testkit.Program(t, "objcopy")
	binary := filepath.Join(t.TempDir(), "quota")
	testkit.Run(t, dir, rustc, "-g", "-O", "-o", binary, "quota.rs")
	testkit.Run(t, dir, objcopy, "--strip-all", binary, binary+".stripped")
	testkit.Run(t, dir, objcopy, "--only-keep-debug", binary, binary+".debug")

	const want = "limit spend main"
	nameless := crashText(t, "RUST_BACKTRACE=full", binary+".stripped")
	for _, upload := range []string{binary, binary + ".debug"} {
		if r := checkPastes(t, upload, dir, nameless, want); !r.Images[0].BaseInferred {
			t.Errorf("%+v", r.Images)
		}
	}
	checkPastes(t, binary, dir, crashText(t, "RUST_BACKTRACE=full", binary), want)
	checkPastes(t, binary, dir, crashText(t, "RUST_BACKTRACE=1", binary), want)
}
