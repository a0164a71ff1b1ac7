package ghc_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

type entry struct {
	info                          symbolize.Address
	kind                          ghc.ClosureType
	symbol, typeName, label, span string
}

const sourceFile = "C:/src/Größe.hs"

func (e *entry) whereFrom(layout string) whereFrom {
	w := whereFrom{Symbol: e.symbol, Kind: e.kind.String(), Type: e.typeName, Name: e.label, Module: "Shop.Cart"}
	if e.span != "" {
		w.Location = sourceFile + ":" + e.span
	}
	if strings.HasPrefix(layout, "9.10") || strings.HasPrefix(layout, "next") {
		w.Package = "shop-1.0"
	}
	return w
}

var layouts = []string{"9.2", "9.2 unlinked", "9.4", "9.6", "9.8", "9.8 zstd", "9.10", "9.10 zstd", "next", "next zstd"}

// writeNode lays out a module's part of the map as the runtime's IPE.h of each version declares it.
func writeNode(s *sketch, layout string, entries []entry) {
	version, variant, _ := strings.Cut(layout, " ")
	text, offsets := []byte(nil), map[string]uint32{}
	intern := func(dst []byte, fields ...string) []byte {
		for _, field := range fields {
			if _, known := offsets[field]; !known {
				offsets[field], text = uint32(len(text)), append(append(text, field...), 0)
			}
			dst = binary.LittleEndian.AppendUint32(dst, offsets[field])
		}
		return dst
	}
	intern(nil, "Shop.Cart")
	var body, tables []byte
	for _, e := range entries {
		claimed, file, location := e.kind, "", ""
		if e.kind == ghc.RetSmall {
			claimed = 53
		}
		if e.span != "" {
			file, location = sourceFile, sourceFile+":"+e.span
		}
		common := []string{e.symbol, strconv.Itoa(int(claimed)), e.typeName, e.label, "Shop.Cart"}
		switch tables = appendWords(tables, e.info); version {
		case "9.2":
			s.words(e.info)
			for _, field := range append(common, location) {
				s.words(s.constant([]byte(field + "\x00")))
			}
			if variant == "" {
				s.words(0)
			}
		case "9.4":
			body = intern(appendWords(body, e.info), append(common, location)...)
		case "9.6":
			body = append(intern(appendWords(body, e.info), append(common, file, e.span)...), 0, 0, 0, 0)
		case "9.8":
			body = append(intern(body, append(common, file, e.span)...), 0, 0, 0, 0)
		default:
			body = intern(binary.LittleEndian.AppendUint32(intern(body, e.symbol), uint32(claimed)), e.typeName, e.label, file, e.span)
		}
	}

	names, count, compressed := intern(nil, "shop-1.0", "Shop.Cart"), symbolize.Address(len(entries)), symbolize.Address(0)
	part := func(data []byte) symbolize.Address {
		if variant == "zstd" {
			encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
			data, compressed = encoder.EncodeAll(data, nil), 1
		}
		if version == "next" {
			data = append(appendWords(nil, uint64(0x4950450049504500)), data...)
		}
		return s.constant(data)
	}
	switch version {
	case "9.2":
	case "9.4", "9.6":
		s.words(0, s.constant(text), count)
		s.data = append(s.data, body...)
	default:
		tablesAt, entriesAt, textAt := s.words(), part(body), part(text)
		if s.data = append(s.data, tables...); version == "next" {
			s.words(0)
		}
		s.words(0, compressed, count, tablesAt, entriesAt, symbolize.Address(len(body)), textAt, symbolize.Address(len(text)))
		if version != "9.8" {
			s.data = append(s.data, names...)
		}
	}
}

func drawEntries(t *rapid.T, s *sketch) (entries []entry) {
	text := rapid.SampledFrom([]string{"", "go", "$w$c==", "Int# -> Größe\n  -> IO ()", "12", "main.\\"})
	for i := range rapid.IntRange(1, 6).Draw(t, "count") {
		e := entry{kind: thunk10, symbol: fmt.Sprintf("sat_s%d_info", i), typeName: text.Draw(t, "type"), label: text.Draw(t, "label"),
			span: rapid.SampledFrom([]string{"", "3:7", "14:62-76", "(25,37)-(30,8)"}).Draw(t, "span")}
		if rapid.Bool().Draw(t, "returns") {
			e.kind = ghc.RetSmall
		}
		e.info = s.table(e.kind, 1)
		entries = append(entries, e)
	}
	return entries
}

func TestEveryLayoutIsKnownByItsShape(t *testing.T) {
	for _, layout := range layouts {
		t.Run(layout, func(t *testing.T) {
			rapid.Check(t, func(r *rapid.T) {
				s := newSketch()
				var all []entry
				for range 2 {
					entries := drawEntries(r, s)
					writeNode(s, layout, entries)
					all = append(all, entries...)
				}
				ix := oracle.LoadBytes(t, s.bytes())
				for _, e := range all {
					if got := whereFromOf(only(oracle.Locate(t, ix, e.info))); got != e.whereFrom(layout) {
						r.Fatalf("got %+v, want %+v", got, e.whereFrom(layout))
					}
				}
				if hints := strings.Join(ix.Summary().Hints, "\n"); strings.Contains(hints, "map") {
					r.Fatalf("the hints are %q", hints)
				}
			})
		})
	}
}

