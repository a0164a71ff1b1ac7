package report_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

const (
	ledgerDir = "testdata/ledger"
	tariffLib = "libtariff.so.1.2"
)

func ledgerLibrary(t testing.TB, names ...string) *report.Local {
	t.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, testkit.Fixture(t, filepath.Join(ledgerDir, name+".xz")))
	}
	library, err := report.NewLocal(paths...)
	if err != nil {
		t.Fatal(err)
	}
	return library
}

func ledgerText(t testing.TB, name string) string {
	t.Helper()
	return string(testkit.ReadFixture(t, filepath.Join(ledgerDir, name+".txt")))
}

func resolveText(t testing.TB, library *report.Local, text string) *stack.Report {
	t.Helper()
	parsed, err := report.Parse(t.Context(), library, []byte(text), library.Selection())
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := parsed.Resolve(t.Context(), library)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

// marksOf gives, for each stack, the marks on the lines of the sources in dir that its frames are at.
// The expected values thus come from the programs' text.
func marksOf(t testing.TB, dir string, r *stack.Report) (stacks []string) {
	t.Helper()
	for _, trace := range r.Stacks {
		var marks []string
		for _, e := range trace.Entries {
			for _, f := range e.Frames {
				source, err := os.ReadFile(filepath.Join(dir, filepath.Base(f.Span.File)))
				if err != nil || f.Span.Line == 0 {
					continue
				}
				_, mark, marked := strings.Cut(strings.Split(string(source), "\n")[f.Span.Line-1], "// @")
				if !marked {
					mark = f.Span.String()
				}
				marks = append(marks, mark)
			}
		}
		stacks = append(stacks, strings.Join(marks, " "))
	}
	return stacks
}

const (
	faultMarks   = "peek tariff fee post fault"
	handledMarks = "backtrace handler " + faultMarks
)

var ledgerCases = []struct {
	text, format string
	builds       []string
	want         []string
}{
	{"glibc", "glibc", []string{"ledger", tariffLib}, []string{handledMarks}},
	{"glibc", "glibc", []string{"ledger.debug", tariffLib + ".debug"}, []string{handledMarks}},
	{"glibc-symbols", "glibc", []string{"ledger-fixed", tariffLib}, []string{handledMarks}},
	{"glibc-callback", "glibc", []string{"ledger"}, []string{"backtrace compare sort"}},
	{"maps", "addresses", []string{"ledger", tariffLib}, []string{handledMarks}},
	{"maps", "addresses", []string{"ledger.debug", tariffLib + ".debug"}, []string{handledMarks}},
	{"bare", "addresses", []string{"ledger"}, []string{"backtrace handler fee post fault"}},
	{"bare", "addresses", []string{"ledger.debug"}, []string{"backtrace handler fee post fault"}},
	{"asan", "sanitizer", []string{"ledger-address"}, []string{faultMarks}},
	{"asan-named", "sanitizer", nil, []string{faultMarks}},
	{"lsan", "sanitizer", []string{"ledger-address"}, []string{"forget leak"}},
	{"tsan", "sanitizer", []string{"ledger-thread"}, []string{"credit race", "credit", "sleep", "spawn"}},
	{"ubsan", "sanitizer", []string{"ledger-undefined"}, []string{"add overflow"}},
	{"gdb", "gdb", []string{"ledger.debug", tariffLib + ".debug"}, []string{faultMarks}},
	{"gdb-signal", "gdb", []string{"ledger", tariffLib}, []string{handledMarks}},
	{"gdb-named", "gdb", nil, []string{faultMarks}},
	{"gdb-named", "gdb", []string{"ledger-address"}, []string{faultMarks}},
	{"eu-stack", "eu-stack", []string{"ledger.debug"}, []string{"idle hang"}},
	{"eu-stack-list", "eu-stack", []string{"ledger.debug"}, []string{"idle hang"}},
	{"kernel", "kernel", []string{tariffLib}, []string{"peek"}},
	{"kernel", "kernel", []string{tariffLib + ".debug"}, []string{"peek"}},
	{"perf-dwarf", "perf-script", []string{"ledger"}, []string{"spin busy"}},
	{"perf-dwarf", "perf-script", []string{"ledger.debug"}, []string{"spin busy"}},
	{"perf-plain", "perf-script", []string{"ledger"}, []string{"spin busy"}},
	{"perf-plain", "perf-script", []string{"ledger.debug"}, []string{"spin busy"}},
}

func eachLine(change func(n int, line string) string) func(string) string {
	return func(text string) string {
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		for n, line := range lines {
			lines[n] = change(n, line)
		}
		return strings.Join(lines, "\n")
	}
}

func prefixed(format string) func(string) string {
	return eachLine(func(n int, line string) string { return fmt.Sprintf(format, n%60) + line })
}

// pastes are the ways in which a text reaches us.
var pastes = map[string]func(string) string{
	"as it is":  func(s string) string { return s },
	"CRLF, BOM": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"UTF-16": func(s string) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
			out = append(out, byte(unit), byte(unit>>8))
		}
		return string(out)
	},
	"blank lines":   func(s string) string { return strings.ReplaceAll(s, "\n", " \n\n") },
	"squeezed":      func(s string) string { return regexp.MustCompile(`[ \t]+`).ReplaceAllString(s, "\u00a0") },
	"Markdown":      func(s string) string { return "It crashed again:\n```text\n" + s + "```\nAny idea?" },
	"colour":        eachLine(func(_ int, line string) string { return "\x1b[1;31m" + line + "\x1b[0m" }),
	"quoted":        eachLine(func(_ int, line string) string { return "> >     " + line }),
	"kubectl":       prefixed("[pod/ledger-7d9f8-x2k/app] 2026-03-04T05:06:%02d.123456789Z "),
	"CRI":           prefixed("2026-03-04T05:06:%02d.123456789+01:00 stderr F "),
	"journal":       prefixed("Mar  4 05:06:%02d db-7 ledger[812]: "),
	"Compose":       prefixed("ledger-%d  | "),
	"glog":          prefixed("E0304 05:06:%02d.123456  812 crash.cc:41] "),
	"logger":        prefixed("2026-03-04 05:06:%02d,123 ERROR [main] "),
	"unknown shape": prefixed("node%d/ledger: "),
	"JSON log": eachLine(func(_ int, line string) string {
		record, _ := json.Marshal(map[string]string{"log": line + "\n", "stream": "stderr"})
		return string(record)
	}),
	"logfmt": eachLine(func(_ int, line string) string { return fmt.Sprintf("level=error msg=%q pod=a", line) }),
	"interleaved": eachLine(func(n int, line string) string {
		if n%3 == 0 && line != "" && line[0] != ' ' && line[0] != '\t' {
			return "GET /items/12 200\n" + line
		}
		return line
	}),
	"in a longer log": func(s string) string {
		noise := "GET /items/12 200 (took 0.3s)\nmapped the pool at 0x7f00dead0000\nretry #2 of 5 failed [code 11]\n"
		return noise + s + noise
	},
}

