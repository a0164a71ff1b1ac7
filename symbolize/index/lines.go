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
				if row.address >= r.End {
					return
				}
				s := row.span
				span := symbolize.Span{File: c.files[s.File], Line: s.Line, Column: s.Column, EndLine: s.EndLine, EndColumn: s.EndColumn}
				if row.address >= max(r.Start, p.Start) && !yield(row.address, span) {
					return
				}
			}
		}
	}
}

// Narrow gives the rest of the range that was added last, from an address inside it on, a span of its own.
// Addresses must ascend.
func (e *Entries) Narrow(from symbolize.Address, span Span) {
	if last := e.rows[len(e.rows)-1]; last.span != span {
		e.rows = append(e.rows, row{from, last.scope, span})
		e.runs[len(e.runs)-1].end++
	}
}
