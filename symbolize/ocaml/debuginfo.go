package ocaml

import (
	"bytes"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A layout is the form of debuginfo records. Each is two 32-bit words, the low one first, which are read
// here as one number. Its bits 2 to 25 are the distance to its label. Records are chained from the most
// inlined outward. Characters count from 0 and the end is exclusive.
type layout int

const (
	// layoutUnknown is either of the last two, where too few records say which.
	layoutUnknown layout = iota
	// layoutLinked is that of 4.08 to 4.10. Bits 44-63 are the line, 36-43 the start and 26-35 the end,
	// counted from the start of that line. A pointer to the next record follows. The label is the file's name.
	layoutLinked
	// layoutNamed is that of 4.11 to 5.1. The bits are the same, and bit 0 says that the next record
	// follows. The label is a 32-bit distance to the file's name, and then the function's name.
	layoutNamed
	// layoutEndLine is that of 5.2 on. Bits 51-62 are the line, 48-50 the further lines, 42-47 the start,
	// 35-41 the end on the last line, and 26-34 the distance between the two lines' starts. What does not
	// fit has bit 63, the line in 44-62, the further lines in 26-43, and in its label before the name a
	// 16-bit start, a 16-bit end and 32 more bits.
	layoutEndLine
)

const (
	recordSize  = 8
	labelMask   = 0x3fffffc
	maxChain    = 256
	maxTextSize = 4 << 10
)

// knownName drops what the compiler writes for code in no scope.
func knownName(name string) string {
	if name == "<unknown>" || name == "??" {
		return ""
	}
	return name
}

type record uint64

func (r record) bits(from, to int) uint32 { return uint32(r >> from & (1<<(to-from+1) - 1)) }
func (r record) isLong() bool             { return r.bits(63, 63) != 0 }

func readRecord(c *cursor.Cursor) record { return record(c.U32()) | record(c.U32())<<32 }

// voteOnLayout tells apart the two layouts that share a descriptor. From 5.2, the distance between the
// first and the last line is 0 exactly if they are one. Before, those bits are an end, which is hardly ever 0.
func (t *frameTables) voteOnLayout() layout {
	const decisive = 500
	votes := 0
	for _, u := range t.units {
		for i := 0; i < len(u.descriptors) && max(votes, -votes) < decisive; i++ {
			if u.descriptors[i].record == 0 {
				continue
			}
			c := t.memory.Cursor(u.descriptors[i].record)
			switch r := readRecord(&c); {
			case r.isLong():
				votes++
			case r.bits(51, 62) == 0 || (r.bits(48, 50) == 0) != (r.bits(26, 34) == 0):
				votes--
			case r.bits(48, 50) == 0:
				votes++
			}
		}
	}
	switch {
	case votes > 0:
		return layoutEndLine
	case votes < 0:
		return layoutNamed
	}
	return layoutUnknown
}

// A label is the text that records share.
type label struct {
	name       string
	file       index.FileID
	start, end uint32 // of a long record
	def        index.DefID
	defined    bool
}

// A place is one decoded record.
type place struct {
	*label
	span index.Span
}

// A chainReader decodes records, and each label once.
type chainReader struct {
	tables  *frameTables
	entries *index.Entries
	labels  map[symbolize.Address]*label
}

// appendChain appends the places of the chain that starts at an address, which may be 0.
func (r *chainReader) appendChain(dst []place, address symbolize.Address) []place {
	for n := 0; address != 0 && r.tables.layout != layoutUnknown; n++ {
		if n == maxChain {
			return dst[:len(dst)-n]
		}
		c := r.tables.memory.Cursor(address)
		w := readRecord(&c)
		dst = append(dst, r.place(w, address+symbolize.Address(w&labelMask)))
		switch {
		case r.tables.layout == layoutLinked:
			address = symbolize.Address(c.U64())
		case w.bits(0, 0) != 0:
			address += recordSize
		default:
			address = 0
		}
	}
	return dst
}

func (r *chainReader) place(w record, at symbolize.Address) place {
	l := r.labels[at]
	if l == nil {
		l = r.readLabel(at, r.tables.layout == layoutEndLine && w.isLong())
		r.labels[at] = l
	}
	s := index.Span{File: l.file}
	switch {
	case r.tables.layout != layoutEndLine:
		s.Line, s.Column, s.EndColumn = w.bits(44, 63), w.bits(36, 43)+1, w.bits(26, 35)
	case w.isLong():
		s.Line, s.Column, s.EndLine, s.EndColumn = w.bits(44, 62), l.start+1, w.bits(44, 62)+w.bits(26, 43), l.end
	default:
		s.Line, s.Column, s.EndLine, s.EndColumn = w.bits(51, 62), w.bits(42, 47)+1, w.bits(51, 62)+w.bits(48, 50), w.bits(35, 41)
	}
	return place{l, s}
}

func (r *chainReader) readLabel(at symbolize.Address, long bool) *label {
	l, memory := &label{}, r.tables.memory
	if r.tables.layout != layoutLinked {
		c := memory.Cursor(at)
		at = readOffset(&c, at)
		if long {
			l.start, l.end = uint32(c.U16()), uint32(c.U16())
			c.U32()
		}
		l.name = knownName(shortText(c.Data[c.Pos:]))
	}
	l.file = r.entries.File(shortText(memory.At(at)))
	return l
}

// shortText is the C string that some bytes begin with, cut to a length that keeps the work linear.
func shortText(data []byte) string {
	text, _, _ := bytes.Cut(data[:min(len(data), maxTextSize)], []byte{0})
	return cursor.String(text)
}
