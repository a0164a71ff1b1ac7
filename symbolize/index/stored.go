package index

import (
	"math"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// A StoredDef is a definition that is in the index already. Unlike a [DefID], it serves any [Entries].
type StoredDef struct{ id DefID }

// Store is [Entries.Define] for a table whose definitions all differ, where looking for an equal one would be
// most of the cost. The definition is stored whether or not it is used, and at takes the place of d.At.
func (e *Entries) Store(d *Def, at symbolize.Span) StoredDef {
	b := e.builder
	b.mutex.Lock()
	defer b.mutex.Unlock()
	file := b.sourceFile(at.File)
	d.At = Span{file, at.Line, at.Column, at.EndLine, at.EndColumn}
	const usualRest = 512
	record := appendDef(e.defText.Room(len(d.Name)+len(d.Symbol)+len(d.Type)+usualRest), d, at.File)
	return StoredDef{b.storeDef(record, place{file, at.Line}, true)}
}

// Use numbers a stored definition.
func (e *Entries) Use(d StoredDef) DefID {
	e.defs = bulk.Append(e.defs, pendingDef{stored: d.id + 1})
	return DefID(len(e.defs) - 1)
}

// AddParts is [Entries.AddRange] for many ranges that adjoin, at a fraction of the cost. Each part reaches to
// the next or to the end, and one that is out of order is left out. Search takes them all for one function; see [Builder.List].
func (e *Entries) AddParts(parts []KeyEntry, end symbolize.Address) {
	var last symbolize.Address
	for len(parts) > 0 && parts[0].Address < end {
		r, first := symbolize.Range{Start: parts[0].Address, End: end}, len(e.rows)
		for ; len(parts) > 0 && parts[0].Address < end; parts = parts[1:] {
			if parts[0].Address < last {
				continue
			}
			last = parts[0].Address
			offset := last - r.Start
			if offset > math.MaxUint32 {
				r.End = parts[0].Address
				break
			}
			e.rows = bulk.Append(e.rows, row{uint32(offset), parts[0].Scope, e.point(parts[0].Span)})
		}
		e.runs = append(e.runs, run{Range: r, first: uint32(first), end: uint32(len(e.rows))})
	}
}
