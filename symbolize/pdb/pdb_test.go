package pdb_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/internal/crosstest"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

const base = crosstest.WindowsBase

func TestEveryInstruction(t *testing.T) {
	for _, flags := range [][]string{{"x86_64"}, {"x86_64", "-O0"}, {"i686", "-Os"}, {"aarch64", "-ffunction-sections"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			b := crosstest.Windows(t, flags[0], flags[1:]...)
			c := crosstest.Comparison{Code: "depot.exe", Debug: "depot.exe", Ours: base, NoColumns: true}
			b.Compare(b.Load("depot.pdb"), c)
			b.Compare(b.Load("depot.exe", "depot.pdb"), c)
		})
	}
}

// mapped links again, and gives a function that finds symbols in the linker's map.
func mapped(t *testing.T, b crosstest.Build, flags ...string) func(symbol string) symbolize.Address {
	b.LinkWindows(append(flags, "/debug", "/map:depot.map")...)
	listing := string(b.Read("depot.map"))
	return func(symbol string) symbolize.Address {
		return crosstest.Find(t, listing, ` `+regexp.QuoteMeta(symbol)+`\S* +(\w{16}) `) - base
	}
}

func TestRecord(t *testing.T) {
	b := crosstest.Windows(t, "x86_64", "-gcolumn-info")
	at := mapped(t, b)
	ix := b.Load("depot.pdb")
	frames := b.Frames(ix, "depot.exe", base)
	for _, want := range []symbolize.Frame{
		{Name: "weigh", Symbol: "weigh", Module: b.Path("main.cc"), Type: "int (int)"},
		{Name: "depot::clamp", Module: "depot", Type: "int (int, int)"},
		{Name: "depot::`anonymous namespace'::surcharge", Module: "depot", Type: "int (int)"},
		{Name: "depot::Shelf<depot::Parcel,4>::Slot::weight", Module: "depot", Type: "int (const depot::Shelf<depot::Parcel,4>::Slot * const)"},
		{Name: "depot::road::Truck::Truck", Symbol: "??0Truck@road@depot@@QEAA@H@Z", Module: "depot::road", Type: "void (depot::road::Truck * const, int)"},
		{Name: "depot::road::Truck::plate", Symbol: "?plate@Truck@road@depot@@SAIPEBDZZ", Module: "depot::road", Type: "unsigned int (const char *, ...)"},
		{
			Name: "depot::road::route", Symbol: "?route@road@depot@@YAHP6AHH@ZAEAY02HPEBQEAUParcel@2@@Z", Module: "depot::road",
			Type: "int (int (*)(int), int (&)[3], depot::Parcel * const *)",
		},
	} {
		if got := frames[want.Name]; got.Symbol != want.Symbol || got.Module != want.Module || got.Type != want.Type || got.Kind != "function" {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
	if span := frames["depot::twice"].Span; span.Line != 7 || span.Column == 0 {
		t.Errorf("twice is at %+v, want line 7 and a column", span)
	}
	// It has no prologue, so its first instruction belongs to both lines.
	if span := crosstest.Outermost(t, ix, at("?plate@")).Span; span.Line != 31 || span.EndLine != 33 {
		t.Errorf("plate begins at %+v, want lines 31 to 33", span)
	}

	for _, want := range []struct {
		symbol            string
		size              symbolize.Address
		name, module, typ string
	}{
		{"?backlog@", 48, "backlog", b.Path("main.cc"), "depot::Parcel [3]"},
		{"?audit@", 4, "depot::audit", "depot", "volatile int"},
		{"?built@", 4, "depot::road::Truck::built", "depot::road", "int"},
		{"?calls@", 4, "calls", "depot", "volatile int"},
	} {
		got := crosstest.Outermost(t, ix, at(want.symbol)+want.size-1)
		if got.Name != want.name || got.Module != want.module || got.Type != want.typ || got.Kind != "variable" {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if next := crosstest.Outermost(t, ix, at(want.symbol)+want.size); next.Name == want.name {
			t.Errorf("%s claims the byte after its end", want.name)
		}
	}
	if got := crosstest.Outermost(t, ix, at("??_7Truck")); got.Name != "depot::road::Truck::`vftable'" || got.Module != "depot::road" {
		t.Errorf("the vftable is %+v", got)
	}
}

func TestFoldedFunctions(t *testing.T) {
	b := crosstest.Windows(t, "x86_64", "-ffunction-sections")
	at := mapped(t, b, "/opt:ref,icf")
	got := crosstest.Outermost(t, b.Load("depot.pdb"), at("?doubled@"))
	if got.Name != "depot::twice" || got.Symbol != "?twice@depot@@YAHH@Z" || got.Span.Line != 7 || !slices.Equal(got.Aliases, []string{"depot::doubled"}) {
		t.Errorf("got %+v, want twice on its own line, with the alias doubled", got)
	}
}

// Modules of this size are decoded side by side.
func TestManyModules(t *testing.T) {
	b := crosstest.Compile(t, "x86_64-pc-windows-msvc", "-gcodeview")
	var objects []string
	for _, module := range []string{"a", "b", "c", "d", "e"} {
		source := "#include \"depot.h\"\n"
		for i := range 210 {
			source += fmt.Sprintf("int %s%d(int n) { return depot::clamp(n, %d); }\n", module, i, i)
		}
		if err := os.WriteFile(b.Path(module+".cc"), []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		b.Run("clang", "--target=x86_64-pc-windows-msvc", "-g", "-gcodeview", "-c", module+".cc", "-o", module+".o")
		objects = append(objects, module+".o")
	}
	b.LinkWindows(append(objects, "/debug")...)
	b.Compare(b.Load("depot.pdb"), crosstest.Comparison{Code: "depot.exe", Debug: "depot.exe", Ours: base, NoColumns: true})

	var first, second bytes.Buffer
	for _, out := range []*bytes.Buffer{&first, &second} {
		if _, err := formats.Index(out, []string{b.Path("depot.pdb")}, formats.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(first.Bytes(), second.Bytes()) {
		t.Error("one PDB gave two different indexes")
	}
}

func TestOnlyPublics(t *testing.T) {
	b := crosstest.Compile(t, "i686-pc-windows-msvc", "-g0")
	at := mapped(t, b)
	ix := b.Load("depot.pdb")
	for _, want := range []struct {
		address   symbolize.Address
		name, typ string
		inexact   bool
	}{
		{at("_weigh"), "weigh", "", false},
		{at("?twice@"), "depot::twice", "int (int)", false},
		// It has a section of its own, which gives its size.
		{at("?put@") + 9, "depot::Shelf<depot::Parcel, 4>::put", "bool (depot::Shelf<depot::Parcel, 4> * const, const depot::Parcel &)", false},
		// A static function has no public, so the one before it is only a guess.
		{at("?surcharge@"), "depot::road::Truck::toll", "long long (const depot::road::Truck * const, const depot::Shelf<depot::Parcel, 4> &, depot::Speed)", true},
	} {
		got := oracle.Locate(t, ix, want.address)
		if len(got.Frames) != 1 || got.Frames[0].Name != want.name || got.Frames[0].Type != want.typ || got.Inexact != want.inexact || got.Hint == "" {
			t.Errorf("got %+v, want %+v and a hint", got, want)
		}
	}
}

func TestIdentity(t *testing.T) {
	b := crosstest.Windows(t, "aarch64")
	guid := regexp.MustCompile(`GUID: \{(.*)\}`).FindStringSubmatch(b.Run("llvm-pdbutil", "dump", "-summary", "depot.pdb"))[1]
	guid = symbolize.NormalizeAlias(guid)
	pdb, image := crosstest.Identify(t, b.Read("depot.pdb")), crosstest.Identify(t, b.Read("depot.exe"))
	if string(pdb.BuildID) != guid+"00000001" || !slices.Contains(pdb.Aliases, guid+"1") || pdb.Arch != "aarch64" {
		t.Errorf("got %+v, want the GUID %s and age 1", pdb, guid)
	}
	if image.BuildID != pdb.BuildID || image.Layout != pdb.Layout || image.Clash(pdb) != nil {
		t.Errorf("the image is %+v and its PDB %+v", image, pdb)
	}
}

// Microsoft's linker scatters a stream's blocks, which lld-link never does.
func TestScatteredBlocks(t *testing.T) {
	b := crosstest.Windows(t, "x86_64")
	data, le := b.Read("depot.pdb"), binary.LittleEndian
	size := le.Uint32(data[32:])
	block := func(number []byte) []byte { return data[le.Uint32(number)*size:][:size] }
	directory := block(block(data[52:]))[:le.Uint32(data[44:])]
	var moved []byte
	for list := directory[4+4*le.Uint32(directory):]; len(list) > 0; list = list[4:] {
		moved = append(append(moved, block(list)...), make([]byte, size)...)
		clear(block(list))
		le.PutUint32(list, uint32(len(data)+len(moved))/size-2)
	}
	b.Compare(oracle.LoadBytes(t, append(data, moved...)), crosstest.Comparison{Code: "depot.exe", Debug: "depot.exe", Ours: base, NoColumns: true})
}

func TestRefusals(t *testing.T) {
	crosstest.Refused(t, []byte("BSJB\x01\x00\x01\x00\x00\x00\x00\x00\x0c\x00\x00\x00PDB v1.0"), symbolize.ErrUnsupported, "portable .NET PDB")
	crosstest.Refused(t, []byte("MSCF\x00\x00\x00\x00\x22\x18"), symbolize.ErrUnsupported, "cabextract")

	data := crosstest.Windows(t, "x86_64").Read("depot.pdb")
	crosstest.Refused(t, data[:len(data)/2], symbolize.ErrDamaged, "cut off")
	const featureVC140 = "\xdc\x51\x33\x01"
	crosstest.Refused(t, bytes.ReplaceAll(data, []byte(featureVC140), []byte("MINI")), symbolize.ErrUnsupported, "/DEBUG:FULL")
	crosstest.SurvivesDamage(t, data)
}

func FuzzPDB(f *testing.F) { crosstest.Fuzz(f, crosstest.Windows(f, "x86_64").Read("depot.pdb")) }
