package index_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

type fataler interface{ Fatal(...any) }

func must[T any](value T, err error) func(fataler) T {
	return func(t fataler) T {
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func finish(t fataler, b *index.Builder) []byte {
	var out bytes.Buffer
	if err := b.Finish(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func load(t fataler, b *index.Builder) *index.Index {
	data := finish(t, b)
	return must(index.Load(bytes.NewReader(data), int64(len(data))))(t)
}

// A claim is an entry as a slow and obvious model keeps it.
type claim struct {
	symbolize.Range
	rank   index.Rank
	key    *index.Key
	frames []symbolize.Frame
}

var spans = rapid.Custom(func(t *rapid.T) symbolize.Span {
	s := symbolize.Span{File: rapid.SampledFrom([]string{"a.c", "b.h"}).Draw(t, "file"), Line: rapid.Uint32Max(1<<31).Draw(t, "line"), Column: rapid.Uint32().Draw(t, "column")}
	if s.Line == 0 {
		return symbolize.Span{}
	}
	if rapid.Bool().Draw(t, "has end") {
		s.EndLine, s.EndColumn = s.Line+rapid.Uint32Max(3).Draw(t, "lines"), rapid.Uint32().Draw(t, "end column")
	}
	return s
})

func drawClaim(t *rapid.T, b *index.Builder, base symbolize.Address) claim {
	start := base + symbolize.Address(rapid.IntRange(1, 40).Draw(t, "start"))
	c := claim{Range: symbolize.Range{Start: start, End: start + symbolize.Address(rapid.IntRange(1, 20).Draw(t, "size"))}}
	c.rank = index.Rank(rapid.IntRange(0, int(index.RankSymbols)).Draw(t, "rank"))
	entries := b.NewEntries(c.rank)
	var chain []index.Site
	for depth := rapid.IntRange(1, 3).Draw(t, "depth"); depth > 0; depth-- {
		f := symbolize.Frame{Name: rapid.StringMatching(`[fg]`).Draw(t, "name"), Type: rapid.StringMatching(`x?`).Draw(t, "type"), Span: spans.Draw(t, "span"), Inlined: depth > 1}
		def := entries.Define(index.Def{Name: f.Name, Type: f.Type, At: entries.Span(spans.Draw(t, "definition"))})
		c.frames, chain = append(c.frames, f), append(chain, index.Site{Def: def, Span: entries.Span(f.Span)})
	}
	if rapid.IntRange(0, 3).Draw(t, "keyed") == 0 {
		c.key, c.End = new(index.Key(rapid.IntRange(0, int(index.KeyAny)).Draw(t, "key"))), start+1
		entries.AddKey(*c.key, start, chain...)
	} else {
		entries.AddRange(c.Range, chain...)
	}
	b.Add(entries)
	return c
}

func expect(claims []claim, q index.Query) []symbolize.Frame {
	best := func(matches func(claim) bool) (winner *claim) {
		for _, c := range claims {
			if matches(c) && (winner == nil || c.rank < winner.rank ||
				c.rank == winner.rank && (c.Start > winner.Start || c.Start == winner.Start && c.End < winner.End)) {
				winner = &c
			}
		}
		return winner
	}
	own, inside := index.KeyExact, q.Address
	if q.Return {
		own, inside = index.KeyReturn, q.Address-1
	}
	for _, matches := range []func(claim) bool{
		func(c claim) bool { return c.key != nil && *c.key == own && c.Start == q.Address },
		func(c claim) bool { return c.key != nil && *c.key == index.KeyAny && c.Start == q.Address },
		func(c claim) bool { return c.key == nil && c.Contains(inside) },
	} {
		if winner := best(matches); winner != nil {
			return winner.frames
		}
	}
	return nil
}

func TestOverlappingEntriesResolveAsTheModelDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, base := index.NewBuilder(), rapid.SampledFrom([]symbolize.Address{0, 0xffffffff81000000}).Draw(t, "base")
		var claims []claim
		for range rapid.IntRange(0, 12).Draw(t, "claims") {
			claims = append(claims, drawClaim(t, b, base))
		}
		ix := load(t, b)
		for i := range 128 {
			q := index.Query{Address: base + symbolize.Address(i/2), Return: i%2 == 1}
			got := must(ix.Locate(context.Background(), q))(t)
			if diff := cmp.Diff(expect(claims, q), got.Frames, cmpopts.EquateEmpty()); diff != "" || (got.Status == symbolize.StatusOK) != (len(got.Frames) > 0) {
				t.Fatalf("%+v is %s (-want +got):\n%s", q, got.Status, diff)
			}
			results := must(ix.Resolve(context.Background(), []index.Query{q}))(t)
			if fast, want := results.AppendJSON(nil, 0, q.Address), must(json.Marshal(got))(t); !bytes.Equal(fast, want) {
				t.Fatalf("%+v is rendered as\n%s, want\n%s", q, fast, want)
			}
		}
	})
}

const (
	functionCount, functionSize = 3000, 64
	longSize                    = 300_000
)

// large has many blocks of each kind: functions with an inlined middle, then one with a line for every third byte.
func large() *index.Builder {
	b := index.NewBuilder()
	e := b.NewEntries(index.RankDebug)
	add := func(name string, start, size symbolize.Address, step symbolize.Address) {
		f := index.Function{Range: symbolize.Range{Start: start, End: start + size}, Unit: e.File("unit.c")}
		f.Scope = e.Scope(index.NoScope, e.Define(index.Def{Name: name, Type: "int (" + name + " *)", Kind: symbolize.KindFunction}), index.Span{})
		inner := e.Scope(f.Scope, e.Define(index.Def{Name: "helper", Module: "lib"}), index.Span{File: e.File("unit.c"), Line: 7})
		f.Inlined = []index.Inlined{{Range: symbolize.Range{Start: start + size/4, End: start + size/2}, Scope: inner}}
		for at := start; at < f.End; at += step {
			f.Lines = append(f.Lines, index.Line{Address: at, File: e.File("unit.c"), Line: uint32(at) + 1})
		}
		e.AddFunction(f)
	}
	records := b.Records("test")
	for i := range symbolize.Address(functionCount) {
		add(fmt.Sprintf("shop::function%d", i), i*functionSize, functionSize-4, 4)
		records.Add(uint64(i)*10, fmt.Appendf(nil, "value of record %d", i))
	}
	add("long", 1<<20, longSize, 3)
	b.Add(e)
	return b
}

// counting is a source that counts its round trips.
type counting struct {
	*index.File
	trips, blocks int
}

func (c *counting) Blocks(ctx context.Context, numbers []uint32) ([][]byte, error) {
	c.trips, c.blocks = c.trips+1, c.blocks+len(numbers)
	return c.File.Blocks(ctx, numbers)
}

func open(t *testing.T, data []byte, cacheSize int64) (*index.Index, *counting) {
	source := &counting{File: must(index.OpenFile(bytes.NewReader(data), int64(len(data))))(t)}
	return must(index.Open(source.Directory(), source, index.NewCache(cacheSize)))(t), source
}

func TestEveryByteOfALongFunction(t *testing.T) {
	ix, _ := open(t, finish(t, large()), 1) // the cache keeps nothing
	var queries []index.Query
	for offset := range symbolize.Address(longSize + 1) {
		queries = append(queries, index.Query{Address: 1<<20 + offset})
	}
	results := must(ix.Resolve(t.Context(), queries))(t)
	for offset := range longSize {
		frames, depth := results.At(offset).Frames, 1
		if offset >= longSize/4 && offset < longSize/2 {
			depth = 2
		}
		if len(frames) != depth || frames[0].Span.Line != uint32(1<<20+offset/3*3+1) || frames[depth-1].Module != "unit.c" {
			t.Fatalf("offset %d: got %+v", offset, frames)
		}
	}
	if past := results.At(longSize); len(past.Frames) > 0 {
		t.Errorf("the byte after it gives %+v", past)
	}
}

func TestALookupFetchesLittleAndOnce(t *testing.T) {
	ix, source := open(t, finish(t, large()), 1<<30)
	for range 2 {
		results := must(ix.Resolve(t.Context(), []index.Query{{Address: 20}, {Address: 2999 * functionSize}}))(t)
		if name := results.At(1).Frames[0].Name; name != "shop::function2999" {
			t.Errorf("got %s", name)
		}
	}
	if source.trips != 2 || source.blocks > 5 || source.Len() < 50 {
		t.Errorf("fetched %d of %d blocks in %d round trips", source.blocks, source.Len(), source.trips)
	}
}

func TestTheCacheCountsWhatAnswersLeaveInIt(t *testing.T) {
	data, cache := finish(t, large()), index.NewCache(1<<30)
	file := must(index.OpenFile(bytes.NewReader(data), int64(len(data))))(t)
	queries := make([]index.Query, functionCount)
	for i := range queries {
		queries[i].Address = symbolize.Address(i * functionSize)
	}
	results := must(must(index.Open(file.Directory(), file, cache))(t).Resolve(t.Context(), queries))(t)
	var answers []byte
	testkit.Eventually(t, "the blocks are counted", func() bool { return cache.Stats().Bytes > 0 })
	before := cache.Stats().Bytes
	for i, q := range queries {
		answers = results.AppendJSON(answers, i, q.Address)
	}
	testkit.Eventually(t, "the answers are counted", func() bool { return cache.Stats().Bytes > before+uint64(len(answers)) })
}

func TestRecords(t *testing.T) {
	table := load(t, large()).Table("test")
	record, found, err := table.Floor(t.Context(), 12345)
	if err != nil || !found || record.Key != 12340 || string(record.Value) != "value of record 1234" {
		t.Errorf("got %v, %v, %v", record, found, err)
	}
	if _, found, err := table.Get(t.Context(), 12345); found || err != nil {
		t.Errorf("a key that is absent: got %v, %v", found, err)
	}
	if all := must(table.All(t.Context()))(t); len(all) != functionCount {
		t.Errorf("got %d records", len(all))
	}
}

func TestSearch(t *testing.T) {
	ix := load(t, large())
	for _, c := range []struct {
		query index.SearchQuery
		want  []string
		total int
	}{
		{index.SearchQuery{Text: "FUNCTION299", Limit: 2}, []string{"shop::function299", "shop::function2990"}, 11},
		{index.SearchQuery{Text: "function299", Offset: 10, Limit: 5}, []string{"shop::function2999"}, 11},
		{index.SearchQuery{Text: "int long unit.c", Limit: 5}, []string{"long"}, 1},
		{index.SearchQuery{Kind: "Function", Module: "unit.c", Limit: 1}, []string{"shop::function0"}, functionCount + 1},
		{index.SearchQuery{Text: "long", Kind: "variable", Limit: 5}, nil, 0},
	} {
		result := must(ix.Search(t.Context(), c.query))(t)
		var got []string
		for _, s := range result.Symbols {
			got = append(got, s.Name)
		}
		if !slices.Equal(got, c.want) || result.Total != c.total {
			t.Errorf("%+v: got %q of %d", c.query, got, result.Total)
		}
	}
}

func TestDamageIsNeverAnAnswer(t *testing.T) {
	sound := finish(t, large())
	if ix, _ := open(t, sound, 1); ix.Verify(t.Context()) != nil || !bytes.Equal(sound, finish(t, large())) {
		t.Fatal("the same entries do not give the same, sound index")
	}
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Clone(sound)
		data[rapid.IntRange(8, len(data)-1).Draw(t, "offset")] ^= 1
		ix, err := index.Load(bytes.NewReader(data), int64(len(data)))
		if err == nil {
			err = ix.Verify(context.Background())
		}
		if !errors.Is(err, symbolize.ErrDamaged) && !errors.Is(err, index.ErrVersion) {
			t.Fatalf("got %v", err)
		}
	})
}

func BenchmarkResolve(b *testing.B) {
	ix := load(b, large())
	queries := make([]index.Query, 30)
	for i := 0; b.Loop(); i++ {
		for j := range queries {
			queries[j].Address = symbolize.Address((i*30 + j) * 7919 % (functionCount * functionSize))
		}
		results := must(ix.Resolve(b.Context(), queries))(b)
		for j := range queries {
			results.At(j)
		}
	}
}
