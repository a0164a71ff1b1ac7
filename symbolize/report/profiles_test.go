package report_test

import (
	"bytes"
	"errors"
	"maps"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	pprofile "github.com/google/pprof/profile"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/profile"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

var recordings = []string{"fp", "flat", "dwarf", "compressed", "pipe"}

func kilnLibrary(t testing.TB) *report.Local {
	return localLibrary(t, testkit.Fixture(t, "testdata/kiln/kiln-fp.xz"), testkit.Fixture(t, "testdata/kiln/kiln-plain.xz"))
}

func recording(t testing.TB, name string) []byte {
	return testkit.ReadFixture(t, "testdata/kiln/"+name+".data.xz")
}

// scriptCounts counts perf script's samples by process and by their functions up to the first outside the kiln.
func scriptCounts(script string) map[string]int64 {
	counts, key, open := map[string]int64{}, "", false
	for line := range strings.Lines(script + "0\n") {
		fields := strings.Fields(line)
		if len(fields) == 1 || len(fields) == 4 {
			if strings.Contains(key, " ") {
				counts[key]++
			}
			key, open, fields = fields[0], true, fields[1:]
		}
		if len(fields) == 3 {
			if open = open && strings.Contains(fields[2], "/kiln-"); open {
				key += " " + fields[1]
			}
		}
	}
	return counts
}

func TestPerfDataAgreesWithPerfScript(t *testing.T) {
	library := kilnLibrary(t)
	for _, name := range recordings {
		got := map[string]int64{}
		for _, trace := range resolveFile(t, recording(t, name), library).Stacks {
			key := strings.Fields(trace.Title)[1]
			for _, e := range trace.Entries {
				if len(e.Frames) == 0 {
					break
				}
				key += " " + e.Frames[len(e.Frames)-1].Name
			}
			if strings.Contains(key, " ") {
				got[key] += trace.Weight
			}
		}
		want := scriptCounts(string(testkit.ReadFixture(t, "testdata/kiln/"+name+".txt.xz")))
		if diff := cmp.Diff(want, got); diff != "" || len(want) < 2 {
			t.Errorf("%s, of %d stacks: %s", name, len(want), diff)
		}
	}
}

func TestPerfDataThatIsCutOff(t *testing.T) {
	data := recording(t, "pipe")
	got := resolveFile(t, data[:len(data)-2001], kilnLibrary(t))
	if !warns(got, "cut off") || !slices.ContainsFunc(got.Stacks, func(s stack.Trace) bool { return len(kilnLines(s)) == 3 }) {
		t.Errorf("got\n%s", got.AppendText(nil))
	}
}

func foldedWeights(t *testing.T, r *stack.Report) map[string]int64 {
	t.Helper()
	var out strings.Builder
	if err := profile.WriteFolded(&out, r); err != nil {
		t.Fatal(err)
	}
	weights := map[string]int64{}
	for line := range strings.Lines(out.String()) {
		space := strings.LastIndexByte(line, ' ')
		weights[line[:space]], _ = strconv.ParseInt(strings.TrimSpace(line[space:]), 10, 64)
	}
	return weights
}

func TestWrittenProfilesKeepNamesAndWeights(t *testing.T) {
	resolved := resolveFile(t, recording(t, "dwarf"), kilnLibrary(t))
	var want int64
	for key, count := range scriptCounts(string(testkit.ReadFixture(t, "testdata/kiln/dwarf.txt.xz"))) {
		if strings.HasSuffix(key, " stoke burn main") {
			want += count
		}
	}
	folded := foldedWeights(t, resolved)
	if got := folded["[unknown];main;burn;stoke"]; got != want || want == 0 {
		t.Errorf("want %d samples in stoke: %v", want, folded)
	}

	var out bytes.Buffer
	if err := profile.WritePprof(&out, resolved); err != nil {
		t.Fatal(err)
	}
	if again := foldedWeights(t, resolveFile(t, out.Bytes(), localLibrary(t))); !maps.Equal(again, folded) {
		t.Errorf("as pprof it reads %v, not %v", again, folded)
	}
}

// The runtime names its own frames, so the same profile with those names removed must resolve to them.
func TestPprofAgreesWithGosRuntime(t *testing.T) {
	dir := t.TempDir()
	testkit.Run(t, "testdata/census", "env", "CGO_ENABLED=0", testkit.Program(t, "go"), "build", "-o", dir+"/census", "main.go")
	named := []byte(testkit.Run(t, dir, dir+"/census"))
	prof, err := pprofile.ParseData(named)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range prof.Location {
		l.Line = nil
	}
	var bare bytes.Buffer
	if err := prof.WriteUncompressed(&bare); err != nil {
		t.Fatal(err)
	}
	want, got := resolveFile(t, named, localLibrary(t)), resolveFile(t, bare.Bytes(), localLibrary(t, dir+"/census"))
	if diff := cmp.Diff(foldedWeights(t, want), foldedWeights(t, got)); diff != "" || !strings.Contains(string(got.AppendText(nil)), "main.wait at") {
		t.Errorf("%s\n%s", diff, got.AppendText(nil))
	}
	if _, err := report.Parse(t.Context(), localLibrary(t), named[:len(named)-20], report.Selection{}); !errors.Is(err, symbolize.ErrDamaged) {
		t.Errorf("a profile that is cut off gives %v", err)
	}
}

func FuzzProfiles(f *testing.F) {
	for _, name := range recordings {
		f.Add(recording(f, name))
	}
	var goroutines bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&goroutines, 0); err != nil {
		f.Fatal(err)
	}
	f.Add(goroutines.Bytes())
	library := kilnLibrary(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := report.Parse(t.Context(), library, data, report.Selection{})
		if err == nil {
			_, err = parsed.Resolve(t.Context(), library)
		}
		if err != nil && !slices.ContainsFunc([]error{symbolize.ErrDamaged, symbolize.ErrUnsupported, symbolize.ErrTooLarge, symbolize.ErrInvalid, report.ErrNoStack}, func(kind error) bool { return errors.Is(err, kind) }) {
			t.Fatal(err)
		}
	})
}
