package index

import (
	"iter"
	"math"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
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

// Narrow gives the rest of the range that was added last, from an address inside it on, a span of its own.
// Addresses must ascend.
func (e *Entries) Narrow(from symbolize.Address, span Span) {
	last, run := e.rows[len(e.rows)-1], &e.runs[len(e.runs)-1]
	if offset := from - run.Start; last.at.span(e.wholeSpans) != span && offset <= math.MaxUint32 {
		e.rows = bulk.Append(e.rows, row{uint32(offset), last.scope, e.point(span)})
		run.end++
	}
}
