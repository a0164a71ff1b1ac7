package index

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A segment is a run's rows, or some of a long run's, encoded so that a block is made by joining their columns.
// It holds no pointer, so the collector need not look at the millions that a large program has.
type segment struct {
	start         symbolize.Address
	chunk, offset uint32 // of its code
	rows          uint32
	def           DefID // the outermost of its first row
}

// rowCode holds segments. The code of each is the offset of its last row, its counts of scopes and of
// functions, and then each column but colUnit after its length.
type rowCode struct {
	segments []segment
	chunks   [][]byte
	used     int // bytes of the last chunk
}

// add encodes rows, the first of which is at start.
func (c *rowCode) add(e *rowEncoder, start symbolize.Address, rows []row) segment {
	const chunkSize, headerRoom = 64 << 10, (columnCount + 2) * binary.MaxVarintLen64
	e.encode(rows)
	size := headerRoom
	for _, column := range &e.columns {
		size += len(column)
	}
	last := len(c.chunks) - 1
	if last < 0 || len(c.chunks[last])-c.used < size {
		c.chunks, c.used, last = append(c.chunks, make([]byte, max(size, chunkSize))), 0, last+1
	}
	code := c.chunks[last][:c.used]
	def, _ := binary.Uvarint(e.columns[colDef])
	s := segment{start, uint32(last), uint32(len(code)), uint32(len(rows)), DefID(def)}
	for _, n := range [...]uint32{rows[len(rows)-1].offset - rows[0].offset, uint32(len(e.coded)), uint32(e.roots)} {
		code = binary.AppendUvarint(code, uint64(n))
	}
	for _, column := range e.columns[:colUnit] {
		code = appendShort(binary.AppendUvarint(code, uint64(len(column))), column)
	}
	c.used = len(code)
	return s
}

// appendShort spares the call to copy what is most often nothing, or one byte.
func appendShort(dst, src []byte) []byte {
	switch len(src) {
	case 0:
		return dst
	case 1:
		return append(dst, src[0])
	}
	return append(dst, src...)
}

// of gives a claim's segments from the one that holds an address on.
func (c *rowCode) of(claim *claim, from symbolize.Address) []segment {
	segments := c.segments[claim.first:claim.end]
	return segments[sort.Search(len(segments)-1, func(i int) bool { return segments[i+1].start > from }):]
}

// A part is a segment where it answers.
type part struct {
	segment
	end  symbolize.Address
	unit FileID
}

// A blockWriter joins parts into one block after another, reusing its memory.
type blockWriter struct {
	columns      columns
	rows, scopes uint64
	address      symbolize.Address
	nextDef      uint64
	unit         FileID
	inUnit       uint64 // functions
}

// write appends the block of parts that are sorted and do not overlap. With gaps, a row marks where each stretch ends.
func (w *blockWriter) write(dst []byte, chunks [][]byte, parts []part, gaps bool) []byte {
	*w = blockWriter{columns: w.columns, address: parts[0].start}
	w.columns.reset()
	for i := range parts {
		p := &parts[i]
		w.add(p, cursor.Cursor{Data: chunks[p.chunk], Pos: int(p.offset)})
		if gaps && (i == len(parts)-1 || parts[i+1].start != p.end) {
			w.columns.put(colAddress, uint64(p.end-w.address))
			w.columns.put(colStep, stepGap)
			w.rows, w.address = w.rows+1, p.end
		}
	}
	w.endUnit()
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, w.rows), w.scopes)
	for _, column := range w.columns {
		dst = binary.AppendUvarint(dst, uint64(len(column)))
	}
	for _, column := range w.columns {
		dst = append(dst, column...)
	}
	return dst
}

func (w *blockWriter) add(p *part, code cursor.Cursor) {
	if p.unit != w.unit {
		w.endUnit()
	}
	w.columns.put(colAddress, uint64(p.start-w.address))
	w.rows, w.unit = w.rows+uint64(p.rows), p.unit
	w.address = p.start + symbolize.Address(code.Uleb())
	w.scopes += code.Uleb()
	w.inUnit += code.Uleb()
	for column := range colDef {
		w.columns[column] = appendShort(w.columns[column], code.Bytes(int(code.Uleb())))
	}
	for defs := code.Sub(int(code.Uleb())); defs.Left() > 0; {
		def := defs.Uleb()
		if def == w.nextDef {
			w.columns.put(colDef, 0)
		} else {
			w.columns.put(colDef, def+1)
		}
		w.nextDef = max(w.nextDef, def+1)
	}
}

func (w *blockWriter) endUnit() {
	if w.inUnit > 0 {
		w.columns.put(colUnit, w.inUnit)
		w.columns.put(colUnit, uint64(w.unit))
		w.inUnit = 0
	}
}

// An unpacker decodes segments, for the few that others overlap. It keeps the last, so it is quick for ascending addresses.
type unpacker struct {
	writer  blockWriter
	raw     []byte
	segment segment
	block   *rowBlock
}

func (u *unpacker) unpack(c *rowCode, s segment) *rowBlock {
	if u.block == nil || s != u.segment {
		u.raw = u.writer.write(u.raw[:0], c.chunks, []part{{segment: s}}, false)
		u.segment, u.block = s, decodeRows(u.raw, uint64(s.start))
	}
	return u.block
}

// A clipper cuts segments to the addresses that they answer for.
type clipper struct {
	code *rowCode
	unpacker
	encoder rowEncoder
	rows    []row
}

// appendParts adds the segments of a claim, cut to a range within it.
func (c *clipper) appendParts(parts []part, claim *claim, r symbolize.Range) []part {
	for segments := c.code.of(claim, r.Start); len(segments) > 0 && segments[0].start < r.End; segments = segments[1:] {
		p := part{segments[0], claim.End, claim.unit}
		if len(segments) > 1 {
			p.end = segments[1].start
		}
		if p.start < r.Start || p.end > r.End {
			p.end = min(p.end, r.End)
			p.segment = c.clip(p.segment, symbolize.Range{Start: max(p.start, r.Start), End: p.end})
		}
		parts = append(parts, p)
	}
	return parts
}

func (c *clipper) clip(s segment, r symbolize.Range) segment {
	b := c.unpack(c.code, s)
	first, end := b.Floor(uint64(r.Start)), b.Floor(uint64(r.End-1))+1
	c.rows = slices.Grow(c.rows[:0], end-first)
	for i := first; i < end; i++ {
		c.rows = append(c.rows, row{uint32(max(symbolize.Address(b.Keys[i]), r.Start) - r.Start), b.rows[i].scope, b.rows[i].at})
	}
	c.encoder.scopes, c.encoder.wholeSpans = b.scopes, b.wholeSpans
	return c.code.add(&c.encoder, r.Start, c.rows)
}
