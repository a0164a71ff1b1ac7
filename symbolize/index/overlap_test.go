package index_test

import (
	"context"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// longFunction has a line for every other byte, which is its address plus one, and an inlined middle.
func longFunction(size symbolize.Address) *index.Builder {
	b := index.NewBuilder()
	e := b.NewEntries(index.RankDebug)
	file := e.File("long.c")
	f := index.Function{Range: symbolize.Range{End: size}}
	f.Scope = e.Scope(index.NoScope, e.Define(index.Def{Name: "long", At: index.Span{File: file, Line: 9}}), index.Span{})
	inner := e.Scope(f.Scope, e.Define(index.Def{Name: "inner", At: index.Span{File: e.File("inner.h"), Line: 3}}), index.Span{File: file, Line: 7})
	f.Inlined = []index.Inlined{{Range: symbolize.Range{Start: size / 4, End: size / 2}, Scope: inner}}
	for at := symbolize.Address(0); at < size; at += 2 {
		f.Lines = append(f.Lines, index.Line{Address: at, File: file, Line: uint32(at) + 1})
	}
	e.AddFunction(f)
	b.Add(e)
	return b
}

func TestALongFunctionAnswersAroundWhatOverlapsIt(t *testing.T) {
	const size = 20_000
	rapid.Check(t, func(t *rapid.T) {
		b, covered := longFunction(size), make([]bool, size)
		e := b.NewEntries(index.RankLanguage)
		for range rapid.IntRange(0, 6).Draw(t, "overlaps") {
			start := rapid.IntRange(0, size-1).Draw(t, "start")
			end := min(start+rapid.IntRange(1, 9000).Draw(t, "size"), size)
			e.AddRange(symbolize.Range{Start: symbolize.Address(start), End: symbolize.Address(end)}, index.Site{Def: e.Define(index.Def{Name: "over"})})
			for i := start; i < end; i++ {
				covered[i] = true
			}
		}
		b.Add(e)
		queries := make([]index.Query, size)
		for i := range queries {
			queries[i].Address = symbolize.Address(i)
		}
		results := must(load(t, b).Resolve(context.Background(), queries))(t)
		for i := range size {
			name, span, depth := "long", symbolize.Span{File: "long.c", Line: uint32(i&^1) + 1}, 1
			if covered[i] {
				name, span = "over", symbolize.Span{}
			} else if i >= size/4 && i < size/2 {
				name, depth = "inner", 2
			}
			if got := results.At(i).Frames; len(got) != depth || got[0].Name != name || got[0].Span != span || depth == 2 && got[1].Span.Line != 7 {
				t.Fatalf("at %d: got %+v", i, got)
			}
		}
	})
}

func TestCoverageReadsBackWhatWasAdded(t *testing.T) {
	const size = 20_000
	c, want := longFunction(size).Coverage(), symbolize.Address(102)
	for address, span := range c.Spans(symbolize.Range{Start: want - 1, End: 2 * size}) {
		if address != want || span != (symbolize.Span{File: "long.c", Line: uint32(want) + 1}) {
			t.Fatalf("got %v at %v, want a row at %v", span, address, want)
		}
		want += 2
	}
	if name, _ := c.FunctionAt(size / 3); want != size || name != "long" || c.SpanAt(9001).Line != 9001 {
		t.Errorf("the rows end at %v, the function is %q, and a span %v", want, name, c.SpanAt(9001))
	}
}
