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

// overlayKeys is overlay for pieces that claim only their rows' own addresses. Where one would cover
// another's keys, all are first taken apart.
func overlayKeys(pieces []piece) []piece {
	if !slices.ContainsFunc(pieces, func(p piece) bool { return p.Size() > 1 }) {
		return overlay(pieces)
	}
	order := orderOf(pieces)
	for i := 1; i < len(order); i++ {
		if pieces[order[i]].Start < pieces[order[i-1]].End {
			return overlay(singleKeys(pieces))
		}
	}
	return overlay(pieces)
}

func singleKeys(pieces []piece) (single []piece) {
	for _, p := range pieces {
		for i, end := p.first, p.end; i < end; i++ {
			p.Start, p.first, p.end = p.address(&p.batch.rows[i]), i, i+1
			p.End = p.Start + 1
			single = append(single, p)
		}
	}
	return single
}
