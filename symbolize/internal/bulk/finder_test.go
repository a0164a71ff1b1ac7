package bulk_test

import (
	"slices"
	"sort"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

func TestFinderAgreesWithBinarySearch(t *testing.T) {
	numbers := rapid.OneOf(rapid.Uint64Max(300), rapid.Uint64())
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(numbers, 0, 100).Draw(t, "keys")
		slices.Sort(keys)
		f := bulk.NewFinder(keys, rapid.IntRange(2, 8).Draw(t, "window"))
		for _, key := range append(rapid.SliceOf(numbers).Draw(t, "sought"), keys...) {
			if got, want := f.Floor(key), sort.Search(len(keys), func(i int) bool { return keys[i] > key })-1; got != want {
				t.Fatalf("%d is at %d, want %d", key, got, want)
			}
		}
	})
}
