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

// Functions gives a way to ask which function's code is at an address, for a reader whose own entry there would
// hide a name that it lacks. It reads definitions back from their blocks, and so is quick for ascending addresses.
func (b *Builder) Functions(c Coverage) func(symbolize.Address) (name, symbol string) {
	var block *recordBlock
	return func(address symbolize.Address) (name, symbol string) {
		rest := c.from(address)
		if len(rest) == 0 || !rest[0].Contains(address) {
			return "", ""
		}
		id := uint64(rest[0].outermostDef())
		if block == nil || id-block.keys[0] >= uint64(len(block.keys)) {
			block = b.defBlock(id)
		}
		frame := &decodeDef(block.value(int(id - block.keys[0]))).frame
		return frame.Name, frame.Symbol
	}
}

func (b *Builder) defBlock(id uint64) *recordBlock {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.defs.count > 0 && id >= b.defs.firstKey {
		b.defs.flush()
	}
	_ = b.compressor.group.Wait() // Finish reports its error
	t := b.defs.table
	i := floor(t.firstKeys, id)
	return decodeRecords(inflate(*t.blocks[i]), t.firstKeys[i])
}
