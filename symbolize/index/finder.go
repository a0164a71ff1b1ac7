package index

import (
	"math/bits"

	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// A finder searches sorted keys. It is fast because a key's high bits lead straight to the few that are near it.
type finder struct {
	keys   []uint64
	lowest uint64
	window int // the least that is searched, since a loop that always takes as many turns is predicted
	shift  uint
	before []uint32 // how many keys come before each bucket, and before the end
}

// newFinder makes buckets so small that a search seldom has more than a window of keys, if they are spread evenly.
func newFinder(keys []uint64, window int) finder {
	f := finder{keys: keys, window: window}
	if len(keys) == 0 {
		return f
	}
	f.lowest = keys[0]
	extent := keys[len(keys)-1] - keys[0]
	f.shift = uint(min(max(bits.Len64(extent)-bits.Len(uint(2*len(keys)/(window-1))), 0), 63))
	f.before = make([]uint32, extent>>f.shift+2)
	for _, key := range keys {
		f.before[(key-keys[0])>>f.shift+1]++
	}
	for i := 1; i < len(f.before); i++ {
		f.before[i] += f.before[i-1]
	}
	return f
}

// floor is the index of the last key that is not above this one, or -1.
func (f *finder) floor(key uint64) int {
	if len(f.keys) == 0 || key < f.lowest {
		return -1
	}
	first := f.near(key)
	end := max(int(f.before[f.bucket(key)+1]), min(first+f.window, len(f.keys)))
	return first + bulk.Floor(f.keys[first:end], key)
}

func (f *finder) bucket(key uint64) uint64 {
	return min((key-f.lowest)>>(f.shift&63), uint64(len(f.before)-2))
}

// near is where the search for a key begins.
func (f *finder) near(key uint64) int { return max(int(f.before[f.bucket(key)])-1, 0) }
