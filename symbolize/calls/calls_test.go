package calls_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// randomSites has the proportions of a large C++ program: one call in 32 bytes, and one in twenty a tail call.
func randomSites(n int) []calls.Site {
	random, sites := rand.New(rand.NewPCG(1, 2)), make([]calls.Site, n)
	at := symbolize.Address(0x1000)
	for i := range sites {
		at += 5 + symbolize.Address(random.ExpFloat64()*27)
		sites[i] = calls.Site{Caller: at &^ 0xff, Return: at, Target: symbolize.Address(random.IntN(n*32)) &^ 0xff, Tail: random.IntN(20) == 0}
	}
	random.Shuffle(n, func(i, j int) { sites[i], sites[j] = sites[j], sites[i] })
	return sites
}

func write(t testing.TB, sites []calls.Site, hasCode bool) []byte {
	t.Helper()
	b := index.NewBuilder()
	b.Summary = index.Summary{Arch: "x86_64", HasCode: hasCode}
	var all calls.Sites
	for _, s := range sites {
		all.Add(s)
	}
	all.Write(b)
	var out bytes.Buffer
	if err := b.Finish(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func load(data []byte) *index.Index {
	return testkit.Must(index.Load(bytes.NewReader(data), int64(len(data))))
}

func TestDebugInformationNeverSaysNo(t *testing.T) {
	sites := randomSites(5000)
	ix := load(write(t, sites, false))
	for _, s := range sites {
		want := []calls.Verdict{calls.Yes, calls.Unknown}
		if s.Tail {
			want[0] = calls.Unknown
		}
		if got, err := calls.FollowCall(t.Context(), ix, []symbolize.Address{s.Return, s.Return - 1}); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%+v gives %v, %v", s, got, err)
		}
	}
}

func TestAnswersDoNotDependOnTheOtherAddresses(t *testing.T) {
	sites := randomSites(2000)
	ix := load(write(t, sites, false))
	listed := map[symbolize.Address]bool{}
	for _, s := range sites {
		listed[s.Return] = !s.Tail
	}
	rapid.Check(t, func(t *rapid.T) {
		addresses, at := make([]symbolize.Address, 200), rapid.IntRange(0, 70_000).Draw(t, "start")
		for i := range addresses {
			at = max(at+rapid.IntRange(-20, 40).Draw(t, "step"), 0)
			addresses[i] = symbolize.Address(at)
		}
		verdicts, err := calls.FollowCall(context.Background(), ix, addresses)
		for i, address := range addresses {
			if err != nil || (verdicts[i] == calls.Yes) != listed[address] {
				t.Fatalf("%v gives %v, %v", address, verdicts, err)
			}
		}
	})
}

func TestASkippedFunctionLeavesNoSites(t *testing.T) {
	var job, all calls.Sites
	for entry := symbolize.Address(0x100); entry <= 0x300; entry += 0x100 {
		job.Begin(symbolize.Range{Start: entry, End: entry + 0x20})
		job.Add(calls.Site{Caller: entry, Return: entry + 5})
	}
	all.Take(&job, func(code symbolize.Range) bool { return code.Start == 0x200 })
	b := index.NewBuilder()
	all.Write(b)
	var out bytes.Buffer
	testkit.Check(b.Finish(&out))
	ix := load(out.Bytes())
	got := testkit.Must(calls.FollowCall(t.Context(), ix, []symbolize.Address{0x105, 0x205, 0x305}))
	if want := []calls.Verdict{calls.Yes, calls.Unknown, calls.Yes}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheOrderOfSitesDoesNotMatter(t *testing.T) {
	sites := randomSites(5000)
	first := write(t, sites, true)
	if slices.Reverse(sites); !bytes.Equal(first, write(t, sites, true)) {
		t.Error("the indexes differ")
	}
}

func BenchmarkWrite(b *testing.B) {
	sites := randomSites(400_000)
	for name, hasCode := range map[string]bool{"debug file": false, "executable": true} {
		b.Run(name, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(write(b, sites, hasCode))
			}
			b.ReportMetric(float64(size), "index-bytes")
		})
	}
}
