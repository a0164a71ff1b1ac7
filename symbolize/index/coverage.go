package index

import (
	"iter"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// Coverage is what the ranges added so far say, for a later reader to build on. It is for one goroutine,
// and is quickest for ascending addresses.
type Coverage struct {
	builder *Builder
	claims  []claim
	code    rowCode
	origins []place
	files   []string
	covered []symbolize.Range // sorted, with gaps between them

	winners []winner // worked out on first use
	unpacker
	defs *recordBlock
}

// A winner is a claim where it answers.
type winner struct {
	symbolize.Range
	claim *claim
}

// Coverage takes a snapshot, at the cost of sorting every function.
func (b *Builder) Coverage() *Coverage {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	c := &Coverage{builder: b, claims: b.ranges, code: b.code, origins: b.defOrigins, files: b.files}
	c.covered = make([]symbolize.Range, 0, len(c.claims))
	for _, i := range orderOf(c.claims) {
		if r, last := c.claims[i].Range, len(c.covered)-1; last >= 0 && r.Start <= c.covered[last].End {
			c.covered[last].End = max(c.covered[last].End, r.End)
		} else {
			c.covered = append(c.covered, r)
		}
	}
	return c
}

// Covers reports whether every address of the range has an entry.
func (c *Coverage) Covers(r symbolize.Range) bool {
	i := sort.Search(len(c.covered), func(i int) bool { return c.covered[i].End > r.Start })
	return r.Start >= r.End || i < len(c.covered) && c.covered[i].Start <= r.Start && r.End <= c.covered[i].End
}

func (c *Coverage) from(address symbolize.Address) []winner {
	if c.winners == nil {
		c.winners = []winner{}
		overlay(c.claims, func(claim *claim, r symbolize.Range) { c.winners = bulk.Append(c.winners, winner{r, claim}) })
	}
	return c.winners[sort.Search(len(c.winners), func(i int) bool { return c.winners[i].End > address }):]
}

// rowAt gives no block if nothing is at the address.
func (c *Coverage) rowAt(address symbolize.Address) (*rowBlock, *decodedRow) {
	rest := c.from(address)
	if len(rest) == 0 || !rest[0].Contains(address) {
		return nil, nil
	}
	b := c.unpack(&c.code, c.code.of(rest[0].claim, address)[0])
	return b, &b.rows[b.Floor(uint64(address))]
}

// SpanAt is the innermost span at an address, or the zero span.
func (c *Coverage) SpanAt(address symbolize.Address) symbolize.Span {
	if b, r := c.rowAt(address); b != nil {
		return c.span(b, r)
	}
	return symbolize.Span{}
}

func (c *Coverage) span(b *rowBlock, r *decodedRow) symbolize.Span {
	origin := c.origins[b.scopes[r.scope].def]
	span := b.span(r.at, origin.line)
	switch r.at.file {
	case noSpan:
	case ownFile:
		span.File = c.files[origin.file]
	default:
		span.File = c.files[r.at.file]
	}
	return span
}

// Spans yields each address of a range at which a row begins, with the row's innermost span.
func (c *Coverage) Spans(r symbolize.Range) iter.Seq2[symbolize.Address, symbolize.Span] {
	return func(yield func(symbolize.Address, symbolize.Span) bool) {
		for rest := c.from(r.Start); len(rest) > 0 && rest[0].Start < r.End; rest = rest[1:] {
			start, end := max(r.Start, rest[0].Start), min(r.End, rest[0].End)
			for _, s := range c.code.of(rest[0].claim, start) {
				if s.start >= end {
					break
				}
				b := c.unpack(&c.code, s)
				for i := b.Floor(uint64(max(start, s.start))); i < len(b.rows) && b.Keys[i] < uint64(end); i++ {
					if at := symbolize.Address(b.Keys[i]); at >= start && !yield(at, c.span(b, &b.rows[i])) {
						return
					}
				}
			}
		}
	}
}

// FunctionAt names the function whose code is at an address, for a reader whose own entry there would hide a name that it lacks.
func (c *Coverage) FunctionAt(address symbolize.Address) (name, symbol string) {
	b, r := c.rowAt(address)
	if b == nil {
		return "", ""
	}
	s := &b.scopes[r.scope]
	for s.parent != NoScope {
		s = &b.scopes[s.parent]
	}
	id := uint64(s.def)
	if c.defs == nil || id-c.defs.keys[0] >= uint64(len(c.defs.keys)) {
		c.builder.mutex.Lock()
		c.defs = c.builder.defs.readBack(id)
		c.builder.mutex.Unlock()
	}
	var frame symbolize.Frame
	decodeDef(c.defs.value(int(id-c.defs.keys[0])), &frame)
	return frame.Name, frame.Symbol
}
