package symbolize_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
)

// text is mostly plain, as names are, with now and then any byte.
var text = rapid.Custom(func(t *rapid.T) string {
	s := []byte(rapid.StringMatching(`[a-z:<> ]{0,40}`).Draw(t, "plain"))
	for range rapid.IntRange(0, 2).Draw(t, "odd") {
		s = slices.Insert(s, rapid.IntRange(0, len(s)).Draw(t, "at"), rapid.Byte().Draw(t, "byte"))
	}
	return string(s)
})

var frames = rapid.Custom(func(t *rapid.T) (f symbolize.Frame) {
	for _, field := range []*string{&f.Name, &f.Symbol, &f.Module, &f.Package, &f.Type, &f.Kind, &f.Span.File, (*string)(&f.Origin)} {
		*field = text.Draw(t, "field")
	}
	for _, field := range []*uint32{&f.Span.Line, &f.Span.Column, &f.Span.EndLine, &f.Span.EndColumn} {
		*field = rapid.Uint32().Draw(t, "number")
	}
	f.Inlined, f.Aliases = rapid.Bool().Draw(t, "inlined"), rapid.SliceOfN(text, 0, 2).Draw(t, "aliases")
	if rapid.Bool().Draw(t, "source") {
		f.Source = &symbolize.Excerpt{FirstLine: 3, Lines: rapid.SliceOfN(text, 1, 2).Draw(t, "lines")}
	}
	return f
})

func drawLocation(t *rapid.T) symbolize.Location {
	return symbolize.Location{
		Address: symbolize.Address(rapid.Uint64().Draw(t, "address")), Status: symbolize.StatusOK,
		Frames: rapid.SliceOfN(frames, 0, 3).Draw(t, "frames"), Inexact: rapid.Bool().Draw(t, "inexact"), Hint: text.Draw(t, "hint"),
	}
}

func TestJSONIsThatOfTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		location := drawLocation(t)
		standard, err := json.Marshal(&location)
		var got, want any
		if err := errors.Join(err, json.Unmarshal(location.AppendJSON(nil), &got), json.Unmarshal(standard, &want)); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s\nwant %s", location.AppendJSON(nil), standard)
		}
	})
}

func TestPreparedJSONIsThatOfTheFrame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, place := frames.Draw(t, "definition"), frames.Draw(t, "place")
		prepared, span, inOwnFile := f.PrepareJSON(), place.Span, rapid.Bool().Draw(t, "in own file")
		if inOwnFile {
			span.File, place.Span.File = "", f.Span.File
		}
		f.Module, f.Span, f.Inlined, f.Source = cmp.Or(f.Module, place.Module), place.Span, place.Inlined, nil
		if got, want := prepared.Append(nil, place.Module, &span, inOwnFile, f.Inlined), f.AppendJSON(nil); !bytes.Equal(got, want) {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	})
}

func TestTextHoldsNoControlCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		location := drawLocation(t)
		if out := string(location.AppendText(nil)); strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Fatalf("got %q", out)
		}
	})
}

func TestAddressList(t *testing.T) {
	var got symbolize.AddressList
	if err := json.Unmarshal([]byte(`[ "0x1F", "1f" ,"0XfF", 10, 18446744073709551615]`), &got); err != nil {
		t.Fatal(err)
	}
	if want := (symbolize.AddressList{31, 31, 255, 10, 1<<64 - 1}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, bad := range []string{`"zz"`, `""`, `"0x"`, `-1`, `1.5`, `1e3`, `null`, `"0x10000000000000000"`, `"1_0"`, `"-1"`, `[1]`, `"1,2"`} {
		if err := json.Unmarshal([]byte(`["1", `+bad+`]`), &got); !errors.Is(err, symbolize.ErrInvalid) || !strings.Contains(err.Error(), "item 2") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestAListReadsAsItsItemsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.StringMatching(`(0x)?[0-9a-gA-F]{0,18}`), 1, 4).Draw(t, "items")
		var want, got symbolize.AddressList
		valid := true
		for _, item := range items {
			n, err := strconv.ParseUint(strings.TrimPrefix(item, "0x"), 16, 64)
			want, valid = append(want, symbolize.Address(n)), valid && err == nil
			if text := symbolize.Address(n).String(); text != fmt.Sprintf("%#x", n) {
				t.Fatalf("%#x is written as %s", n, text)
			}
		}
		err := got.UnmarshalJSON([]byte(`["` + strings.Join(items, `", "`) + `"]`))
		if (err == nil) != valid || valid && !slices.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestParseBuildID(t *testing.T) {
	for input, want := range map[string]symbolize.BuildID{
		"DEADbeef": "deadbeef", "0011-2233-4455": "001122334455", "abcdef": "", "abcdef012": "", "nonsense": "", strings.Repeat("ab", 65): "",
	} {
		if got, err := symbolize.ParseBuildID(input); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v", input, got, err)
		}
	}
}

func TestSpanString(t *testing.T) {
	for want, span := range map[string]symbolize.Span{
		"a.hs:3": {Line: 3}, "a.hs:3:5": {Line: 3, Column: 5, EndLine: 3, EndColumn: 5},
		"a.hs:3:5-9": {Line: 3, Column: 5, EndLine: 3, EndColumn: 9}, "a.hs:(3,5)-(4,1)": {Line: 3, Column: 5, EndLine: 4, EndColumn: 1},
	} {
		if span.File = "a.hs"; span.String() != want {
			t.Errorf("got %s, want %s", span, want)
		}
	}
}

func BenchmarkAppendJSON(b *testing.B) {
	frame := symbolize.Frame{
		Name: "std::vector<int, std::allocator<int> >::push_back", Symbol: "_ZNSt6vectorIiSaIiEE9push_backERKi", Module: "std",
		Type: "void (std::vector<int, std::allocator<int> > * const, const value_type &)", Kind: symbolize.KindFunction,
		Span: symbolize.Span{File: "/usr/include/c++/12/bits/stl_vector.h", Line: 1287, Column: 21}, Origin: "dwarf",
	}
	location := symbolize.Location{Address: 0x417da8, Status: symbolize.StatusOK, Frames: []symbolize.Frame{frame, frame}}
	var out []byte
	for b.Loop() {
		out = location.AppendJSON(out[:0])
	}
	b.SetBytes(int64(len(out)))
}
