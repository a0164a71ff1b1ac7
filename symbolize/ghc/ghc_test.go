package ghc_test

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

func TestEveryEntryIsTheRuntimes(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		o, stripped := readOracle(t, version, "ledger"), fixture(t, version, "ledger")
		want := map[symbolize.Address]whereFrom{}
		for _, e := range o.facts["entry"] {
			want[e.Address-o.bias], want[e.Address-o.bias-ghc.TableSize(false)] = e.whereFrom(), e.whereFrom()
		}
		if len(want) < 500 {
			t.Fatalf("the oracle has only %d addresses", len(want))
		}
		for _, ix := range []*index.Index{oracle.LoadBytes(t, stripped), oracle.LoadBytes(t, stripped, fixture(t, version, "ledger.debug"))} {
			got := map[symbolize.Address]whereFrom{}
			for _, code := range ix.Summary().Code {
				for address := code.Start; address < code.End; address++ {
					if l := oracle.Locate(t, ix, address); only(l).Origin == ghc.OriginMap && !l.Inexact {
						got[address] = whereFromOf(only(l))
					} else if l.Status == symbolize.StatusOK && only(l).Name+only(l).Symbol == "" {
						t.Fatalf("%s has a frame with no name: %+v", address, l)
					}
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestAReturnPointIsNotSteppedBackFrom(t *testing.T) {
	o, ix := readOracle(t, "9.10", "ledger"), oracle.LoadBytes(t, fixture(t, "9.10", "ledger"))
	for _, e := range o.facts["entry"] {
		l, err := ix.Locate(t.Context(), index.Query{Address: e.Address - o.bias, Return: true})
		if err != nil || l.Inexact || only(l).Symbol != e.Symbol {
			t.Fatalf("%s: got %+v, %v", e.Symbol, l, err)
		}
	}
}

func symbolsOf(t *testing.T, file []byte) map[string]elf.Symbol {
	f, err := elf.NewFile(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	list, err := f.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]elf.Symbol{}
	for _, s := range list {
		byName[s.Name] = s
	}
	return byName
}

func TestAPCInMidCodeIsInexactAndStaysInItsCode(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		o, ix := readOracle(t, version, "ledger"), oracle.LoadBytes(t, fixture(t, version, "ledger"))
		for _, e := range o.facts["entry"] {
			if l := oracle.Locate(t, ix, e.Address-o.bias+1); !l.Inexact || whereFromOf(only(l)) != e.whereFrom() {
				t.Errorf("%s+1: got %+v", e.Symbol, l)
			}
		}
		// The file is stripped, so only its debug file's symbols know that these follow the last table.
		symbols := symbolsOf(t, fixture(t, version, "ledger.debug"))
		for _, name := range []string{"Ledger_init__ip_init", "Main_init__ip_init", "oracle_stack", "main"} {
			if l := oracle.Locate(t, ix, symbolize.Address(symbols[name].Value+2)); l.Frames != nil {
				t.Errorf("%s: got %+v", name, l)
			}
		}
	})
}

func TestDebugInformationGivesAPCItsOwnLine(t *testing.T) {
	debug := testkit.Fixture(t, "testdata/9.10/ledger.debug.xz")
	symbolizer := testkit.LLVM(t, "llvm-symbolizer")
	ix := oracle.LoadBytes(t, fixture(t, "9.10", "ledger"), fixture(t, "9.10", "ledger.debug"))
	s := symbolsOf(t, fixture(t, "9.10", "ledger.debug"))["Ledger_zdwz3bbUscale_info"]
	args, spans := []string{"--obj", debug, "--functions=none", "--basenames"}, []string(nil)
	for pc := symbolize.Address(s.Value); pc < symbolize.Address(s.Value+s.Size); pc++ {
		if f := only(oracle.Locate(t, ix, pc)); f.Span.Line != 0 && f.Span.EndLine == 0 { // the map's spans all have an end
			f.Span.File = filepath.Base(f.Span.File)
			args, spans = append(args, pc.String()), append(spans, f.Span.String())
			if f.Module != "Ledger" {
				t.Errorf("%s: got %+v", pc, f)
			}
		}
	}
	if len(spans) == 0 {
		t.Fatal("no pc has a line from DWARF")
	}
	if diff := cmp.Diff(strings.Fields(testkit.Run(t, ".", symbolizer, args...)), spans); diff != "" {
		t.Error(diff)
	}
}

func TestStaticClosuresAnswerAsTheirTables(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		o, ix := readOracle(t, version, "ledger"), oracle.LoadBytes(t, fixture(t, version, "ledger"))
		for _, c := range o.facts["static"] {
			want := o.facts["entry"][slices.IndexFunc(o.facts["entry"], func(e fact) bool { return e.Address == c.Info })]
			if got := whereFromOf(only(oracle.Locate(t, ix, ghc.Untag(c.Address)-o.bias))); got != want.whereFrom() {
				t.Errorf("got %+v, want %+v", got, want.whereFrom())
			}
		}
	})
}

