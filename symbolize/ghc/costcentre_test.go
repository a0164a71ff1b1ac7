package ghc_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// profiled gives the fixture and its cost centres, and those of the oracle's run, each in the order of their ids.
// The fixture is linked without the libraries, so its ids and addresses differ from the oracle's, but not their order.
func profiled(t *testing.T) (*process, []ghc.CostCentre, []fact) {
	p := &process{readOracle(t, "9.10", "profiled"), library{"program": oracle.LoadBytes(t, fixture(t, "9.10", "profiled"))}, []stack.Image{{BuildID: "program"}}}
	centres, err := ghc.CostCentres(t.Context(), p.builds["program"])
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(centres, func(a, b ghc.CostCentre) int { return cmp.Compare(a.ID, b.ID) })
	return p, centres, slices.SortedFunc(slices.Values(p.facts["cost-centre"]), func(a, b fact) int { return cmp.Compare(a.ID, b.ID) })
}

func TestCostCentresAreNumberedAsAtStartUp(t *testing.T) {
	_, centres, facts := profiled(t)
	if len(centres) != len(facts) || len(facts) < 20 {
		t.Fatalf("got %d cost centres of %d", len(centres), len(facts))
	}
	for i, want := range facts {
		if strings.HasPrefix(want.Span, "<") {
			want.Span = ""
		}
		got := centres[i]
		if got.ID != uint64(i+1) || whereFromOf(got.Frame) != (whereFrom{Kind: ghc.KindCostCentre, Name: want.Name, Module: want.Module, Location: want.Span}) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestACostCentreStackReadsAsRenderStackWritesIt(t *testing.T) {
	p, centres, facts := profiled(t)
	var byAddress, byID stack.Stack
	for _, link := range p.facts["link"] {
		c := centres[slices.IndexFunc(facts, func(f fact) bool { return f.ID == link.ID })]
		byAddress.CostCentres, byID.CostCentreIDs = append(byAddress.CostCentres, c.Address), append(byID.CostCentreIDs, c.ID)
	}
	for _, raw := range []stack.Stack{byAddress, byID} {
		if diff := gocmp.Diff(string(fixture(t, "9.10", "rendered.txt"))+"\n", string(p.resolve(t, raw).AppendText(nil))); diff != "" {
			t.Error(diff)
		}
	}
	caf := centres[slices.IndexFunc(facts, func(f fact) bool { return f.Span == "<entire-module>" && f.Module == "Main" })]
	if text := string(p.resolve(t, stack.Stack{CostCentreIDs: []uint64{caf.ID}}).AppendText(nil)); !strings.HasSuffix(text, "  Main.CAF (<entire-module>)\n") {
		t.Errorf("got %q", text)
	}
}

func TestWhatIsNoCostCentreIsNotNamed(t *testing.T) {
	p, centres, _ := profiled(t)
	code := p.builds["program"].Summary().Code[0].Start + 64
	unprofiled := newProcess(t, "9.10", "ledger", "ledger")
	for _, report := range []*stack.Report{
		p.resolve(t, stack.Stack{CostCentres: []symbolize.Address{code}}),
		p.resolve(t, stack.Stack{CostCentreIDs: []uint64{uint64(len(centres) + 1)}}),
		p.resolve(t, stack.Stack{CostCentreIDs: []uint64{0}}),
		unprofiled.resolve(t, stack.Stack{CostCentreIDs: []uint64{1}}),
	} {
		if e := report.Stacks[0].Entries[0]; e.Frames != nil || e.Status == symbolize.StatusOK || len(report.Warnings) != 1 {
			t.Errorf("got %s", report.AppendText(nil))
		}
	}
}

func TestProfiledTablesAreLonger(t *testing.T) {
	p, _, _ := profiled(t)
	ix := p.builds["program"]
	catalog, err := ix.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want, got := map[whereFrom]int{}, map[whereFrom]int{}
	for _, e := range p.facts["entry"] {
		want[e.whereFrom()]++
	}
	for _, s := range catalog.Symbols {
		if l := oracle.Locate(t, ix, s.Address-ghc.TableSize(true)); s.Origin == ghc.OriginMap && !l.Inexact {
			got[whereFromOf(only(l))]++
		}
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
