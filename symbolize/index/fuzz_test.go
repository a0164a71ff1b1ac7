package index

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
)

type memorySource [][]byte

func (m memorySource) Blocks(_ context.Context, numbers []uint32) (blocks [][]byte, _ error) {
	for _, n := range numbers {
		blocks = append(blocks, m[n])
	}
	return blocks, nil
}

// FuzzBlock puts any bytes behind a valid checksum, as an indexer that a file had subverted could.
func FuzzBlock(f *testing.F) {
	b := NewBuilder()
	e := b.NewEntries(RankDebug)
	inner := Site{e.Define(Def{Symbol: "_Z1fv", Mangled: true, Aliases: []string{"g"}}), Span{e.File("a.h"), 3, 1, 4, 2}}
	outer := Site{e.Define(Def{Name: "main", At: Span{File: e.File("a.c"), Line: 9}}), Span{File: e.File("a.c"), Line: 12}}
	e.AddRange(symbolize.Range{Start: 2, End: 6}, inner, outer)
	e.AddKey(KeyAny, 7, outer)
	b.Add(e)
	if err := b.Finish(io.Discard); err != nil {
		f.Fatal(err)
	}
	directory, sound, err := b.collect()
	if err != nil {
		f.Fatal(err)
	}
	for i, block := range sound {
		f.Add(uint8(i), inflate(block))
	}
	f.Fuzz(func(t *testing.T, n uint8, raw []byte) {
		source := memorySource(slices.Clone(sound))
		source[int(n)%len(source)] = zstdEncoder().EncodeAll(raw, nil)
		ix, err := Open(directory, source, NewCache(1<<20))
		if err != nil {
			t.Fatal(err)
		}
		for address := range symbolize.Address(9) {
			if _, err := ix.Locate(t.Context(), Query{Address: address}); err != nil && !errors.Is(err, symbolize.ErrDamaged) {
				t.Fatal(err)
			}
		}
		if _, err := ix.Search(t.Context(), SearchQuery{Text: "a", Limit: 9}); err != nil && !errors.Is(err, symbolize.ErrDamaged) {
			t.Fatal(err)
		}
	})
}
