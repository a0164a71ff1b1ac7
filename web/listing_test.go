package web

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
)

func textOf(l *listing, keep func(piece) bool) string {
	var lines []string
	for _, line := range l.Lines {
		text := ""
		for _, p := range line.Pieces {
			if keep(p) {
				text += p.Text
			}
		}
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n")
}

func TestMarks(t *testing.T) {
	for _, c := range []struct {
		name, source string
		origin       symbolize.Origin
		span         [4]uint32
		want         string
	}{
		{"OCaml counts bytes", "let[@inline never] größe n = 1 + Effect.perform (Ask n)", "ocaml", [4]uint32{1, 36, 1, 57}, "Effect.perform (Ask n)"},
		{"GHC counts characters", "größe = f x", "ghc-ipe", [4]uint32{1, 9, 1, 11}, "f x"},
		{"GHC expands tabs", "a\t= f x", "ghc-ipe", [4]uint32{1, 11, 1, 13}, "f x"},
		{"DWARF does not", "\treturn cost(x);", "dwarf", [4]uint32{1, 9}, "cost"},
		{"an operator", "p->hits++;", "dwarf", [4]uint32{1, 8}, "++"},
		{"several lines", "f = do\n  a\n  b c", "ghc-ipe", [4]uint32{1, 5, 3, 3}, "do\na\nb"},
		{"no column", "return;", "dwarf", [4]uint32{1}, ""},
		{"past the end", "x", "dwarf", [4]uint32{1, 9}, ""},
	} {
		lines := strings.Split(c.source, "\n")
		frame := &symbolize.Frame{Origin: c.origin, Span: symbolize.Span{Line: c.span[0], Column: c.span[1], EndLine: c.span[2], EndColumn: c.span[3]}}
		if got := textOf(list("a.c", lines, 0, len(lines), frame), func(p piece) bool { return p.Marked }); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestColours(t *testing.T) {
	for _, c := range [][4]string{
		{"a.cc", "/* if\n*/ if (x) \"// no\"; // if", "comment", "/* if\n*/// if"},
		{"a.rs", `fn f<'a>(x: &'a str) { r#"a"b"#; 'c' }`, "string", `r#"a"b"#'c'`},
		{"a.hs", "x' --> y -- why", "comment", "-- why"},
		{"a.ml", "let letter = (* in *) 1 in", "keyword", "letin"},
		{"a.go", "s := `a\nb`", "string", "`a\nb`"},
	} {
		lines := strings.Split(c[1], "\n")
		if got := textOf(list(c[0], lines, 0, len(lines), nil), func(p piece) bool { return p.Class == c[2] }); got != c[3] {
			t.Errorf("%s: got %q as %s, want %q", c[0], got, c[2], c[3])
		}
	}
}

func TestColoursAndMarksKeepTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.StringOfN(rapid.RuneFrom([]rune("/*(){}-#\"'`\\r if1é\t\r\x00")), 0, 20, -1)
		lines := rapid.SliceOfN(line, 1, 6).Draw(t, "lines")
		file := rapid.SampledFrom([]string{"a.c", "a.rs", "a.go", "a.hs", "a.ml", "a.S", "a.txt"}).Draw(t, "file")
		from, n := rapid.IntRange(0, len(lines)-1).Draw(t, "from"), rapid.Uint32Range(0, 8)
		span := symbolize.Span{Line: n.Draw(t, "line"), Column: n.Draw(t, "column"), EndLine: n.Draw(t, "end line"), EndColumn: n.Draw(t, "end column")}
		got := textOf(list(file, lines, from, len(lines), &symbolize.Frame{Span: span}), func(piece) bool { return true })
		if want := strings.Join(lines[from:], "\n"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestSplitName(t *testing.T) {
	for _, want := range []stressed{
		{"net::Ring<net::Addr, 4>::", "drain", "<a::b>"},
		{"std::ostream::", "operator<<", ""},
		{"<T as core::Fn() -> u8>::", "call", ""},
		{"main.(*Cart).", "Total", ""},
		{"", "<$>", ""},
		{"", ">>=", ""},
	} {
		if diff := cmp.Diff(want, splitName(want.Before+want.Main+want.After)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}
