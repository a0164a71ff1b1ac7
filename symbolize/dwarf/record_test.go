package dwarf_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

// A record is what the source says of the function or variable whose symbol has a certain part.
type record struct{ symbol, name, module, signature string }

func outermost(t *testing.T, ix *index.Index, prog, symbol string) symbolize.Frame {
	t.Helper()
	frames := oracle.Locate(t, ix, oracle.AddressOf(t, prog, symbol)).Frames
	if len(frames) == 0 {
		t.Fatalf("%s does not resolve", symbol)
	}
	return frames[len(frames)-1]
}

func checkRecords(t *testing.T, prog string, records []record) {
	t.Helper()
	ix := oracle.Load(t, prog)
	for _, want := range records {
		f := outermost(t, ix, prog, want.symbol)
		if got := (record{want.symbol, f.Name, f.Module, f.Type}); got != want {
			t.Errorf(" got %q\nwant %q", got, want)
		}
	}
}

func TestCppNamesAndModules(t *testing.T) {
	for name, script := range map[string]string{"gcc": gcc("-O0 -g"), "clang": clang("-O0 -g")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkRecords(t, filepath.Join(build(t, script), "prog"), []record{
				{"5Truck5rangeEPKNS1_4StopEt", "depot::fleet::Truck::range", "depot::fleet", "int (const depot::fleet::Truck::Stop *, const unsigned short)"},
				{"5twice", "depot::(anonymous namespace)::twice", "depot", "int (int)"},
				{"5trips", "depot::fleet::Truck::trips", "depot::fleet", "long long"},
				{"Lm4EE2at", "depot::Shelf<depot::Parcel, 4ul>::at", "depot", map[string]string{
					"gcc":   "const depot::Parcel &(const depot::Shelf<depot::Parcel, 4> * const, unsigned long)",
					"clang": "const depot::Parcel &(const depot::Shelf<depot::Parcel, 4ul> * const, unsigned long)",
				}[name]},
				{"idle", "idle", "plain.c", "void (void)"},
			})
		})
	}
}

func TestRust(t *testing.T) {
	t.Parallel()
	prog := filepath.Join(build(t, "rustc --edition 2021 -g -C opt-level=1 -C symbol-mangling-version=v0 stock.rs -o prog"), "prog")
	checkRecords(t, prog, []record{
		{"4Item4take", "<stock::shelf::Item>::take", "stock::shelf", "fn(&mut stock::shelf::Item, u32) -> core::result::Result<u32, &str>"},
		{"6Priced5price", "<stock::shelf::Item as stock::shelf::Priced>::price", "stock::shelf", "fn(&stock::shelf::Item, core::option::Option<u8>) -> u64"},
		{"5stock5shelf5total", "stock::shelf::total", "stock::shelf", "fn(&[stock::shelf::Item], &[u16; 2], (), fn(u32) -> u32)"},
		// The standard library is built without types.
		{"3std2io5stdio6__print", "std::io::stdio::_print", "std::io::stdio", ""},
	})
	// This one is linked under another name, which is the one that backtraces print.
	answers := slices.DeleteFunc(oracle.Ask(t, prog, 31), func(a oracle.Answer) bool { return a.Symbol[len(a.Symbol)-1].FunctionName == "panic_handler" })
	oracle.Compare(t, oracle.Load(t, prog), answers)
}

func TestLineTablesAloneGiveNoType(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"gcc -g1", "clang-22 -gline-tables-only"} {
		prog := filepath.Join(build(t, compiler+" -O2 -shared -fPIC plain.c -o prog"), "prog")
		if f := outermost(t, oracle.Load(t, prog), prog, "walk"); f.Type != "" || f.Span.Line == 0 {
			t.Errorf("%s: got %+v, want a line and no type", compiler, f)
		}
	}
}

func TestFoldedFunctionsListEachOther(t *testing.T) {
	t.Parallel()
	prog := filepath.Join(build(t, clang("-O1 -g -ffunction-sections -Wl,--icf=all")), "prog")
	if oracle.AddressOf(t, prog, "4toll") != oracle.AddressOf(t, prog, "4fuel") {
		t.Fatal("the linker folded nothing")
	}
	f := outermost(t, oracle.Load(t, prog), prog, "4toll")
	lines := map[string]uint32{"depot::toll": 14, "depot::fuel": 15}
	if f.Span.Line != lines[f.Name] || len(f.Aliases) != 1 || lines[f.Aliases[0]]+f.Span.Line != 14+15 {
		t.Errorf("got %+v, want one function at its own line and the other as its alias", f)
	}
}

func TestAssemblyTakesThePublicName(t *testing.T) {
	t.Parallel()
	prog := filepath.Join(build(t, "gcc -g -shared routine.S -o prog"), "prog")
	f := outermost(t, oracle.Load(t, prog), prog, "add_one")
	if f.Name != "add_one" || f.Span.Line != 8 || f.Type != "" || !slices.Equal(f.Aliases, []string{"__add_one"}) {
		t.Errorf("got %+v", f)
	}
}

// GNU ld leaves a discarded function at address 0, from where a large one covers the live code.
func TestDiscardedCodeClaimsNothing(t *testing.T) {
	t.Parallel()
	const link = "gcc -nostdlib -pie -Wl,-e,plain,--gc-sections "
	dir := build(t, `(echo 'volatile int v; void dead(void) {'; seq 3000 | sed 's/.*/v = &;/'; echo '}') > dead.c;`+
		" gcc -c -O2 -g -ffunction-sections dead.c plain.c; "+link+"dead.o plain.o -o prog; "+link+"plain.o -o twin")
	prog, twin := filepath.Join(dir, "prog"), filepath.Join(dir, "twin")
	ix := oracle.Load(t, prog)
	oracle.Compare(t, ix, oracle.Ask(t, twin, 1))
	if got := oracle.Locate(t, ix, 0x10); got.Status != symbolize.StatusNotFound {
		t.Errorf("got %s", got.AppendText(nil))
	}
}

func TestMissingPartsAreNamedAndNotGuessed(t *testing.T) {
	for hint, script := range map[string]string{
		".dwp": "gcc -c -fPIC -O2 -g -gsplit-dwarf plain.c; gcc -shared plain.o -o prog",
		"dwz":  "gcc -shared -fPIC -O2 -g plain.c -o prog; cp prog other; dwz -m common prog other",
	} {
		t.Run(hint, func(t *testing.T) {
			t.Parallel()
			prog := filepath.Join(build(t, script), "prog")
			got := oracle.Locate(t, oracle.Load(t, prog), oracle.AddressOf(t, prog, "choose"))
			f := got.Frames[len(got.Frames)-1]
			if f.Name != "choose" || f.Origin != dwarf.Origin || f.Span.Line != 29 || f.Type != "" || !strings.Contains(got.Hint, hint) {
				t.Errorf("got %s", got.AppendText(nil))
			}
		})
	}
}
