package index

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A decoded point is still relative to its scope's definition: its line, and these two files.
const (
	ownFile = ^FileID(0)     // the file of the definition
	noSpan  = ^FileID(0) - 1 // none, and no line either
)

type decodedRow struct {
	scope ScopeID // NoScope in a gap
	at    point
}

type rowBlock struct {
	bulk.Finder // of the rows' addresses
	rows        []decodedRow
	scopes      []scope // the call of one without a parent has only a file: the unit
	wholeSpans  []wholeSpan
}

// rowWindow is how many addresses fill a line of the processor's cache.
const rowWindow = 8

func (b *rowBlock) weight() int { return 27*len(b.rows) + 20*cap(b.scopes) + 12*cap(b.wholeSpans) }

// span is a point of a scope whose def is on a line, without the file.
func (b *rowBlock) span(p point, defLine uint32) symbolize.Span {
	if p.file == noSpan {
		return symbolize.Span{}
	}
	s := symbolize.Span{Line: defLine + p.line, Column: p.column}
	if p.column&hasEnd != 0 {
		whole := &b.wholeSpans[p.column&^hasEnd]
		if s.Column, s.EndColumn = whole.column, whole.endColumn; whole.lines > 0 {
			s.EndLine = s.Line + whole.lines - 1
		}
	}
	return s
}

type rowDecoder struct {
	columns    [columnCount]cursor.Cursor
	scopes     []scope
	wholeSpans []wholeSpan
	lastLine   []uint32
	nextDef    DefID
	unit       FileID
	inUnit     uint64 // how many more functions are
}

func decodeRows(raw []byte, firstKey uint64) *rowBlock {
	c := cursor.Cursor{Data: raw}
	count := c.Count(c.Uleb(), 2)
	scopeCount := c.Count(c.Uleb(), 1)
	var lengths [columnCount]int
	for i := range lengths {
		lengths[i] = int(c.Uleb())
	}
	d := rowDecoder{scopes: make([]scope, 0, scopeCount), lastLine: make([]uint32, scopeCount)}
	for i, n := range lengths {
		d.columns[i] = c.Sub(n)
	}

	b, addresses := &rowBlock{rows: make([]decodedRow, count)}, make([]uint64, count)
	current := NoScope
	for i := range b.rows {
		firstKey += d.columns[colAddress].Uleb()
		addresses[i] = firstKey
		switch step := d.columns[colStep].Uleb(); {
		case step == stepGap:
			b.rows[i].scope = NoScope
			continue
		case step&1 == 1:
			current += ScopeID(step>>2) ^ -ScopeID(step>>1&1)
		case step != stepSame:
			current = d.newScopes(step >> 1)
		}
		b.rows[i].scope = current
		b.rows[i].at = d.point(current)
	}
	b.Finder, b.scopes, b.wholeSpans = bulk.NewFinder(addresses, rowWindow), d.scopes, d.wholeSpans
	return b
}

func (d *rowDecoder) newScopes(n uint64) ScopeID {
	s := scope{parent: NoScope}
	if back := d.columns[colParent].Uleb(); back == 0 {
		if d.inUnit == 0 {
			d.inUnit, d.unit = d.columns[colUnit].Uleb(), FileID(d.columns[colUnit].Uleb())
		}
		s.call.file, d.inUnit = d.unit, d.inUnit-1
	} else {
		s.parent = ScopeID(len(d.scopes[:uint64(len(d.scopes))-back]))
	}
	for range n {
		s.def = d.nextDef
		if coded := d.columns[colDef].Uleb(); coded != 0 {
			s.def = DefID(coded - 1)
		}
		d.nextDef = max(d.nextDef, s.def+1)
		if s.parent != NoScope {
			s.call = d.point(s.parent)
		}
		d.scopes = append(d.scopes, s)
		s = scope{parent: ScopeID(len(d.scopes) - 1)}
	}
	return s.parent
}

func (d *rowDecoder) point(in ScopeID) (p point) {
	_ = d.scopes[in]
	file := d.columns[colFile].Uleb()
	switch file >> 1 {
	case fileNoSpan:
		return point{file: noSpan}
	case fileOfDef:
		p.file = ownFile
	default:
		p.file = FileID(file>>1 - firstFile)
	}
	d.lastLine[in] += uint32(d.columns[colLine].Varint())
	column := uint32(d.columns[colColumn].Uleb())
	p.line, p.column = d.lastLine[in], column&^hasEnd
	if ends := &d.columns[colEnd]; file&1 != 0 {
		d.wholeSpans = append(d.wholeSpans, wholeSpan{column: column, lines: uint32(ends.Uleb()), endColumn: uint32(ends.Uleb())})
		p.column = hasEnd | uint32(len(d.wholeSpans)-1)
	}
	return p
}
