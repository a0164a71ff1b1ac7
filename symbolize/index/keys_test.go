package index_test

import (
	"bytes"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

func TestRunsOfKeysClaimOnlyTheirOwnAddresses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const addresses = 64
		b := index.NewBuilder()
		want := map[symbolize.Address]string{}
		for n, run := range rapid.SliceOfN(rapid.SliceOf(rapid.IntRange(0, addresses-1)), 1, 4).Draw(t, "runs") {
			entries, name := b.NewEntries(index.RankLanguage), fmt.Sprint("run ", n)
			scope := entries.Scope(index.NoScope, entries.Define(index.Def{Name: name}), index.Span{})
			var keys []index.KeyEntry
			for _, at := range run {
				address := symbolize.Address(at)
				keys = append(keys, index.KeyEntry{Address: address, Scope: scope})
				if want[address] == "" {
					want[address] = name
				}
			}
			entries.AddKeys(index.KeyAny, keys)
			b.Add(entries)
		}
		var out bytes.Buffer
		if err := b.Finish(&out); err != nil {
			t.Fatal(err)
		}
		ix, err := index.Load(bytes.NewReader(out.Bytes()), int64(out.Len()))
		if err != nil {
			t.Fatal(err)
		}
		for address := range symbolize.Address(addresses + 1) {
			l, err := ix.Locate(t.Context(), index.Query{Address: address})
			if err != nil {
				t.Fatal(err)
			}
			got := ""
			if len(l.Frames) > 0 {
				got = l.Frames[0].Name
			}
			if got != want[address] {
				t.Fatalf("%s is in %q, want %q", address, got, want[address])
			}
		}
	})
}
