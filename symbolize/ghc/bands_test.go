package ghc_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/heapprof"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

func resolveProfile(t *testing.T, profile []byte, fixtures ...string) *stack.Report {
	t.Helper()
	var paths []string
	for _, name := range fixtures {
		paths = append(paths, testkit.Fixture(t, "testdata/"+name+".xz"))
	}
	builds, err := report.NewLocal(paths...)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := report.Parse(t.Context(), builds, profile, builds.Selection())
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := parsed.Resolve(t.Context(), builds)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func namedBands(r *stack.Report) map[symbolize.Address]whereFrom {
	named := map[symbolize.Address]whereFrom{}
	for _, band := range r.Stacks {
		if e := &band.Entries[0]; e.Status == symbolize.StatusOK {
			w := whereFromOf(only(&e.Location))
			w.Package = "" // an eventlog has none
			named[e.Address] = w
		}
	}
	return named
}

// The eventlog names its own bands. The .hp file of the same run needs the program, and where it was loaded.
func TestAProfileOfAPositionIndependentProgramIsPlacedByItsBands(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		want := namedBands(resolveProfile(t, fixture(t, version, "ledger.eventlog")))
		o := readOracle(t, version, "ledger")
		for _, w := range want {
			if !slices.ContainsFunc(o.facts["entry"], func(e fact) bool { e.Package = ""; return e.whereFrom() == w }) {
				t.Errorf("the runtime has no %+v", w)
			}
		}
		r := resolveProfile(t, fixture(t, version, "ledger.hp"), version+"/ledger")
		if got := namedBands(r); len(want) < 10 || !maps.Equal(got, want) || !r.Images[0].BaseInferred {
			t.Errorf("got %v, want %v", got, want)
		}
		if text := string(r.AppendText(nil)); !strings.Contains(text, "  THUNK_2_0 Ledger.post at ./Ledger.hs:26:24-47 :: Int\n") {
			t.Errorf("the text is\n%s", text)
		}
	})
}

func TestAnotherBuildNamesNoBands(t *testing.T) {
	for build, warning := range map[string]string{"9.6/ledger": "fit no one place", "9.10/ledger.debug": "upload the executable"} {
		r := resolveProfile(t, fixture(t, "9.10", "ledger.hp"), build)
		if named := namedBands(r); len(named) > 0 || !strings.Contains(strings.Join(r.Warnings, "\n"), warning) {
			t.Errorf("%s: got %v and %q", build, named, r.Warnings)
		}
	}
}

func TestBandsAtFixedAddressesTestTheirBuild(t *testing.T) {
	profile := "JOB \"unmapped\"\nBEGIN_SAMPLE 1\n"
	symbols := symbolsOf(t, fixture(t, "9.10", "unmapped"))
	for _, name := range []string{"Ledger_Entry_con_info", "Ledger_Closed_con_info", "Ledger_zlzpzg_info"} {
		profile += fmt.Sprintf("%s\t24\n", symbolize.Address(symbols[name].Value)-ghc.TableSize(false))
	}
	profile += "END_SAMPLE 1\n"
	if r := resolveProfile(t, []byte(profile), "9.10/unmapped"); len(namedBands(r)) != 3 || r.Warnings != nil {
		t.Errorf("got %s", r.AppendText(nil))
	}
	if r := resolveProfile(t, []byte(profile), "9.6/unmapped"); len(namedBands(r)) > 0 || !strings.Contains(strings.Join(r.Warnings, "\n"), "WRONG BUILD") {
		t.Errorf("got %s", r.AppendText(nil))
	}
}

// Constructors' tables lie at even distances, so a few of them fit a build at many biases.
func TestFewBandsPlaceNothing(t *testing.T) {
	profile, err := heapprof.Parse(fixture(t, "9.10", "ledger.eventlog"))
	if err != nil {
		t.Fatal(err)
	}
	bands, err := ghc.LoadBands(t.Context(), oracle.LoadBytes(t, fixture(t, "9.10", "ledger")))
	if err != nil {
		t.Fatal(err)
	}
	own := slices.DeleteFunc(profile.Bands, func(b heapprof.Band) bool { return b.Frame == nil })
	if bias, ok := bands.InferBias(slices.Sorted(slices.Values([]symbolize.Address{own[0].Table, own[1].Table}))); ok {
		t.Errorf("two bands gave the bias %s", bias)
	}
}
