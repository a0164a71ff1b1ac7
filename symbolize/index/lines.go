package index

import (
	"iter"

	"github.com/wherefrom/wherefrom/symbolize"
)

// Spans yields each address of a range at which a row begins, with the row's innermost span.
func (c Coverage) Spans(r symbolize.Range) iter.Seq2[symbolize.Address, symbolize.Span] {
	return func(yield func(symbolize.Address, symbolize.Span) bool) {
		for rest := c.from(r.Start); len(rest) > 0 && rest[0].Start < r.End; rest = rest[1:] {
			p := &rest[0]
			for _, row := range p.batch.rows[p.rowAt(r.Start):p.end] {
				if at := p.address(&row); at >= r.End || at >= max(r.Start, p.Start) && !yield(at, c.span(p, row)) {
					return
				}
			}
		}
	}
}
