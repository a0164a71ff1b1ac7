package bulk

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSortIsAStableSort(t *testing.T) {
	type item struct{ key, position uint64 }
	rapid.Check(t, func(t *rapid.T) {
		var got []item
		for i, key := range rapid.SliceOf(rapid.OneOf(rapid.Uint64Max(5), rapid.Uint64())).Draw(t, "keys") {
			got = append(got, item{key, uint64(i)})
		}
		want, tie := slices.Clone(got), func(a, b item) int { return cmp.Compare(a.position%3, b.position%3) }
		slices.SortStableFunc(want, func(a, b item) int { return cmp.Or(cmp.Compare(a.key, b.key), tie(a, b)) })
		if Sort(got, func(i *item) uint64 { return i.key }, tie); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestArenaKeepsWhatOutgrowsItsRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var arena Arena
		defer arena.Reset()
		var kept [][]byte
		var want []string
		for i, size := range rapid.SliceOf(rapid.IntRange(0, 2*chunkSize)).Draw(t, "sizes") {
			want = append(want, strings.Repeat(string(rune('a'+i%26)), size))
			kept = append(kept, arena.Keep(append(arena.Room(size/2), want[i]...)))
		}
		for i := range kept {
			if string(kept[i]) != want[i] {
				t.Fatalf("string %d was overwritten", i)
			}
		}
	})
}
