package index

import (
	"encoding/binary"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A block of rows is a count, the lengths of its columns, and the columns, each a series of varints. Like
// numbers stand together, and each is relative to something near, so that every inlined copy of a function
// gives the same bytes:
//
//	address   the distance from the row before
//	step      how the row's scope follows from the one before; see the step constants
//	parent    for a chain of new scopes: 0 if it starts a function, else how many scopes back its parent is
//	def       for each new scope: 0 if its number is one past the highest so far, else the number plus one
//	file      for each span: see the file constants. Also the unit of each new function.
//	line      the distance from the last line in the same scope, or at first from the definition's
//	column    as it is
//	end       in a block that has ends: the end line's distance from the line plus one, or 0; the end column
//
// A new scope's call site is coded as a span in its parent.
const (
	colAddress = iota
	colStep
	colParent
	colDef
	colFile
	colLine
	colColumn
	colEnd
	columnCount
)

const (
	stepSame = 0
	stepGap  = 1 // nothing is here
	// Above these, an even step adds step/2 new scopes, each inside the one before, and an odd one
	// moves to a known scope by the zig-zag distance step/2.
)

const (
	fileOfDef  = 0
	fileNoSpan = 1 // above this, a file's number plus two
)

// rowsPerBlock weighs compression against the cost of decoding a whole block for one address.
const rowsPerBlock = 2048

type codedScope struct {
	file FileID
	line uint32
}

// A rowEncoder encodes blocks one after another, reusing its memory.
type rowEncoder struct {
	origins []codedScope // of each def: where it is defined

	columns  [columnCount][]byte
	scopes   []codedScope // of each scope in the block: its def's file, and its last line
	count    int
	address  symbolize.Address
	previous ScopeID
	nextDef  DefID
	hasEnds  bool

	numbers []ScopeID // of each scope of the current piece's batch: its number in the block, plus one
	touched []ScopeID
}

// encode writes pieces, which are sorted and do not overlap. With gaps, a row marks where each stretch ends.
func (e *rowEncoder) encode(dst []byte, pieces []piece, gaps bool) []byte {
	for i := range e.columns {
		e.columns[i] = e.columns[i][:0]
	}
	e.scopes, e.count, e.address, e.previous, e.nextDef = e.scopes[:0], 0, pieces[0].Start, NoScope, 0
	e.hasEnds = slices.ContainsFunc(pieces, func(p piece) bool { return len(p.batch.wholeSpans) > 0 })
	for i := range pieces {
		p := &pieces[i]
		e.addPiece(p)
		if gaps && (i == len(pieces)-1 || pieces[i+1].Start != p.End) {
			e.addAddress(p.End)
			e.put(colStep, stepGap)
		}
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(e.count)), uint64(len(e.scopes)))
	for _, column := range e.columns {
		dst = binary.AppendUvarint(dst, uint64(len(column)))
	}
	for _, column := range e.columns {
		dst = append(dst, column...)
	}
	return dst
}

func (e *rowEncoder) put(column int, v uint64) {
	e.columns[column] = binary.AppendUvarint(e.columns[column], v)
}

func zigzag(v int32) uint64 { return uint64(uint32(v<<1) ^ uint32(v>>31)) }

func (e *rowEncoder) addAddress(address symbolize.Address) {
	e.put(colAddress, uint64(address-e.address))
	e.address = address
	e.count++
}

func (e *rowEncoder) addPiece(p *piece) {
	if len(e.numbers) < len(p.batch.scopes) {
		e.numbers = make([]ScopeID, 2*len(p.batch.scopes))
	}
	rows := p.batch.rows[p.first:p.end]
	for i := range rows {
		r := &rows[i]
		e.addAddress(max(p.address(r), p.Start))
		switch number := e.numbers[r.scope] - 1; {
		case number < 0:
			e.addScopes(p, r.scope)
		case number == e.previous:
			e.put(colStep, stepSame)
		default:
			e.put(colStep, zigzag(int32(number-e.previous))<<1|1)
		}
		e.previous = e.numbers[r.scope] - 1
		e.addSpan(e.previous, r.at, p.batch)
	}
	for _, id := range e.touched {
		e.numbers[id] = 0
	}
	e.touched = e.touched[:0]
}

// addScopes numbers a scope, and before it those of its ancestors that the block lacks.
func (e *rowEncoder) addScopes(p *piece, id ScopeID) {
	known := len(e.touched)
	for ; id != NoScope && e.numbers[id] == 0; id = p.batch.scopes[id].parent {
		e.touched = append(e.touched, id)
	}
	fresh := e.touched[known:]
	e.put(colStep, uint64(len(fresh))<<1)
	parent := NoScope
	if id == NoScope {
		e.put(colParent, 0)
		e.put(colFile, uint64(p.unit))
	} else {
		parent = e.numbers[id] - 1
		e.put(colParent, uint64(len(e.scopes)-int(parent)))
	}
	for _, id := range slices.Backward(fresh) {
		s := &p.batch.scopes[id]
		if s.def == e.nextDef {
			e.put(colDef, 0)
		} else {
			e.put(colDef, uint64(s.def)+1)
		}
		e.nextDef = max(e.nextDef, s.def+1)
		if parent != NoScope {
			e.addSpan(parent, s.call, p.batch)
		}
		parent = ScopeID(len(e.scopes))
		e.scopes, e.numbers[id] = append(e.scopes, e.origins[s.def]), parent+1
	}
}

func (e *rowEncoder) addSpan(number ScopeID, at point, b *batch) {
	s := &e.scopes[number]
	switch {
	case at.line == 0:
		e.put(colFile, fileNoSpan)
		return
	case at.file == s.file:
		e.put(colFile, fileOfDef)
	default:
		e.put(colFile, uint64(at.file)+2)
	}
	e.put(colLine, zigzag(int32(at.line-s.line)))
	s.line = at.line
	if !e.hasEnds {
		e.put(colColumn, uint64(at.column))
		return
	}
	span, lines := at.span(b.wholeSpans), uint32(0)
	if span.EndLine >= span.Line {
		lines = span.EndLine - span.Line + 1
	}
	e.put(colColumn, uint64(span.Column))
	e.put(colEnd, uint64(lines))
	e.put(colEnd, uint64(span.EndColumn))
}