func TestTextsResolveHoweverTheyArePasted(t *testing.T) {
	for _, c := range ledgerCases {
		library := ledgerLibrary(t, c.builds...)
		for how, paste := range pastes {
			t.Run(fmt.Sprint(c.text, c.builds, how), func(t *testing.T) {
				r := resolveText(t, library, paste(ledgerText(t, c.text)))
				if diff := cmp.Diff(c.want, slices.Compact(marksOf(t, ledgerDir, r))); diff != "" || r.Format != c.format {
					t.Errorf("format %s; (-want +got)\n%s\n%s", r.Format, diff, r.AppendText(nil))
				}
				if strings.Contains(strings.Join(r.Warnings, ""), "WRONG") {
					t.Errorf("the right build is doubted: %q", r.Warnings)
				}
			})
		}
	}
}

func TestOneLogWithSeveralCrashes(t *testing.T) {
	log := ledgerText(t, "glibc") + ledgerText(t, "kernel") + ledgerText(t, "glibc-callback") + ledgerText(t, "glibc") + "restarted\n" + ledgerText(t, "maps")
	r := resolveText(t, ledgerLibrary(t, "ledger", tariffLib), log)
	want := []string{handledMarks, "peek", "backtrace compare sort", handledMarks, handledMarks}
	if diff := cmp.Diff(want, marksOf(t, ledgerDir, r)); diff != "" {
		t.Error(diff)
	}
}

