package provmap_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/provmap"
)

// framesAt gives the frame at each address, or an empty one.
func framesAt(t rapid.TB, text string, addresses ...symbolize.Address) (frames []symbolize.Frame) {
	t.Helper()
	ix, err := formats.LoadBytes([]byte(text))
	if err != nil {
		t.Fatalf("%v, in %q", err, text)
	}
	for _, address := range addresses {
		l, err := ix.Locate(context.Background(), index.Query{Address: address})
		if err != nil {
			t.Fatal(err)
		}
		frames = append(frames, append(l.Frames, symbolize.Frame{})[0])
	}
	return frames
}

const (
	jsonMap = `{"address": "0x1000", "size": 64, "name": "Cart.größe", "module": "Cart", "type": "int", "span": {"file": "cart.ss", "line": 12, "column": 3}}
{"address": "1010", "size": "0x8", "symbol": "table", "kind": "variable", "tier": 2}
{"address": 0, "text": "C:\\src\\a: b.sml:4.7-6.67: Lexer.:: "}
{"address": 1, "text": "a.sml:4.7: f[2].g"}
`
	perfMap = "1000 40 JS:*größe /app/cart.js:12:3\n0x1040\t0x20  _ZN4shop3addEv\n2 0 stub\n"
)

var probes = []symbolize.Address{0x1000, 0x103f, 0x1010, 0x1040, 0, 1, 2}

func TestJSONLines(t *testing.T) {
	outer := symbolize.Frame{Name: "Cart.größe", Module: "Cart", Type: "int", Kind: "function", Span: symbolize.Span{File: "cart.ss", Line: 12, Column: 3}, Origin: provmap.OriginJSON}
	want := []symbolize.Frame{
		outer, outer, {Name: "table", Symbol: "table", Kind: "variable", Origin: provmap.OriginJSON}, {},
		{
			Name: "Lexer.::", Symbol: `C:\src\a: b.sml:4.7-6.67: Lexer.:: `, Module: "Lexer", Kind: "function", Origin: provmap.OriginSMLNJ,
			Span: symbolize.Span{File: `C:\src\a: b.sml`, Line: 4, Column: 7, EndLine: 6, EndColumn: 66},
		},
		{Name: "f[2].g", Symbol: "a.sml:4.7: f[2].g", Module: "a.sml", Kind: "function", Origin: provmap.OriginSMLNJ, Span: symbolize.Span{File: "a.sml", Line: 4, Column: 7}},
		{},
	}
	if diff := cmp.Diff(want, framesAt(t, jsonMap, probes...)); diff != "" {
		t.Error(diff)
	}
}

func namesOf(frames []symbolize.Frame) (names []string) {
	for _, f := range frames {
		names = append(names, f.Name)
	}
	return names
}

func TestPerfMap(t *testing.T) {
	const script = "JS:*größe /app/cart.js:12:3"
	if diff := cmp.Diff([]string{script, script, script, "shop::add", "", "", "stub"}, namesOf(framesAt(t, perfMap, probes...))); diff != "" {
		t.Error(diff)
	}
}

func TestTheMapsInTheDocs(t *testing.T) {
	const page = "../../docs/provenance-maps.md"
	for language, address := range map[string]symbolize.Address{"jsonl": 0x1020, "text": 0x7f3a20} {
		if name := framesAt(t, testkit.CodeBlocks(t, page, language)[0], address)[0].Name; !strings.Contains(name, "total") {
			t.Errorf("%s is in %q", address, name)
		}
	}
}

func TestAMapMeansTheSameHoweverItWasSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(jsonMap, "\n", "\r\n"))
	variants := map[string][]string{jsonMap: {
		utf16,
		strings.ReplaceAll(jsonMap, `"address"`, `"Address"`),
		strings.ReplaceAll(jsonMap, `, "`, ",\n  \""),
		"[\n" + strings.ReplaceAll(strings.TrimSpace(jsonMap), "\n", ",\n") + "\n]\n",
	}}
	for _, clean := range []string{jsonMap, perfMap} {
		want := framesAt(t, clean, probes...)
		for _, text := range append(variants[clean],
			"\ufeff"+clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll("\n"+clean, "\n", " \n\n  "),
			strings.TrimSpace(clean), "# written at exit\n"+clean+"// end", clean+clean,
		) {
			if diff := cmp.Diff(want, framesAt(t, text, probes...)); diff != "" {
				t.Errorf("%q:\n%s", text, diff)
			}
		}
	}
}

