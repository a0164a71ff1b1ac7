package index

import (
	"encoding/binary"
	"slices"
)

// A block of rows is the counts of its rows and scopes, the lengths of its columns, and the columns, each a series
// of varints. Like numbers stand together, and each is relative to something near, so that every inlined copy of a
// function gives the same bytes:
//
//	address   the distance from the row before
//	step      how the row's scope follows from the one before; see the step constants
//	parent    for a chain of new scopes: 0 if it starts a function, else how many scopes back its parent is
//	file      for each span: twice a file constant, plus one if the span has an end
//	line      the distance from the last line in the same scope, or at first from the definition's
//	column    as it is
//	end       the end line's distance from the line plus one, or 0; the end column
//	def       for each new scope: 0 if its number is one past the highest so far, else the number plus one
//	unit      for each stretch of functions of one unit: how many they are, and the unit's file
//
// A new scope's call site is coded as a span in its parent.
const (
	colAddress = iota
	colStep
	colParent
	colFile
	colLine
	colColumn
	colEnd
	colDef
	colUnit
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
	fileNoSpan = 1
	firstFile  = 2 // and above: a file's number plus this
)

// rowsPerBlock weighs compression against the cost of decoding a whole block for one address.
const rowsPerBlock = 2048

// A place is where a def is defined, or the last line of a scope.
type place struct {
	file FileID
	line uint32
}

type columns [columnCount][]byte

func (c *columns) reset() {
	for i := range c {
		c[i] = c[i][:0]
	}
}

func (c *columns) put(column int, v uint64) { c[column] = binary.AppendUvarint(c[column], v) }

func zigzag(v int32) uint64 { return uint64(uint32(v<<1) ^ uint32(v>>31)) }

// A rowEncoder encodes the rows of one segment after another, reusing its memory.
type rowEncoder struct {
	// What the rows refer to. Without origins they are as a rowBlock has them: relative to their defs already.
	scopes     []scope
	wholeSpans []wholeSpan
	origins    []place

	columns columns
	roots   int
	coded   []place   // of each scope in the segment
	numbers []ScopeID // of each of scopes: its number in the segment, plus one
	touched []ScopeID
}

// encode leaves out the first row's address, and gives defs their plain numbers, as both depend on the block. See [blockWriter.add].
func (e *rowEncoder) encode(rows []row) {
	e.columns.reset()
	if len(e.numbers) < len(e.scopes) {
		e.numbers = make([]ScopeID, 2*len(e.scopes))
	}
	e.roots, e.coded = 0, e.coded[:0]
	previous := NoScope
	for i := range rows {
		r := &rows[i]
		if i > 0 {
			e.columns.put(colAddress, uint64(r.offset-rows[i-1].offset))
		}
		switch number := e.numbers[r.scope] - 1; {
		case number < 0:
			e.addScopes(r.scope)
		case number == previous:
			e.columns.put(colStep, stepSame)
		default:
			e.columns.put(colStep, zigzag(int32(number-previous))<<1|1)
		}
		previous = e.numbers[r.scope] - 1
		e.addSpan(previous, r.at)
	}
	for _, id := range e.touched {
		e.numbers[id] = 0
	}
	e.touched = e.touched[:0]
}

// addScopes numbers a scope, and before it those of its ancestors that the segment lacks.
func (e *rowEncoder) addScopes(id ScopeID) {
	known := len(e.touched)
	for ; id != NoScope && e.numbers[id] == 0; id = e.scopes[id].parent {
		e.touched = append(e.touched, id)
	}
	fresh := e.touched[known:]
	e.columns.put(colStep, uint64(len(fresh))<<1)
	parent := NoScope
	if id == NoScope {
		e.columns.put(colParent, 0)
		e.roots++
	} else {
		parent = e.numbers[id] - 1
		e.columns.put(colParent, uint64(len(e.coded)-int(parent)))
	}
	for _, id := range slices.Backward(fresh) {
		s, origin := &e.scopes[id], place{file: ownFile}
		e.columns.put(colDef, uint64(s.def))
		if parent != NoScope {
			e.addSpan(parent, s.call)
		}
		if e.origins != nil {
			origin = e.origins[s.def]
		}
		parent = ScopeID(len(e.coded))
		e.coded, e.numbers[id] = append(e.coded, origin), parent+1
	}
}

func (e *rowEncoder) addSpan(number ScopeID, at point) {
	if at.file == noSpan {
		e.columns.put(colFile, fileNoSpan<<1)
		return
	}
	last, file := &e.coded[number], uint64(fileOfDef)
	if at.file != last.file {
		file = uint64(at.file) + firstFile
	}
	e.columns.put(colFile, file<<1|uint64(at.column/hasEnd))
	e.columns.put(colLine, zigzag(int32(at.line-last.line)))
	last.line = at.line
	if at.column&hasEnd != 0 {
		whole := &e.wholeSpans[at.column&^hasEnd]
		e.columns.put(colEnd, uint64(whole.lines))
		e.columns.put(colEnd, uint64(whole.endColumn))
		at.column = whole.column
	}
	e.columns.put(colColumn, uint64(at.column))
}
