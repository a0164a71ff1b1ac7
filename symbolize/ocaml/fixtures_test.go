package ocaml_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

func TestEveryReleaseAgreesWithItsRuntime(t *testing.T) {
	type site struct {
		Address  symbolize.Address
		IsReturn bool `json:"return_address"`
		Frames   []symbolize.Frame
	}
	for _, name := range []string{"4.10-stripped", "4.13-aarch64", "5.3-bare", "5.4", "4.13-bytecode", "5.4-bytecode"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ix := loadFixture(t, name)
			for _, want := range decodeLines[site](t, testkit.ReadFixture(t, "testdata/"+name+".sites.jsonl.xz")) {
				if got := locate(t, ix, want.Address, want.IsReturn); !sameCalls(want.Frames, got.Frames) {
					t.Fatalf("%s is %+v, want %+v", want.Address, got, want.Frames)
				}
				if !want.IsReturn || strings.HasSuffix(name, "bytecode") {
					continue
				}
				if got := locate(t, ix, want.Address-1, false); !sameCalls(want.Frames, got.Frames) {
					t.Fatalf("the byte before %s is %+v, want %+v", want.Address, got, want.Frames)
				}
			}
		})
	}
}

func TestFramePointers(t *testing.T) {
	for name, want := range map[string]bool{"4.10-stripped": false, "4.13-aarch64": false, "5.3-bare": true, "5.4": false} {
		summary := loadFixture(t, name).Summary()
		if summary.FramePointers == nil || *summary.FramePointers != want {
			t.Errorf("%s: frame pointers are %v, want %v", name, summary.FramePointers, want)
		}
		mode := map[bool]string{true: "--call-graph fp", false: "--call-graph dwarf"}[want]
		if !strings.Contains(strings.Join(summary.Hints, "\n"), mode) {
			t.Errorf("%s: no hint in %q names %s", name, summary.Hints, mode)
		}
	}
	if keeps := loadFixture(t, "5.4-bytecode").Summary().FramePointers; keeps != nil {
		t.Errorf("bytecode says %v of frame pointers", *keeps)
	}
}

// The names and lines are those in testdata/shop.
func TestFunctionsAreListedOnceAtTheirDefinitions(t *testing.T) {
	catalog := must(loadFixture(t, "5.4").Catalog(t.Context()))(t)
	for name, line := range map[string]uint32{
		"Money.(+$)": 23, "Money.zero'": 30, "Money.cents": 25, "Jobs.größe": 4, "Catalog.Make.Report.lines": 22,
		"Shop.Cart.total.loop": 16, "Shop.coupon": 5000,
	} {
		var lines []uint32
		for _, s := range catalog.Symbols {
			if s.Name == name {
				lines = append(lines, s.Span.Line)
			}
		}
		if !slices.Equal(lines, []uint32{line}) {
			t.Errorf("%s is listed at lines %v, want %d", name, lines, line)
		}
	}
}

func TestBytecodeTypesAreTheCompilers(t *testing.T) {
	type answer struct {
		Address     symbolize.Address
		ResultType  string `json:"result_type"`
		Value, File string
		Line        uint32
		Type        string
	}
	for _, name := range []string{"4.13-bytecode", "5.4-bytecode"} {
		ix := loadFixture(t, name)
		functions := must(ix.Catalog(t.Context()))(t).Symbols
		calls, typed := 0, 0
		for _, want := range decodeLines[answer](t, testkit.ReadFixture(t, "testdata/"+name+".types.jsonl.xz")) {
			if want.Value == "" {
				if calls++; locate(t, ix, want.Address, true).Frames[0].Type != want.ResultType {
					t.Errorf("%s: the call at %s gives %+v, want %s", name, want.Address, locate(t, ix, want.Address, true), want.ResultType)
				}
				continue
			}
			for _, f := range functions {
				isNamed := strings.HasSuffix(f.Name, "."+want.Value) || strings.HasSuffix(f.Name, ".("+want.Value+")")
				if !isNamed || f.Span.File != want.File || f.Span.Line-want.Line > 1 || !strings.Contains(want.Type, "->") {
					continue
				}
				if typed++; f.Type != want.Type {
					t.Errorf("%s: %s has the type %q, want %q", name, f.Name, f.Type, want.Type)
				}
			}
		}
		if calls < 50 || typed < 25 {
			t.Errorf("%s: only %d calls and %d functions were checked", name, calls, typed)
		}
	}
}

func TestALaterReleasesTypesAreLeftOut(t *testing.T) {
	data := testkit.ReadFixture(t, "testdata/5.4-bytecode.xz")
	copy(data[len(data)-3:], "037")
	ix := must(formats.LoadBytes(data))(t)
	functions := must(ix.Catalog(t.Context()))(t).Symbols
	for _, f := range functions {
		if f.Type != "" {
			t.Fatalf("%s has the type %s", f.Name, f.Type)
		}
	}
	if len(functions) == 0 || len(ix.Summary().Hints) == 0 {
		t.Errorf("there are %d functions, and the hints %q", len(functions), ix.Summary().Hints)
	}
}

func TestBadBytecodeIsNamed(t *testing.T) {
	whole := testkit.ReadFixture(t, "testdata/5.4-bytecode.xz")
	for want, data := range map[string][]byte{
		"cut off before its list of sections": whole[:len(whole)/2],
		"OCaml bytecode is cut off":           whole[len(whole)/2:],
		"OCaml object file":                   []byte("Caml1999O036\x00\x00\x00\x10"),
		"a marshalled value begins":           bytes.ReplaceAll(whole, []byte("\x84\x95\xa6\xbe"), []byte("\x84\x95\xa6\xbd")),
	} {
		if _, err := formats.LoadBytes(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one that says %q", err, want)
		}
	}
}

func indexesOrIsRefused(t interface{ Fatalf(string, ...any) }, data []byte) {
	_, err := formats.LoadBytes(data)
	if err != nil && !errors.Is(err, symbolize.ErrDamaged) && !errors.Is(err, symbolize.ErrUnsupported) && !errors.Is(err, symbolize.ErrTooLarge) {
		t.Fatalf("the error has no category: %v", err)
	}
}

func TestDamagedTablesNeverPanic(t *testing.T) {
	whole := testkit.ReadFixture(t, "testdata/5.3-bare.xz")
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Clone(whole)
		for _, at := range rapid.SliceOfN(rapid.IntRange(1, len(data)/4), 1, 40).Draw(t, "distances from the end") {
			data[len(data)-at] = rapid.Byte().Draw(t, "byte")
		}
		indexesOrIsRefused(t, data)
	})
}

// FuzzNative overwrites a part of a real program, as no small input gets as far as the frame tables.
func FuzzNative(f *testing.F) {
	whole := testkit.ReadFixture(f, "testdata/5.3-bare.xz")
	f.Add(uint32(100_000), []byte{0xff, 0xff, 0, 0})
	f.Fuzz(func(t *testing.T, back uint32, patch []byte) {
		data := slices.Clone(whole)
		copy(data[len(data)-int(back)%(len(data)/4):], patch)
		indexesOrIsRefused(t, data)
	})
}