func TestABadLineIsNamed(t *testing.T) {
	const good = `{"address": 1, "name": "a"}` + "\n\n"
	for _, c := range [][2]string{
		{good + `{"address": "zz", "name": "b"}`, `line 3 of the provenance map: "zz" is not an address`},
		{good + `{"name": "b"}`, `line 3 of the provenance map: it has no "address"`},
		{good + `{"address": 2}`, `line 3 of the provenance map: it has no "name"`},
		{good + `{"address": 2, "name": "b"`, "line 3 of the provenance map: it is cut off"},
		{good + `{"address": 2, "name": "b"` + "\n" + good, "line 3 of the provenance map: it is not a JSON object"},
		{good + "}", `line 3 of the provenance map: "}" is not an entry`},
		{good + "7", "line 3 of the provenance map: it is a JSON number, not an object"},
		{good + `{"address": 1, "name": "b"}`, "line 3 of the provenance map: line 1 says something else"},
		{good + `{"address": 2, "size": "16", "name": "b"}`, `"16" is not a size`},
		{good + `{"address": "ffffffffffffffff", "size": 2, "name": "b"}`, "past the last address"},
		{good + `{"address": 2, "name": "b", "line": 3}`, `go inside "span"`},
		{good + `{"address": 2, "span": {"file": "f", "line": "3"}}`, "its span.line cannot be a JSON string"},
		{good + `{"address": 2, "span": {"line": 3}}`, `its span has no "file"`},
		{good + `{"address": 2, "span": {"file": "f", "line": 3, "end_line": 2}}`, "ends before it starts"},
		{good + `{"address": 2, "text": "f"}`, "is not of the form FILE:LINE"},
		{good + `{"address": 2, "text": "f:1.1: g", "name": "h"}`, "give one or the other"},
		{"starting up\n" + good + good, "line 1 of the provenance map"},
		{"[" + good + ",\n{}]", `line 4 of the provenance map: it has no "address"`},
		{"[" + good, "the array is cut off"},
		{perfMap + "1060 20\n", `line 4 of the perf map: "1060 20" is not a start and a size`},
		{"START SIZE NAME\n" + perfMap, "line 1 of the perf map"},
		{"10 1 a.sml:1.1-1.2: f\n", "looks like SML/NJ's registry"},
		{`{"name": "package"}`, "this is JSON, but no provenance map"},
	} {
		if _, err := formats.LoadBytes([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%q: the error is %v, want one that says %q", c[0], err, c[1])
		}
	}
}

func TestOtherTextIsNoMap(t *testing.T) {
	for _, text := range []string{
		"add a note\nface a fact\n", "#!/bin/sh\necho 1 2\n", "# Title\n\n1 2 3 go\nsome\nmore\nprose\n", "[section]\nkey = 1\n",
		"0000000000001139 T main\n0000000000004010 B count\n0000000000001000 T _init\n", "55d0c0a00000-55d0c0a01000 r--p 00000000 08:01 1 /app\n",
	} {
		if files, err := provmap.Open(object.Input{Data: []byte(text)}); len(files) > 0 || err != nil {
			t.Errorf("%q gave %d files and %v", text, len(files), err)
		}
	}
}

func TestLaterLinesOfAPerfMapWin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		want, addresses := make([]string, 64), make([]symbolize.Address, 64)
		for n := range rapid.IntRange(1, 12).Draw(t, "lines") {
			start, size := rapid.IntRange(0, 40).Draw(t, "start"), rapid.IntRange(1, 20).Draw(t, "size")
			fmt.Fprintf(&text, "0%x %x f%d\n", start, size, n)
			for i := range size {
				want[start+i] = fmt.Sprint("f", n)
			}
		}
		for i := range addresses {
			addresses[i] = symbolize.Address(i)
		}
		if diff := cmp.Diff(want, namesOf(framesAt(t, text.String(), addresses...))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzMap(f *testing.F) {
	f.Add([]byte(jsonMap))
	f.Add([]byte(perfMap))
	f.Fuzz(func(t *testing.T, data []byte) {
		files, err := provmap.Open(object.Input{Data: data})
		if len(files) > 0 {
			err = files[0].Read(index.NewBuilder(), &object.Program{})
		}
		if err != nil && !errors.Is(err, symbolize.ErrDamaged) && !errors.Is(err, symbolize.ErrUnsupported) {
			t.Fatal(err)
		}
	})
}
