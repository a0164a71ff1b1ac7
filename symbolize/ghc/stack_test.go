package ghc_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A process is a fixture with its runtime, as they were loaded.
type process struct {
	*oracleRun
	builds library
	images []stack.Image
}

func newProcess(t testing.TB, version, oracleName, fileName string) *process {
	o := readOracle(t, version, oracleName)
	runtime, image := standInRuntime(t, slices.DeleteFunc(slices.Clone(o.facts["frame"]), func(f fact) bool { return f.Words[0]-o.bias < 1<<24 }))
	builds := library{"program": oracle.LoadBytes(t, fixture(t, version, fileName)), "runtime": runtime}
	return &process{o, builds, []stack.Image{{BuildID: "program", LoadBias: &o.bias}, image}}
}

func (p *process) resolve(t testing.TB, raw stack.Stack) *stack.Report {
	t.Helper()
	report, err := stack.Resolve(t.Context(), p.builds, stack.Request{Images: p.images, Stacks: []stack.Stack{raw}})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func wordsOf(frames []fact) []symbolize.Address {
	words := []symbolize.Address{}
	for _, f := range frames {
		words = append(words, f.Words...)
	}
	return words
}

func kindsOf(payload []stack.PayloadWord) (letters string) {
	for _, word := range payload {
		letters += map[string]string{stack.PayloadPointer: "p", stack.PayloadPlain: "n", stack.PayloadUnknown: "?"}[word.Kind]
	}
	return letters
}

func TestStacksSplitAsTheRuntimeSplitsThem(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		for _, p := range []*process{newProcess(t, version, "ledger", "ledger"), newProcess(t, version, "unmapped", "unmapped.stripped")} {
			entries, seen := map[symbolize.Address]whereFrom{}, map[ghc.ClosureType]bool{}
			for _, e := range p.facts["entry"] {
				entries[e.Address] = e.whereFrom()
			}
			for _, frames := range p.stacks {
				report := p.resolve(t, stack.Stack{GHCWords: wordsOf(frames)})
				got := report.Stacks[0].Entries
				if len(got) != len(frames) || report.Warnings != nil {
					t.Fatalf("got %d frames of %d, and the warnings %q", len(got), len(frames), report.Warnings)
				}
				word := 0
				for i, f := range frames {
					e, values := got[i], []symbolize.Address{got[i].Address}
					for _, w := range e.Payload {
						values = append(values, w.Value)
					}
					if e.Word != word || e.Size != len(f.Words) || e.FrameType != f.ClosureType.String() || kindsOf(e.Payload) != f.Pointers || !slices.Equal(values, f.Words) {
						t.Fatalf("frame %d: got %+v, want %+v", i, e.GHCFrame, f)
					}
					if want, has := entries[f.Words[0]]; has && whereFromOf(only(&e.Location)) != want {
						t.Fatalf("frame %d: got %+v, want %+v", i, e.Location, want)
					}
					word, seen[f.ClosureType] = word+len(f.Words), true
				}
			}
			for _, kind := range []ghc.ClosureType{ghc.RetSmall, ghc.RetBig, ghc.UpdateFrame, ghc.CatchFrame, ghc.UnderflowFrame,
				ghc.StopFrame, ghc.AtomicallyFrame, ghc.CatchRetryFrame, ghc.CatchSTMFrame} {
				if !seen[kind] {
					t.Errorf("no stack has a %s", kind)
				}
			}
		}
	})
}

func TestFixedFramesNameTheirFieldsAndStaticClosures(t *testing.T) {
	p := newProcess(t, "9.10", "ledger", "ledger")
	fields := map[string][]string{}
	var handlers []string
	for _, frames := range p.stacks {
		for _, e := range p.resolve(t, stack.Stack{GHCWords: wordsOf(frames)}).Stacks[0].Entries {
			for i, word := range e.Payload {
				if word.Field != "" {
					fields[e.FrameType] = append(fields[e.FrameType][:i], word.Field)
				}
				if e.FrameType == "CATCH_FRAME" && word.Closure != nil {
					handlers = append(handlers, word.Closure.Symbol)
				}
			}
		}
	}
	want := map[string][]string{
		"UPDATE_FRAME": {"updatee"}, "CATCH_FRAME": {"handler"}, "UNDERFLOW_FRAME": {"next_chunk"}, "ATOMICALLY_FRAME": {"code", "result"},
		"CATCH_STM_FRAME": {"code", "handler"}, "CATCH_RETRY_FRAME": {"running_alt_code", "first_code", "alt_code"},
	}
	if diff := cmp.Diff(want, fields); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(handlers, []string{"giveUp1_info"}) {
		t.Errorf("the static handlers are %q", handlers)
	}
}

func TestAFunctionsArgumentsAreKnownOnlyIfItIsStatic(t *testing.T) {
	s := newSketch()
	const patternNPP, arity = 19, 3
	s.code = appendWords(s.code, uint64(arity<<32|patternNPP))
	function := s.words(s.table(funStatic, 0))
	check, stop := s.table(ghc.RetFun, 0), s.table(ghc.StopFrame, bitmapOf("nn"))
	p := &process{builds: library{"program": oracle.LoadBytes(t, s.bytes())}, images: []stack.Image{{BuildID: "program"}}}
	for closure, want := range map[symbolize.Address]string{function + arity: "npnpp", 0x4200001003: "np???"} {
		entries := p.resolve(t, stack.Stack{GHCWords: []symbolize.Address{check, 3, closure, 1, 2, 3, stop, 0, 0}}).Stacks[0].Entries
		if len(entries) != 2 || kindsOf(entries[0].Payload) != want || entries[1].Payload[0].Field != "cost_centre_stack" {
			t.Errorf("%s: got %+v", closure, entries[0].GHCFrame)
		}
	}
	for _, words := range [][]symbolize.Address{{check}, {check, 1 << 63, function, stop}, {check, ^symbolize.Address(1), function, stop}} {
		if report := p.resolve(t, stack.Stack{GHCWords: words}); len(report.Stacks[0].Entries) != 0 || len(report.Warnings) != 1 {
			t.Errorf("%v: got %+v", words, report)
		}
	}
}

