package index

import (
	"cmp"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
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
	if len(keys) == 0 {
		return
	}
	slices.SortFunc(keys, func(a, b KeyEntry) int { return cmp.Compare(a.Address, b.Address) })
	first := len(e.rows)
	for i, k := range keys {
		if i == 0 || k.Address != keys[i-1].Address {
			e.rows = append(e.rows, row{k.Address, k.Scope, k.Span})
		}
	}
	hull := symbolize.Range{Start: keys[0].Address, End: keys[len(keys)-1].Address + 1}
	e.keyed[key] = append(e.keyed[key], run{Range: hull, first: uint32(first), end: uint32(len(e.rows))})
}

// overlayKeys is overlay for pieces that claim only their rows' own addresses. Where one would cover
// another's keys, all are first taken apart.
func overlayKeys(pieces []piece) []piece {
	if !slices.ContainsFunc(pieces, func(p piece) bool { return p.Size() > 1 }) {
		return overlay(pieces)
	}
	order := sortedOrder(pieces)
	for i := 1; i < len(order); i++ {
		if order[i].Start < order[i-1].End {
			return overlay(singleKeys(pieces))
		}
	}
	return overlay(pieces)
}

func singleKeys(pieces []piece) (single []piece) {
	for _, p := range pieces {
		for i, end := p.first, p.end; i < end; i++ {
			p.Start, p.first, p.end = p.batch.rows[i].address, i, i+1
			p.End = p.Start + 1
			single = append(single, p)
		}
	}
	return single
}