// nodeOf finds where a fixture's file has the node of the module Ledger.
func nodeOf(t *testing.T, version string, file []byte) []byte {
	address := symbolize.Address(symbolsOf(t, fixture(t, version, "ledger.debug"))["Ledger_ipe_buf"].Value)
	for _, s := range oracle.LoadBytes(t, file).Summary().Segments {
		if s.Range().Contains(address) {
			return file[uint64(s.Offset)+uint64(address-s.Address):]
		}
	}
	t.Fatal("the fixture has no node")
	return nil
}

func TestADamagedMapIsReportedAndInventsNothing(t *testing.T) {
	for _, c := range []struct {
		version, what string
		offset        int
		value         uint32
	}{
		{"9.6", "a huge count", 16, 1 << 30}, {"9.6", "a count that is too high", 16, 400}, {"9.6", "no count", 16, 0},
		{"9.6", "a name outside the strings", 32, 1 << 28}, {"9.6", "a label inside another string", 44, 2},
		{"9.10", "a huge count", 16, 1 << 30}, {"9.10", "a false flag for zstd", 8, 1}, {"9.10", "no size", 40, 0},
		{"9.10", "strings beyond the file", 56, 1 << 30}, {"9.10", "too few strings", 56, 500}, {"9.10", "no module", 68, 1 << 20},
	} {
		t.Run(c.version+" "+c.what, func(t *testing.T) {
			o, file := readOracle(t, c.version, "ledger"), fixture(t, c.version, "ledger")
			binary.LittleEndian.PutUint32(nodeOf(t, c.version, file)[c.offset:], c.value)
			ix := oracle.LoadBytes(t, file)
			if hints := strings.Join(ix.Summary().Hints, "\n"); !strings.Contains(hints, "map is damaged") {
				t.Errorf("the hints are %q", hints)
			}
			for _, e := range o.facts["entry"] {
				l := oracle.Locate(t, ix, e.Address-o.bias)
				if f := only(l); whereFromOf(f) != e.whereFrom() && (e.Module == "Main" || f.Origin == ghc.OriginMap || !strings.Contains(l.Hint, "damaged")) {
					t.Fatalf("%s of %s: got %+v", e.Symbol, e.Module, l)
				}
			}
		})
	}
}

func TestNoDamageToCodeOrDataFailsABuild(t *testing.T) {
	for _, name := range [][2]string{{"9.6", "ledger"}, {"9.10", "ledger"}, {"9.10", "profiled"}} {
		whole := fixture(t, name[0], name[1])
		segments := oracle.LoadBytes(t, whole).Summary().Segments[1:] // the first has the headers
		random := rand.New(rand.NewPCG(1, 2))
		for range 60 {
			file := slices.Clone(whole)
			for range 200 {
				s := segments[random.IntN(len(segments))]
				const linkersTables = 0x400
				if skip := min(linkersTables, s.FileSize/2); s.FileSize > 2*linkersTables {
					file[uint64(s.Offset)+skip+random.Uint64N(s.FileSize-skip)] = byte(random.Uint64() >> (56 + random.IntN(8)))
				}
			}
			if _, err := oracle.LoadBytes(t, file).Catalog(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func FuzzMap(f *testing.F) {
	for _, layout := range layouts {
		s := newSketch()
		writeNode(s, layout, []entry{{s.table(thunk10, 1), thunk10, "sat_info", "Int", "go", "1:2-3"}, {s.table(ghc.RetSmall, 1), ghc.RetSmall, "block_info", "", "", ""}})
		f.Add(s.code, s.constants, s.data)
	}
	f.Fuzz(func(t *testing.T, code, constants, data []byte) {
		ix, err := formats.LoadBytes((&sketch{code, constants, data}).bytes())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := ix.Catalog(t.Context()); err != nil {
			t.Fatal(err)
		}
		for i := range code {
			oracle.Locate(t, ix, codeAt+symbolize.Address(i))
		}
	})
}

func BenchmarkIndex(b *testing.B) {
	s := newSketch()
	for module := range 100 {
		entries := make([]entry, 1000)
		for i := range entries {
			entries[i] = entry{s.table(thunk10, 1), thunk10, fmt.Sprintf("sat_s%x_info", module<<10+i), "Int", fmt.Sprint("step", i/10), fmt.Sprintf("%d:3-40", i+1)}
		}
		writeNode(s, "9.10", entries)
	}
	for file := s.bytes(); b.Loop(); {
		oracle.LoadBytes(b, file)
	}
}