func TestOlderKernelsGiveNoOffset(t *testing.T) {
	text := regexp.MustCompile(`\[[0-9a-f]+,`).ReplaceAllString(ledgerText(t, "kernel"), "[")
	if got := marksOf(t, ledgerDir, resolveText(t, ledgerLibrary(t, tariffLib), text)); !slices.Equal(got, []string{"peek"}) {
		t.Error(got)
	}
}

func TestOtherSpellings(t *testing.T) {
	library := ledgerLibrary(t, "ledger", tariffLib)
	trap := regexp.MustCompile(`(ledger\S+): segfault at 0 ip 0*(\w+) sp 0*(\w+) error 4`)
	for _, c := range []struct{ text, want string }{
		{strings.ReplaceAll(ledgerText(t, "glibc"), ")[", ") ["), handledMarks}, // backtrace_symbols
		{strings.SplitN(ledgerText(t, "glibc"), "\n", 3)[2], faultMarks},        // a handler that leaves itself out
		{trap.ReplaceAllString(ledgerText(t, "kernel"), "traps: $1 general protection fault ip:$2 sp:$3 error:0"), "peek"},
		{trap.ReplaceAllString(ledgerText(t, "kernel"), "traps: $1 trap divide error ip:$2 sp:$3 error:0"), "peek"},
	} {
		if got := marksOf(t, ledgerDir, resolveText(t, library, c.text)); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s gives %q", c.text, got)
		}
	}
}

func TestTheKernelsCodeBytesTestTheBuild(t *testing.T) {
	text := ledgerText(t, "kernel")
	if r := resolveText(t, ledgerLibrary(t, tariffLib), text); r.Images[0].Fit != stack.FitGood {
		t.Errorf("%s", r.AppendJSON(nil))
	}
	r := resolveText(t, ledgerLibrary(t, "ledger"), strings.ReplaceAll(text, tariffLib, "ledger"))
	if r.Images[0].Fit != stack.FitWrong {
		t.Errorf("%s", r.AppendJSON(nil))
	}
}

func TestNumberedAddresses(t *testing.T) {
	for _, label := range []string{"#%d ", "%d: ", "frame %2d at ", "[%d] "} {
		if got := marksOf(t, ledgerDir, resolveText(t, ledgerLibrary(t, "ledger"), prefixed(label)(ledgerText(t, "bare")))); got[0] != "backtrace handler fee post fault" {
			t.Errorf("%q: %q", label, got)
		}
	}
}

func TestTheWrongBuildGivesNoLines(t *testing.T) {
	for _, text := range []string{"glibc", "glibc-deep", "maps", "bare", "gdb-signal"} {
		for _, build := range []string{"ledger-next", "ledger-next.debug"} {
			r := resolveText(t, ledgerLibrary(t, build), ledgerText(t, text))
			warnings := strings.Join(r.Warnings, "\n")
			if got := marksOf(t, ledgerDir, r); got[0] != "" || !strings.Contains(warnings, "WRONG BUILD") && !strings.Contains(warnings, "too little to infer") {
				t.Errorf("%s with %s gives %q and the warnings %q", text, build, got, warnings)
			}
		}
	}
}

