package index

import (
	"runtime"
	"sync/atomic"
)

// A lookup is a chain of reads, each of which most often misses the processor's cache, and a mispredicted branch
// between two of them keeps the next lookup from starting. The loops here do one link for a group of lookups and
// have no such branch, so that their misses overlap. They change no answer.

// groupSize is how many lookups are warmed at a time.
const groupSize = 32

// warmRows reads the rows of ranges that finding some queries will.
func (s *blockSet) warmRows(queries []Query) {
	var blocks [groupSize]*rowBlock
	var addresses [groupSize]uint64
	count, ranges := 0, s.index.ranges
	for _, q := range queries {
		if n, ok := ranges.blockFor(s.index.inside(q)); ok {
			blocks[count], addresses[count] = s.rows(n), s.index.inside(q)
			count++
		}
	}
	var sum uint64
	for i, b := range blocks[:count] {
		row := b.Near(addresses[i])
		last := min(row+rowWindow, len(b.Keys)) - 1
		sum += b.Keys[row] + b.Keys[last] + uint64(b.rows[row].scope+b.rows[(row+last+1)/2].scope)
	}
	runtime.KeepAlive(sum)
}

func warmScopes(hits []hit) {
	var sum DefID
	for _, h := range hits {
		if h.block != nil {
			sum += h.block.scopes[h.scope].def
		}
	}
	runtime.KeepAlive(sum)
}

// warmDefs reads the definitions that rendering some hits will.
func (s *blockSet) warmDefs(hits []hit) {
	warmScopes(hits)
	var slots [4 * groupSize]*atomic.Pointer[definition]
	count := 0
	for _, h := range hits {
		for id := h.scope; h.block != nil && id != NoScope && count < len(slots); id = h.block.scopes[id].parent {
			n, i := s.index.defs.place(uint64(h.block.scopes[id].def))
			slots[count] = &s.defs(n).decoded[i]
			count++
		}
	}
	var sum byte
	for _, slot := range slots[:count] {
		if d := slot.Load(); d != nil {
			sum += d.json.Warm()
		}
	}
	runtime.KeepAlive(sum)
}