func TestAWalkThatStopsSaysWhyAndKeepsItsFrames(t *testing.T) {
	p := newProcess(t, "9.10", "ledger", "ledger")
	frames, deep := p.stacks[0], p.stacks[3]
	update := slices.IndexFunc(frames, func(f fact) bool { return f.ClosureType == ghc.UpdateFrame })
	underflow := slices.IndexFunc(deep, func(f fact) bool { return f.ClosureType == ghc.UnderflowFrame })
	before := wordsOf(frames[:update])
	debug := library{"program": oracle.LoadBytes(t, fixture(t, "9.10", "ledger.debug"))}
	for _, c := range []struct {
		why    string
		builds library
		words  []symbolize.Address
		kept   int
	}{
		{"never uploaded", library{"program": p.builds["program"]}, wordsOf(frames), update},
		{"upload the executable", debug, wordsOf(frames), 0},
		{"in no image", p.builds, append(slices.Clone(before), 0x4200001000), update},
		{"not the info pointer of a stack frame", p.builds, append(slices.Clone(before), before[0]+8), update},
		{"not the info pointer of a stack frame", p.builds, append(slices.Clone(before), p.facts["static"][1].Info), update},
		{"longer than the 1 words", p.builds, append(slices.Clone(before), frames[update].Words[0]), update},
		{"before its stop frame", p.builds, before, update},
		{"after its stop frame", p.builds, append(wordsOf(frames), before...), len(frames)},
		{"the next chunk", p.builds, wordsOf(deep[:underflow+1]), underflow + 1},
	} {
		report := (&process{builds: c.builds, images: p.images}).resolve(t, stack.Stack{GHCWords: c.words})
		if len(report.Stacks[0].Entries) != c.kept || !strings.Contains(strings.Join(report.Warnings, "\n"), c.why) {
			t.Errorf("%s: got %d frames, not %d, and %q", c.why, len(report.Stacks[0].Entries), c.kept, report.Warnings)
		}
	}
}

// The example's request holds words alone, so its runtime's two frames are known by their places.
func TestTheExampleResolvesAsTheManualShows(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		var request stack.Request
		if err := json.Unmarshal(fixture(t, version, "example.json"), &request); err != nil {
			t.Fatal(err)
		}
		words := request.Stacks[1].GHCWords
		runtime, image := standInRuntime(t, []fact{
			{ClosureType: ghc.CatchFrame, Pointers: "p", Words: words[len(words)-3:]}, {ClosureType: ghc.StopFrame, Words: words[len(words)-1:]},
		})
		builds := library{request.Images[0].BuildID: oracle.LoadBytes(t, fixture(t, version, "example")), "runtime": runtime}
		request.Images = []stack.Image{request.Images[0], image}
		report, err := stack.Resolve(t.Context(), builds, request)
		if err != nil || report.Warnings != nil {
			t.Fatal(err, report.Warnings)
		}
		if f := only(&report.Stacks[0].Entries[0].Location); f.Type != "Double" || !strings.HasPrefix(f.Kind, "THUNK") || f.Span.Line != 24 {
			t.Errorf("the price is %+v", f)
		}
		text := string(report.AppendText(nil))
		shown := testkit.CodeBlocks(t, "../../docs/haskell.md", "text")[0]
		for line := range strings.Lines(shown) {
			// The manual shows a statically linked program of GHC 9.10, so only the addresses differ.
			if _, frame, found := strings.Cut(line, " RET_SMALL "); found && version == "9.10" && !strings.Contains(text, frame) {
				t.Errorf("the manual has %q, and the answer is\n%s", line, text)
			}
		}
		if !strings.Contains(text, "Main.total at Main.hs:") {
			t.Errorf("the answer is\n%s", text)
		}
	})
}

func FuzzWalk(f *testing.F) {
	p := newProcess(f, "9.10", "ledger", "ledger")
	words := slices.Compact(slices.Sorted(slices.Values(wordsOf(p.facts["frame"]))))
	words = words[len(words)-min(len(words), 256):]
	f.Add([]byte{255, 254, 3, 200, 201, 202, 250, 251})
	f.Fuzz(func(t *testing.T, picks []byte) {
		raw := stack.Stack{GHCWords: make([]symbolize.Address, len(picks))}
		for i, pick := range picks {
			raw.GHCWords[i] = words[int(pick)%len(words)]
		}
		report, next := p.resolve(t, raw), 0
		for _, e := range report.Stacks[0].Entries {
			if e.Word != next || len(e.Payload) != e.Size-1 {
				t.Fatalf("%+v does not follow word %d", e.GHCFrame, next)
			}
			next += e.Size
		}
		if next > len(picks) || next < len(picks) && report.Warnings == nil || !json.Valid(report.AppendJSON(nil)) {
			t.Fatalf("%d of %d words were read: %s", next, len(picks), report.AppendText(nil))
		}
	})
}

func BenchmarkWalk(b *testing.B) {
	p := newProcess(b, "9.10", "ledger", "ledger")
	frames := p.stacks[0]
	for _, count := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			words := append(slices.Repeat(wordsOf(frames[:len(frames)-1]), count/(len(frames)-1)), frames[len(frames)-1].Words...)
			for b.Loop() {
				p.resolve(b, stack.Stack{GHCWords: words})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/frame")
		})
	}
}
