package unwind_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

const rustProgram = `
#[inline(never)]
fn shout(words: &[String]) { for word in words { println!("{}", word.to_uppercase()); } }
fn main() { shout(&std::env::args().collect::<Vec<_>>()); }
`

func TestFramePointersFollowTheCompilersFlags(t *testing.T) {
	const keep, omit = " -fno-omit-frame-pointer", " -fomit-frame-pointer"
	rust := filepath.Join(t.TempDir(), "shout.rs")
	if err := os.WriteFile(rust, []byte(rustProgram), 0o600); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]string{
		"gcc -O2 -g" + keep:                        "true",
		"gcc -O2 -g" + omit:                        "false",
		"gcc -O2 -s" + keep:                        "true",
		"gcc -O2 -static" + keep:                   "true",
		"gcc -O2 -static-pie" + keep:               "true",
		"gcc -O2 -static -s" + keep:                "unknown",
		"gcc -O2 -static-pie -s" + keep:            "unknown",
		"clang-22 -O2 -shared -fPIC -s" + keep:     "true",
		"aarch64-linux-gnu-gcc -O2 -s" + keep:      "true",
		"aarch64-linux-gnu-gcc -O2 -static" + omit: "false",
		"rustc -O -g":                              "false",
		"rustc -O -Cforce-frame-pointers=yes":      "true",
		"rustc -O -Cstrip=symbols":                 "unknown",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			args, program, sources := strings.Fields(command), filepath.Join(t.TempDir(), "program"), []string{"kiln.c", "glaze.c"}
			if args[0] == "rustc" {
				sources = []string{rust}
			}
			testkit.Run(t, "../report/testdata/kiln", testkit.Program(t, args[0]), slices.Concat(args[1:], sources, []string{"-o", program})...)
			summary, got := oracle.Load(t, program).Summary(), "unknown"
			if summary.FramePointers != nil {
				got = fmt.Sprint(*summary.FramePointers)
			}
			hints := strings.Join(summary.Hints, "\n")
			if got != want || strings.Contains(hints, "--call-graph fp") != (want == "true") || strings.Contains(hints, "--call-graph dwarf") != (want == "false") {
				t.Errorf("got %s, want %s; the hints are %s", got, want, hints)
			}
		})
	}
}
