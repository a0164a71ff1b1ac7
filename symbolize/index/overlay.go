package index

import (
	"slices"
	"sort"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// overlay decides which piece answers for each address. It gives sorted pieces that do not overlap.
func overlay(pieces []piece) []piece {
	result := make([]piece, 0, len(pieces))
	// Open pieces lie in a stack for each rank: whichever started last is innermost, and is on top.
	var open [rankCount][]*piece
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
	for _, i := range orderOf(pieces) {
		p := &pieces[i]
		advance(p.Start)
		// Of those that start together the shortest is innermost, and of equals the oldest wins.
		stack := open[p.rank]
		for len(stack) > 0 && stack[len(stack)-1].End <= p.Start {
			stack = stack[:len(stack)-1]
		}
		place := len(stack)
		for place > 0 && stack[place-1].Start == p.Start && stack[place-1].End <= p.End {
			place--
		}
		if place == len(stack) || stack[place].End != p.End {
			stack = slices.Insert(stack, place, p)
		}
		open[p.rank] = stack
	}
	advance(^symbolize.Address(0))
	return result
}

func orderOf(pieces []piece) []uint32 {
	return bulk.Order(len(pieces), func(i int) uint64 { return uint64(pieces[i].Start) })
}

// rowAt is the number in its batch of the piece's row that holds an address.
func (p *piece) rowAt(address symbolize.Address) uint32 {
	rows := p.batch.rows[p.first+1 : p.end]
	return p.first + uint32(sort.Search(len(rows), func(i int) bool { return p.address(&rows[i]) > address }))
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
	covered []symbolize.Range // sorted, with gaps between them
	pieces  func() []piece
	files   []string
}

// Coverage takes a snapshot, at the cost of sorting every function.
func (b *Builder) Coverage() Coverage {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	pieces := b.ranges
	c := Coverage{pieces: sync.OnceValue(func() []piece { return overlay(pieces) }), files: b.files}
	for _, i := range orderOf(pieces) {
		if last := len(c.covered) - 1; last >= 0 && pieces[i].Start <= c.covered[last].End {
			c.covered[last].End = max(c.covered[last].End, pieces[i].End)
		} else {
			c.covered = bulk.Append(c.covered, pieces[i].Range)
		}
	}
	return c
}

// Covers reports whether every address of the range has an entry.
func (c Coverage) Covers(r symbolize.Range) bool {
	i := sort.Search(len(c.covered), func(i int) bool { return c.covered[i].End > r.Start })
	return r.Start >= r.End || i < len(c.covered) && c.covered[i].Start <= r.Start && r.End <= c.covered[i].End
}

// SpanAt is the innermost span at an address, or the zero span.
func (c Coverage) SpanAt(address symbolize.Address) symbolize.Span {
	if rest := c.from(address); len(rest) > 0 && rest[0].Contains(address) {
		return c.span(&rest[0], rest[0].batch.rows[rest[0].rowAt(address)])
	}
	return symbolize.Span{}
}

func (c Coverage) from(address symbolize.Address) []piece {
	pieces := c.pieces()
	return pieces[sort.Search(len(pieces), func(i int) bool { return pieces[i].End > address }):]
}

func (c Coverage) span(p *piece, r row) symbolize.Span {
	s := r.at.span(p.batch.wholeSpans)
	if s.Line == 0 {
		return symbolize.Span{}
	}
	return symbolize.Span{File: c.files[s.File], Line: s.Line, Column: s.Column, EndLine: s.EndLine, EndColumn: s.EndColumn}
}
