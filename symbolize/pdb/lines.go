package pdb

import (
	"cmp"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A row is some code and its place in the source. The file is an offset into the module's table of files.
type row struct {
	symbolize.Range
	file, line, column uint32
}

// A lineTable is the lines of one stretch of code. In inlined code they are those of the outermost call.
type lineTable struct {
	symbolize.Range
	hasColumns bool
	blocks     []byte
}

// moduleLines is the tables that follow a module's symbols.
type moduleLines struct {
	tables []lineTable // by address
	files  []byte
	// starts gives, by ID, the file and line where an inlined function begins.
	starts  map[uint32]row
	imports []importList

	fileIDs map[uint32]index.FileID
}

func (r *reader) readLines(m *module) *moduleLines {
	l := &moduleLines{starts: map[uint32]row{}, fileIDs: map[uint32]index.FileID{}}
	r.subsections(m, func(kind uint32, c cursor.Cursor) {
		switch kind {
		case subsectionLines:
			if start, placed := r.address(c.U32(), c.U16()); placed {
				flags, size := c.U16(), c.U32()
				l.tables = append(l.tables, lineTable{rangeOf(start, size), flags&1 != 0, c.Bytes(c.Left())})
			}
		case subsectionFiles:
			l.files = c.Data
		case subsectionInlinees:
			for hasExtraFiles := c.U32() == 1; c.Left() > 0; {
				id := c.U32()
				if l.starts[id] = (row{file: c.U32(), line: c.U32()}); hasExtraFiles {
					c.Bytes(4 * int(c.U32()))
				}
			}
		case subsectionImports:
			l.imports = append(l.imports, r.readImports(c)...)
		}
	})
	// Functions that were folded into one have a table each, in the order of their symbols. The first of both is used.
	slices.SortStableFunc(l.tables, func(a, b lineTable) int { return cmp.Compare(a.Start, b.Start) })
	l.tables = slices.CompactFunc(l.tables, func(a, b lineTable) bool { return a.Start == b.Start })
	return l
}

// appendRows appends the rows of every table that reaches into a range.
func (l *moduleLines) appendRows(rows []row, r symbolize.Range) []row {
	first := sort.Search(len(l.tables), func(i int) bool { return l.tables[i].End > r.Start })
	for _, t := range l.tables[first:] {
		if t.Start >= r.End {
			break
		}
		rows = t.appendRows(rows)
	}
	return rows
}

// appendRows decodes blocks, one for each run of lines in a file: a header, offsets with lines, then any columns.
func (t *lineTable) appendRows(rows []row) []row {
	first := len(rows)
	for c := (cursor.Cursor{Data: t.blocks}); c.Left() > 0; {
		file, count, size := c.U32(), int(c.U32()), int(c.U32())
		block := c.Sub(size - 12)
		lines := block.Sub(8 * count)
		for range count {
			next := row{Range: symbolize.Range{Start: t.Start + symbolize.Address(lines.U32()), End: t.End}, file: file, line: lines.U32() & 0xffffff}
			if t.hasColumns {
				next.column = block.U32() & 0xffff
			}
			rows = append(rows, next)
		}
	}
	own := rows[first:]
	slices.SortStableFunc(own, func(a, b row) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(own); i++ {
		own[i-1].End = min(own[i].Start, t.End)
	}
	return rows
}

// isLine tells a line from the two marks with which compilers steer a debugger's stepping.
func isLine(line uint32) bool {
	return line != 0 && line < 1<<24 && line != 0xfeefee && line != 0xf00f00
}

// The operations of an inline site's annotations.
const (
	opEnd = iota
	opSetOffset
	opSetChunk
	opAdvance
	opSetLength
	opSetFile
	opAddLine
	_ // the end line
	_ // statement or expression
	opSetColumn
	_ // the end column, as a difference
	opAdvanceAndAddLine
	opSetLengthAndAdvance
)

// appendRows runs a site's annotations, from the place where the inlined function begins. Each advance
// starts a row, which lasts to the next unless it is given a length. The rows of a site also cover the
// code that was inlined into it, where they give the line of that call.
func (s *site) appendRows(rows []row, state row, chunks []symbolize.Range) []row {
	chunk, offset := chunks[s.chunk], uint32(0)
	open := false // the last row has no length yet
	start := func() {
		state.Range = symbolize.Range{Start: chunk.Start + symbolize.Address(offset), End: chunk.End}
		if open {
			rows[len(rows)-1].End = state.Start
		}
		rows, open = append(rows, state), true
	}
	finish := func(length uint32) {
		if open {
			last := &rows[len(rows)-1]
			last.End, open = last.Start+symbolize.Address(length), false
		}
	}
	for c := (cursor.Cursor{Data: s.annotations}); c.Left() > 0; {
		op := compressed(&c)
		if op == opEnd {
			break
		}
		switch n := compressed(&c); op {
		case opSetOffset:
			offset = n
		case opSetChunk:
			if int(n) >= len(chunks) {
				return rows
			}
			chunk, offset, open = chunks[n], 0, false
		case opAdvance:
			offset += n
			start()
		case opSetLength:
			finish(n)
			offset += n
		case opSetFile:
			state.file = n
		case opAddLine:
			state.line += signed(n)
		case opSetColumn:
			state.column = n
		case opAdvanceAndAddLine:
			offset, state.line = offset+n&0xf, state.line+signed(n>>4)
			start()
		case opSetLengthAndAdvance:
			offset += compressed(&c)
			start()
			finish(n)
		}
	}
	return rows
}

// compressed reads a big-endian number of one, two or four bytes, as its top bits say.
func compressed(c *cursor.Cursor) uint32 {
	switch b := uint32(c.U8()); {
	case b < 0x80:
		return b
	case b < 0xc0:
		return b&0x3f<<8 | uint32(c.U8())
	default:
		return b&0x1f<<24 | uint32(c.U8())<<16 | uint32(c.U8())<<8 | uint32(c.U8())
	}
}

// signed decodes a number whose lowest bit is its sign, for a sum that wraps.
func signed(n uint32) uint32 {
	if n&1 != 0 {
		return -(n >> 1)
	}
	return n >> 1
}
