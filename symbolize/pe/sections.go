package pe

import (
	"bytes"
	"cmp"
	"debug/pe"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

const sectionHeaderSize = 40

// Layout reads a table of section headers, of which a PDB has a copy. The first segment is the image's
// own headers, and the others match the sections that are not discarded. None is given its bytes.
func Layout(table []byte) (sections []*object.Section, segments []object.Segment) {
	segments = []object.Segment{{}}
	for c := (cursor.Cursor{Data: table}); c.Left() >= sectionHeaderSize; {
		s, segment := readSection(c.Sub(sectionHeaderSize))
		if sections = append(sections, s); s.Loaded {
			segments = append(segments, object.Segment{Segment: segment})
		}
	}
	if len(sections) > 0 {
		segments[0].Size = uint64(sections[0].Address)
	}
	return sections, segments
}

func readSection(c cursor.Cursor) (*object.Section, symbolize.Segment) {
	name, _, _ := bytes.Cut(c.Bytes(8), []byte{0})
	size, address, fileSize, offset := c.U32(), c.U32(), c.U32(), c.U32()
	size = cmp.Or(size, fileSize)
	c.Pos += 12
	flags := c.U32()
	s := &object.Section{
		Name: string(name), Address: symbolize.Address(address), Size: uint64(size),
		Code: flags&(pe.IMAGE_SCN_CNT_CODE|pe.IMAGE_SCN_MEM_EXECUTE) != 0, Writable: flags&pe.IMAGE_SCN_MEM_WRITE != 0,
	}
	s.Loaded = s.Code || flags&pe.IMAGE_SCN_MEM_DISCARDABLE == 0 // a driver's INIT code is discarded only after it ran
	if offset == 0 {
		fileSize = 0
	}
	return s, symbolize.Segment{
		Address: s.Address, Size: s.Size, Offset: symbolize.FileOffset(offset), FileSize: uint64(min(size, fileSize)),
		Code: s.Code, Writable: s.Writable,
	}
}
