package index

import (
	"cmp"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
)

// overlay decides which piece answers for each address. It gives sorted pieces that do not overlap.
func overlay(pieces []piece) []piece {
	order := sortedOrder(pieces)
	result := make([]piece, 0, len(pieces))
	// Open pieces lie in a stack for each rank: whichever started last is innermost, and is on top.
	var open [RankSymbols + 1][]*piece
	var at symbolize.Address
	var last *piece
	advance := func(to symbolize.Address) {
		for rank := range open {
			for len(open[rank]) > 0 && at < to {
				p := open[rank][len(open[rank])-1]
				if p.End <= at {
					open[rank] = open[rank][:len(open[rank])-1]
					continue
				}
				start := at
				if n := len(result) - 1; p == last && result[n].End == at {
					start, result = result[n].Start, result[:n]
				}
				at = min(p.End, to)
				result, last = append(result, p.clip(start, at)), p
			}
		}
		at = to
	}
	for _, key := range order {
		p := &pieces[key.index]
		advance(p.Start)
		open[p.rank] = append(open[p.rank], p)
	}
	advance(^symbolize.Address(0))
	return result
}

type pieceKey struct {
	symbolize.Range
	index int
}

// sortedOrder sorts pieces by start, and puts last the one that should win: the shortest, then the oldest.
func sortedOrder(pieces []piece) []pieceKey {
	order := make([]pieceKey, len(pieces))
	for i := range pieces {
		order[i] = pieceKey{pieces[i].Range, i}
	}
	slices.SortFunc(order, func(a, b pieceKey) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(cmp.Compare(b.End, a.End), b.index-a.index)
	})
	return order
}

// rowAt is the number in its batch of the piece's row that holds an address.
func (p *piece) rowAt(address symbolize.Address) uint32 {
	rows := p.batch.rows[p.first+1 : p.end]
	return p.first + uint32(sort.Search(len(rows), func(i int) bool { return rows[i].address > address }))
}

func (p *piece) clip(start, end symbolize.Address) piece {
	clipped := *p
	if start != p.Start || end != p.End {
		clipped.Start, clipped.End, clipped.first, clipped.end = start, end, p.rowAt(start), p.rowAt(end-1)+1
	}
	return clipped
}

// Coverage is what the ranges added so far say, for a later reader to build on.
type Coverage struct {
	pieces []piece
	files  []string
}

// Coverage takes a snapshot, at the cost of sorting every function.
func (b *Builder) Coverage() Coverage {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return Coverage{overlay(b.ranges), b.files}
}

func (c Coverage) from(address symbolize.Address) []piece {
	return c.pieces[sort.Search(len(c.pieces), func(i int) bool { return c.pieces[i].End > address }):]
}

// Covers reports whether every address of the range has an entry.
func (c Coverage) Covers(r symbolize.Range) bool {
	for rest := c.from(r.Start); r.Start < r.End; r.Start, rest = rest[0].End, rest[1:] {
		if len(rest) == 0 || rest[0].Start > r.Start {
			return false
		}
	}
	return true
}

// SpanAt is the innermost span at an address, or the zero span.
func (c Coverage) SpanAt(address symbolize.Address) symbolize.Span {
	if rest := c.from(address); len(rest) > 0 && rest[0].Contains(address) {
		if s := rest[0].batch.rows[rest[0].rowAt(address)].span; s.Line != 0 {
			return symbolize.Span{File: c.files[s.File], Line: s.Line, Column: s.Column, EndLine: s.EndLine, EndColumn: s.EndColumn}
		}
	}
	return symbolize.Span{}
}