func TestWithoutTheMap(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		file := fixture(t, version, "unmapped")
		symbols, ix, stripped := symbolsOf(t, file), oracle.LoadBytes(t, file), oracle.LoadBytes(t, fixture(t, version, "unmapped.stripped"))
		for symbol, want := range map[string][2]string{
			"Ledger_zdwz3bbUscale_info":     {"$wλscale", "FUN_STATIC"},
			"Ledger_zlzpzg_info":            {"<+>", "FUN_STATIC"},
			"Ledger_ZCzpZC_con_info":        {":+:", "CONSTR_2_0"},
			"Ledger_Grz0f6Uz0dfUe_con_info": {"Größe", "CONSTR_0_1"},
			"Ledger_underTransaction1_info": {"underTransaction1", "FUN_STATIC"},
		} {
			address := symbolize.Address(symbols[symbol].Value)
			for _, address := range []symbolize.Address{address, address - ghc.TableSize(false)} {
				l := oracle.Locate(t, ix, address)
				if f := only(l); f.Symbol != symbol || f.Module != "Ledger" || [2]string{f.Name, f.Kind} != want || !strings.Contains(l.Hint, "no info-table map") {
					t.Errorf("%s: got %+v", symbol, l)
				}
				// Only a constructor's table holds its name.
				l = oracle.Locate(t, stripped, address)
				if f := only(l); f.Kind != want[1] || (f.Name == want[0]) != strings.HasPrefix(want[1], "CONSTR") || !strings.Contains(l.Hint, "-finfo-table-map") {
					t.Errorf("%s, stripped: got %+v", symbol, l)
				}
			}
			if l := oracle.Locate(t, stripped, address+1); l.Status != symbolize.StatusNoTables || !strings.Contains(l.Hint, "-finfo-table-map") {
				t.Errorf("%s+1, stripped: got %+v", symbol, l)
			}
		}
		if hints := strings.Join(stripped.Summary().Hints, "\n"); !strings.Contains(hints, "-finfo-table-map") {
			t.Errorf("the build's hints are %q", hints)
		}
	})
}

func TestNoEntryIsNotNoMap(t *testing.T) {
	s := newSketch()
	first, skipped, last, library := s.table(thunk10, 1), s.table(ghc.RetSmall, 0), s.table(thunk20, 2), s.table(thunk10, 1)
	writeNode(s, "9.10", []entry{{info: first, kind: thunk10, symbol: "a_info"}, {info: last, kind: thunk20, symbol: "b_info"}})
	ix := oracle.LoadBytes(t, s.bytes())
	for _, c := range []struct {
		address symbolize.Address
		status  symbolize.Status
		hint    string
	}{
		{skipped, symbolize.StatusOK, "the map has no entry"},
		{skipped + 1, symbolize.StatusNotFound, "the map has no entry"},
		{library, symbolize.StatusOK, "built without -finfo-table-map"},
		{library + 1, symbolize.StatusNoTables, "built without -finfo-table-map"},
	} {
		if l := oracle.Locate(t, ix, c.address); l.Status != c.status || !strings.Contains(l.Hint, c.hint) || only(l).Symbol != "" {
			t.Errorf("%s: got %+v, want %s and %q", c.address, l, c.status, c.hint)
		}
	}
}

func TestADebugFileAloneAsksForTheExecutable(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		file := fixture(t, version, "ledger.debug")
		ix := oracle.LoadBytes(t, file)
		if hints := strings.Join(ix.Summary().Hints, "\n"); !strings.Contains(hints, "upload the executable") {
			t.Errorf("the build's hints are %q", hints)
		}
		l := oracle.Locate(t, ix, symbolize.Address(symbolsOf(t, file)["Ledger_zlzpzg_info"].Value))
		if f := only(l); f.Name != "<+>" || f.Module != "Ledger" || f.Span.Line != 11 || !strings.Contains(l.Hint, "upload the executable") {
			t.Errorf("got %+v", l)
		}
	})
}

func TestACProgramIsNotHaskell(t *testing.T) {
	cc, dir := testkit.Program(t, "gcc"), t.TempDir()
	const source = `
		const char *marks[] = {"GHC 9.10.3", " [(\"GHC RTS\", \"YES\")", "libHSbase.so", "sat_s1_info", "15", "Main"};
		long Main_zdwgo_closure[] = {0, 0, 1, (long)marks, (long)marks, 24, (long)marks, 8, 0};
		int Main_zdwgo_info(int n) { return n + 1; }
		int stg_upd_frame_info(void) { return 30; }
		int main(int argc, char **argv) { return Main_zdwgo_info(argc) + stg_upd_frame_info(); }`
	if err := os.WriteFile(filepath.Join(dir, "fake.c"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, dir, cc, "-g", "fake.c", "-o", "full")
	testkit.Run(t, dir, cc, "-s", "fake.c", "-o", "stripped")
	testkit.Run(t, dir, testkit.Program(t, "objcopy"), "--only-keep-debug", "full", "debug")
	for _, name := range []string{"full", "stripped", "debug"} {
		s := oracle.LoadBytes(t, testkit.ReadFixture(t, filepath.Join(dir, name))).Summary()
		if said := strings.ToLower(strings.Join(slices.Concat(s.Tables, s.Hints, []string{s.NoTablesHint}), "\n")); strings.Contains(said, "ghc") || strings.Contains(said, "info-table") {
			t.Errorf("%s: %q", name, said)
		}
	}
}

func TestSearchListsEachEntryOnceAtItsInfoPointer(t *testing.T) {
	o := readOracle(t, "9.10", "ledger")
	ix := oracle.LoadBytes(t, fixture(t, "9.10", "ledger"), fixture(t, "9.10", "ledger.debug"))
	catalog, err := ix.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want, got := map[symbolize.Address]whereFrom{}, map[symbolize.Address]whereFrom{}
	for _, e := range o.facts["entry"] {
		want[e.Address-o.bias] = e.whereFrom()
	}
	for _, s := range catalog.Symbols {
		if s.Origin == ghc.OriginMap && ix.Summary().Code.Contains(s.Address) {
			got[s.Address] = whereFromOf(s.Frame)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
