package index

import (
	"cmp"
	"math"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// A KeyEntry says that one exact address is at a span of a scope.
type KeyEntry struct {
	Address symbolize.Address
	Scope   ScopeID
	Span    Span
}

// AddKeys is [Entries.AddKey] for many addresses that lie close together and share scopes, at a fraction
// of the cost. It sorts them, and keeps one of each address. Search may not list a definition that has no other entry.
func (e *Entries) AddKeys(key Key, keys []KeyEntry) {
	slices.SortFunc(keys, func(a, b KeyEntry) int { return cmp.Compare(a.Address, b.Address) })
	for len(keys) > 0 {
		hull, first := symbolize.Range{Start: keys[0].Address}, len(e.rows)
		for ; len(keys) > 0 && keys[0].Address-hull.Start <= math.MaxUint32; keys = keys[1:] {
			if k := keys[0]; len(e.rows) == first || k.Address+1 != hull.End {
				e.rows, hull.End = bulk.Append(e.rows, row{uint32(k.Address - hull.Start), k.Scope, e.point(k.Span)}), k.Address+1
			}
		}
		e.keyed[key] = append(e.keyed[key], run{Range: hull, first: uint32(first), end: uint32(len(e.rows))})
	}
}

// separateKeys is for claims that hold only their rows' own addresses. Where one would cover another's
// keys, it takes them all apart.
func (b *Builder) separateKeys(claims []claim) (single []claim) {
	order, overlap := orderOf(claims), false
	for i := 1; i < len(order) && !overlap; i++ {
		before, c := &claims[order[i-1]], &claims[order[i]]
		overlap = c.Start < before.End && max(before.Size(), c.Size()) > 1
	}
	if !overlap {
		return claims
	}
	clipper := clipper{code: &b.code}
	for _, c := range claims {
		for _, s := range b.code.segments[c.first:c.end] {
			for _, address := range clipper.unpack(&b.code, s).Keys {
				key, at := symbolize.Range{Start: symbolize.Address(address), End: symbolize.Address(address + 1)}, uint32(len(b.code.segments))
				b.code.segments = bulk.Append(b.code.segments, clipper.clip(s, key))
				single = bulk.Append(single, claim{key, at, at + 1, c.unit, c.rank})
			}
		}
	}
	return single
}
