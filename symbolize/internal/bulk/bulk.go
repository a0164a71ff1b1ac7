// Package bulk grows, sorts and allocates at a scale where indexing cannot afford the general forms.
package bulk

import (
	"math/bits"
	"slices"
	"sync"
)

// Grow makes room for n more elements. Beyond some hundred elements append grows a slice by a quarter, and so
// copies four times its final size into fresh pages. Room that is never used costs no page, so Grow takes more.
func Grow[S ~[]E, E any](s S, n int) S {
	if cap(s)-len(s) >= n {
		return s
	}
	const many = 1 << 16
	return append(make(S, 0, max(2*cap(s), min(4*cap(s), many), len(s)+n, 64)), s...)
}

// Append is append with the growth of [Grow].
func Append[S ~[]E, E any](s S, e E) S {
	if len(s) == cap(s) {
		s = Grow(s, 1)
	}
	return append(s, e)
}

// Zeroed gives n zero elements, in the memory of s if they fit.
func Zeroed[S ~[]E, E any](s S, n int) S { return written(Grow(s[:0], n)[:n]) }

// written writes to fresh memory that would else be read first. The system answers a read with its shared page of
// zeros, and replacing that at the first write interrupts every other core.
func written[S ~[]E, E any](s S) S {
	clear(s)
	return s
}

// An orderRoom is memory that one sort leaves to the next, which spares it the page faults.
type orderRoom struct {
	keys  []uint64
	spare []uint32
}

var orderRooms = sync.Pool{New: func() any { return new(orderRoom) }}

// Order gives the positions of n keys in sorted order. Equal keys keep their order.
// It is a radix sort of only the bits that differ, which for addresses is two or three passes.
func Order(n int, key func(i int) uint64) []uint32 {
	const digitBits, digitMask = 11, 1<<11 - 1
	room := orderRooms.Get().(*orderRoom)
	defer orderRooms.Put(room)
	room.keys = slices.Grow(room.keys[:0], n)[:n]
	keys, order := room.keys, make([]uint32, n)
	var differing uint64
	sorted := true
	for i := range keys {
		keys[i], order[i] = key(i), uint32(i)
		differing |= keys[i] ^ keys[0]
		sorted = sorted && keys[i] >= keys[max(i-1, 0)]
	}
	if sorted {
		return order
	}
	spare := slices.Grow(room.spare[:0], n)[:n]
	for shift := 0; shift < bits.Len64(differing); shift += digitBits {
		var next [digitMask + 1]uint32
		for _, k := range keys {
			next[k>>shift&digitMask]++
		}
		start := uint32(0)
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, i := range order {
			place := &next[keys[i]>>shift&digitMask]
			spare[*place] = i
			*place++
		}
		order, spare = spare, order
	}
	room.spare = spare
	return order
}

// Sort sorts by a key, and elements with equal keys by compare or, if that is nil, leaves them in their order.
func Sort[S ~[]E, E any](s S, key func(*E) uint64, compare func(a, b E) int) {
	order := Order(len(s), func(i int) uint64 { return key(&s[i]) })
	for start := range order { // move each cycle of the permutation in place
		if int(order[start]) == start {
			continue
		}
		first, to := s[start], start
		for from := int(order[to]); from != start; to, from = from, int(order[from]) {
			s[to], order[to] = s[from], uint32(to)
		}
		s[to], order[to] = first, uint32(to)
	}
	for start, end := 0, 1; compare != nil && start < len(s); start, end = end, end+1 {
		for k := key(&s[start]); end < len(s) && key(&s[end]) == k; {
			end++
		}
		if end-start > 1 {
			slices.SortStableFunc(s[start:end], compare)
		}
	}
}

// Floor is the index of the last of the sorted keys that is not above key, or -1. It has no branch that
// depends on the keys, since no processor could predict one.
func Floor[K ~uint64](keys []K, key K) int {
	if len(keys) == 0 || keys[0] > key {
		return -1
	}
	found := 0
	for size := len(keys); size > 1; size -= size / 2 {
		_, above := bits.Sub64(uint64(key), uint64(keys[found+size/2]), 0)
		found += size / 2 & int(above-1)
	}
	return found
}

const chunkSize = 64 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// An Arena holds many byte strings that are all dropped together. It takes memory in small chunks that
// all arenas share, so that one large job does not leave each worker with a large buffer.
type Arena struct {
	used []*[chunkSize]byte
	free []byte
}

// Room gives empty memory to append about n bytes to. Pass the result to Keep.
func (a *Arena) Room(n int) []byte {
	if n > chunkSize/4 {
		return make([]byte, 0, n)
	}
	if cap(a.free) < n {
		chunk := chunks.Get().(*[chunkSize]byte)
		a.used, a.free = append(a.used, chunk), chunk[:0]
	}
	return a.free
}

// Keep makes what was appended to the last Room stay until Reset.
func (a *Arena) Keep(b []byte) []byte {
	if len(b) > 0 && cap(a.free) > 0 && &b[0] == &a.free[:1][0] {
		a.free = b[len(b):]
	}
	return slices.Clip(b)
}

// Reset drops all that was kept.
func (a *Arena) Reset() {
	for _, chunk := range a.used {
		chunks.Put(chunk)
	}
	clear(a.used)
	a.used, a.free = a.used[:0], nil
}
