package bulk

import (
	"math/bits"
)

// A Finder searches sorted keys. It is fast because a key's high bits lead straight to the few that are near it.
type Finder struct {
	Keys   []uint64
	lowest uint64
	window int // the least that is searched, since a loop that always takes as many turns is predicted
	shift  uint
	before []uint32 // how many keys come before each bucket, and before the end
}

// NewFinder makes buckets so small that a search seldom has more than a window of keys, if they are spread evenly.
func NewFinder(keys []uint64, window int) Finder {
	f := Finder{Keys: keys, window: window}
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

// Floor is the index of the last key that is not above this one, or -1.
func (f *Finder) Floor(key uint64) int {
	if !f.Reaches(key) {
		return -1
	}
	first := f.Near(key)
	end := max(int(f.before[f.bucket(key)+1]), min(first+f.window, len(f.Keys)))
	return first + Floor(f.Keys[first:end], key)
}

// Reaches reports whether some key is not above this one.
func (f *Finder) Reaches(key uint64) bool { return len(f.Keys) > 0 && f.lowest <= key }

func (f *Finder) bucket(key uint64) uint64 {
	return min((key-f.lowest)>>(f.shift&63), uint64(len(f.before)-2))
}

// Near is where the search for a key begins.
func (f *Finder) Near(key uint64) int { return max(int(f.before[f.bucket(key)])-1, 0) }