func TestSeveralCandidatesAreListedAndNoneIsPicked(t *testing.T) {
	var paths []string
	for _, name := range []string{"ledger", "ledger-next"} {
		path := filepath.Join(t.TempDir(), "ledger")
		if err := os.WriteFile(path, testkit.ReadFixture(t, filepath.Join(ledgerDir, name+".xz")), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	library, err := report.NewLocal(paths...)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"glibc-callback", "bare"} {
		r := resolveText(t, library, ledgerText(t, text))
		if image := r.Images[0]; image.Found || len(image.Candidates) != 2 || marksOf(t, ledgerDir, r)[0] != "" {
			t.Errorf("%s: %+v", text, image)
		}
		for _, id := range library.Selection().BuildIDs {
			if !strings.Contains(strings.Join(r.Warnings, ""), id) {
				t.Errorf("%s: the warnings %q do not list %s", text, r.Warnings, id)
			}
		}
	}
}

func TestAnIDInTheReportIsNeverOverruled(t *testing.T) {
	r := resolveText(t, ledgerLibrary(t, "ledger-next"), ledgerText(t, "eu-stack"))
	if got := marksOf(t, ledgerDir, r); got[0] != "" || !strings.Contains(strings.Join(r.Warnings, ""), "never uploaded") {
		t.Errorf("%q, with the warnings %q", got, r.Warnings)
	}
}

func TestAnInferredBaseIsTheTrueOneAndIsDeclared(t *testing.T) {
	var base symbolize.Address
	for line := range strings.Lines(ledgerText(t, "maps")) {
		if start, _, _ := strings.Cut(line, "-"); base == 0 && strings.HasSuffix(line, "/ledger\n") {
			base, _ = symbolize.ParseAddress(start)
		}
	}
	r := resolveText(t, ledgerLibrary(t, "ledger"), ledgerText(t, "bare"))
	if image := r.Images[0]; !image.BaseInferred || *image.LoadBias != base || !strings.Contains(r.Warnings[0], base.String()) {
		t.Errorf("want %s, got %+v and %q", base, image, r.Warnings)
	}
}

func TestAnOverflowReadsInAFewLines(t *testing.T) {
	deep := resolveText(t, ledgerLibrary(t, "ledger"), ledgerText(t, "glibc-deep"))
	if want := []stack.Cycle{{Start: 2, Length: 2, Repeats: 150}}; !slices.Equal(deep.Stacks[0].Cycles, want) {
		t.Errorf("cycles %v, want %v", deep.Stacks[0].Cycles, want)
	}
	if text := string(deep.AppendText(nil)); strings.Count(text, "\n") > 20 || !strings.Contains(text, "150 times") {
		t.Error(text)
	}

	rebuilt := resolveText(t, ledgerLibrary(t, "ledger-next"), ledgerText(t, "glibc-shallow"))
	other := resolveText(t, ledgerLibrary(t, "ledger"), ledgerText(t, "glibc-callback"))
	if a, b, c := deep.Stacks[0].Fingerprint, rebuilt.Stacks[0].Fingerprint, other.Stacks[0].Fingerprint; a == "" || a != b || a == c {
		t.Errorf("fingerprints: %q, in another build and depth %q, of another path %q", a, b, c)
	}
}

func TestOneFaultHasOneFingerprintAndOneFirstFrame(t *testing.T) {
	fingerprints := map[string]bool{}
	for _, c := range ledgerCases {
		if !strings.HasSuffix(c.want[0], faultMarks) {
			continue
		}
		trace := resolveText(t, ledgerLibrary(t, c.builds...), ledgerText(t, c.text)).Stacks[0]
		if name := trace.Entries[trace.FirstOwn.Entry].Frames[trace.FirstOwn.Frame].Name; name != "peek" {
			t.Errorf("%s: the first own frame is %s", c.text, name)
		}
		fingerprints[trace.Fingerprint] = true
	}
	if len(fingerprints) != 1 {
		t.Error(fingerprints)
	}
}

func TestTheTextAnswerKeepsTheLog(t *testing.T) {
	log := pastes["in a longer log"](pastes["journal"](ledgerText(t, "glibc"))+"\n") + "bell \a\n"
	answer := string(resolveText(t, ledgerLibrary(t, "ledger", tariffLib), log).AppendText(nil))
	kept := regexp.MustCompile(`(?m)^ {8}.*\n`).ReplaceAllString(answer, "")
	if want := strings.ReplaceAll(log, "\a", `\a`) + "\nmissing build: libc.so.6\n"; kept != want {
		t.Error(cmp.Diff(want, kept))
	}
	if !regexp.MustCompile(`libtariff\S+\n +=> peek at \S+tariff.c:5:\d+  <-- your code\n`).MatchString(answer) {
		t.Error(answer)
	}
}

func TestParsedStacksCanBeStoredAndResolvedLater(t *testing.T) {
	for _, c := range ledgerCases {
		library, text := ledgerLibrary(t, c.builds...), "password=hunter2\n\n\n\n"+ledgerText(t, c.text)
		parsed, err := report.Parse(t.Context(), ledgerLibrary(t), []byte(text), library.Selection())
		if err != nil {
			t.Fatal(err)
		}
		stored, err := json.Marshal(parsed)
		var loaded report.Parsed
		if err := errors.Join(err, json.Unmarshal(stored, &loaded)); err != nil || strings.Contains(string(stored), "hunter2") {
			t.Fatalf("%v in %s", err, stored)
		}
		later, err := loaded.Resolve(t.Context(), library)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(resolveText(t, library, text).AppendJSON(nil)), string(later.AppendJSON(nil))); diff != "" {
			t.Errorf("%s: %s", c.text, diff)
		}
	}
}

func TestTextWithNoStackIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "all is well\n", "allocated at 0x7f001000\nfreed at 0x7f002000\n", "ports [8080 9090]\n", "see #12 (the other ticket)\n",
		"rax 0x7ffd1000\nrbx 0x7ffd2000\nrcx 0x7ffd3000\n", "1: first\n2: second\n", "20260304\n", "worker [0x7f3a5c000b70]\n",
		string(testkit.ReadFixture(t, filepath.Join(ledgerDir, "ledger.xz"))),
	} {
		if p, err := report.Parse(t.Context(), ledgerLibrary(t), []byte(text), report.Selection{}); !errors.Is(err, report.ErrNoStack) || !strings.Contains(err.Error(), "eu-stack") {
			t.Errorf("%.60q gives %+v, %v", text, p, err)
		}
	}
}

func TestTextPastItsLimitIsRefused(t *testing.T) {
	const limit = 100_000
	for _, text := range []string{strings.Repeat("a", limit+1), strings.Repeat("\n", limit), strings.Repeat("0x1000 ", limit/7)} {
		if _, err := report.ParseLimited(t.Context(), ledgerLibrary(t), []byte(text), report.Selection{}, limit); !errors.Is(err, symbolize.ErrTooLarge) {
			t.Errorf("%.20q gives %v", text, err)
		}
	}
}

func TestCostCentreStacksNeedNoBuild(t *testing.T) {
	const text = `*** Exception (reporting due to +RTS -xc): (THUNK_2_0), stack trace: 
  Shop.Report.share,
  called from Shop.Report.CAF
  --> evaluated by: Shop.Report.splitBill.\,
  called from Main.main
share: nobody to pay
`
	for how, paste := range pastes {
		var got []string
		for _, e := range resolveText(t, ledgerLibrary(t), paste(text)).Stacks[0].Entries {
			got = append(got, e.Frames[0].Module+" "+e.Frames[0].Name)
		}
		if want := []string{"Shop.Report share", "Shop.Report CAF", `Shop.Report splitBill.\`, "Main main"}; !slices.Equal(got, want) {
			t.Errorf("%s: %q", how, got)
		}
	}
}

func TestAStrayNumberDoesNotDecideWhereAProgramWas(t *testing.T) {
	r := resolveText(t, ledgerLibrary(t, "ledger"), ledgerText(t, "bare")+"0x1409\n")
	entries := r.Stacks[0].Entries
	if got := marksOf(t, ledgerDir, r); got[0] != "backtrace handler fee post fault" || entries[len(entries)-1].Status != symbolize.StatusUnmapped {
		t.Errorf("got %q, and for the stray %+v", got, entries[len(entries)-1])
	}
}
