package unwind

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A frameSection is .eh_frame or .debug_frame. Both are a list of entries: a length, an ID, and then
// either what several functions share (a CIE) or one function's range and instructions (an FDE).
type frameSection struct {
	cursor.Cursor
	address     symbolize.Address
	eh          bool
	pointerSize int
	cies        map[int]*cie
}

type cie struct {
	section      *frameSection
	codeAlign    uint64
	dataAlign    int64
	returnColumn uint64
	encoding     byte // of the addresses in its FDEs
	augmented    bool
	instructions []byte

	initial *rule // what its instructions give, once they have been run
}

type fde struct {
	symbolize.Range
	cie        *cie
	start, end int // of its instructions in the section
	makesCalls bool
}

// The encodings of a pointer: a format in the low four bits, and above them what it is relative to.
const (
	pointerNative     = 0x00
	pointerFormatMask = 0x0f
	pointerRelative   = 0x10
	pointerOmitted    = 0xff
)

// readFDEs gives a program's FDEs in order, without overlaps. With an error it gives those that it could read.
func readFDEs(p *object.Program) (fdes []fde, tables []string, err error) {
	for _, name := range []string{".eh_frame", ".debug_frame"} {
		file, section := p.Section(name)
		if section == nil {
			continue
		}
		before := len(fdes)
		data, cause := section.Bytes()
		if cause == nil {
			s := frameSection{cursor.Cursor{Data: data, BigEndian: file.BigEndian}, section.Address, name == ".eh_frame", file.PointerSize, map[int]*cie{}}
			cause = s.appendFDEs(&fdes, p.Code, name)
		}
		if err = cmp.Or(err, object.Blame(file, cause)); len(fdes) > before {
			tables = append(tables, name)
		}
	}
	bulk.Sort(fdes, func(f *fde) uint64 { return uint64(f.Start) }, func(a, b fde) int {
		switch {
		case a.cie.section == b.cie.section:
			return a.start - b.start
		case a.cie.section.eh:
			return -1
		}
		return 1
	})
	var end symbolize.Address
	return slices.DeleteFunc(fdes, func(f fde) bool {
		if f.Start < end {
			return true
		}
		end = f.End
		return false
	}), tables, err
}

// appendFDEs leaves out those of discarded functions, which lie outside the code.
func (s *frameSection) appendFDEs(fdes *[]fde, code symbolize.Ranges, name string) (err error) {
	defer cursor.Catch(&err, name)
	const usualSize = 40
	*fdes = slices.Grow(*fdes, len(s.Data)/usualSize)
	var shared *cie
	sharedAt := -1
	for next := 0; len(s.Data)-next >= 4; {
		c, cieAt := s.entry(next)
		if next = len(c.Data); cieAt < 0 {
			continue
		}
		if cieAt != sharedAt {
			shared, sharedAt = s.cie(cieAt), cieAt
		}
		if shared == nil {
			continue
		}
		start := s.pointer(&c, shared.encoding)
		end := start + s.pointer(&c, shared.encoding&pointerFormatMask)
		if shared.augmented {
			c.Bytes(int(c.Uleb()))
		}
		// glibc starts a signal trampoline's FDE a byte early, and GHC every function's.
		if start < end && code.Contains(end-1) && (code.Contains(start) || code.Contains(start+1)) {
			*fdes = append(*fdes, fde{symbolize.Range{Start: start, End: end}, shared, c.Pos, len(c.Data), false})
		}
	}
	return nil
}

// entry gives a cursor that starts after an entry's ID and ends with it, and for an FDE the offset of its CIE, else -1.
func (s *frameSection) entry(offset int) (c cursor.Cursor, cieAt int) {
	c = s.Cursor
	c.Pos = offset
	length, idSize := uint64(c.U32()), 4
	if length == math.MaxUint32 {
		if length = c.U64(); !s.eh {
			idSize = 8
		}
	}
	c.Data = c.Data[:c.Pos+c.Count(length, 1)]
	if length == 0 {
		return c, -1
	}
	idAt := c.Pos
	switch id := c.Uint(idSize); {
	case s.eh && id == 0, !s.eh && id == math.MaxUint64>>(64-8*idSize):
		return c, -1
	case s.eh && id <= uint64(idAt):
		return c, idAt - int(id)
	case !s.eh && id < uint64(len(s.Data)):
		return c, int(id)
	}
	cursor.Fail("the entry at %#x points outside the section", offset)
	return c, -1
}

// cie is nil for one with an augmentation that hides where its FDEs' instructions start.
func (s *frameSection) cie(offset int) *cie {
	if known, seen := s.cies[offset]; seen {
		return known
	}
	c, cieAt := s.entry(offset)
	version, augmentation := c.U8(), c.CString()
	if cieAt >= 0 || version == 0 || version > 4 {
		cursor.Fail("there is no CIE at %#x", offset)
	}
	if version == 4 {
		c.Bytes(2) // the sizes of an address and a segment
	}
	e := &cie{section: s, codeAlign: c.Uleb(), dataAlign: c.Sleb()}
	if version == 1 {
		e.returnColumn = uint64(c.U8())
	} else {
		e.returnColumn = c.Uleb()
	}
	if augmentation, e.augmented = strings.CutPrefix(augmentation, "z"); e.augmented {
		data := c.Sub(int(c.Uleb()))
		for _, letter := range augmentation {
			switch letter {
			case 'R':
				e.encoding = data.U8()
			case 'L':
				data.U8()
			case 'P':
				if encoding := data.U8(); encoding != pointerOmitted {
					s.pointer(&data, encoding&pointerFormatMask)
				}
			}
		}
	}
	e.instructions = c.Data[c.Pos:]
	if !e.augmented && strings.Trim(augmentation, "SB") != "" {
		e = nil
	}
	s.cies[offset] = e
	return e
}

// pointer reads an address from a cursor whose position counts from the start of the section.
func (s *frameSection) pointer(c *cursor.Cursor, encoding byte) (value symbolize.Address) {
	if encoding&^pointerFormatMask == pointerRelative {
		value, encoding = s.address+symbolize.Address(c.Pos), encoding&pointerFormatMask
	}
	switch encoding {
	case pointerNative:
		value += symbolize.Address(c.Uint(s.pointerSize))
	case 0x01:
		value += symbolize.Address(c.Uleb())
	case 0x02:
		value += symbolize.Address(c.U16())
	case 0x03:
		value += symbolize.Address(c.U32())
	case 0x04, 0x0c:
		value += symbolize.Address(c.U64())
	case 0x09:
		value += symbolize.Address(c.Sleb())
	case 0x0a:
		value += symbolize.Address(int16(c.U16()))
	case 0x0b:
		value += symbolize.Address(int32(c.U32()))
	default:
		cursor.Check(fmt.Errorf("%w: addresses have the encoding %#x", symbolize.ErrUnsupported, encoding))
	}
	if s.pointerSize == 4 {
		value &= math.MaxUint32
	}
	return value
}
