package macho

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// The forms of chained pointer that x86-64 and arm64 programs have.
const (
	pointerAddress = 2
	pointerOffset  = 6 // from the first segment
)

// relocate decodes chained fixups, which pack into each pointer the distance to the next of its page.
// Files that are older, or that Go's linker wrote, hold link-time addresses as they are.
func (f *file) relocate(m *object.Memory) (err error) {
	command, found := f.commands[loadChainedFixups]
	if !found || len(f.Segments) == 0 || f.PointerSize != 8 {
		return nil
	}
	defer cursor.Catch(&err, "the chained fixups")
	c := f.cursor(f.linkEdit(&command, 1))
	c.U32()
	c = f.cursor(c.Data[c.U32():])
	for _, segment := range f.segmentAddresses[:c.U32()] {
		if offset := c.U32(); offset != 0 {
			f.relocateSegment(m, segment, f.cursor(c.Data[offset:]))
		}
	}
	return nil
}

func (f *file) relocateSegment(m *object.Memory, segment symbolize.Address, c cursor.Cursor) {
	const noFixups = 0xffff
	c.U32()
	pageSize, form := symbolize.Address(c.U16()), c.U16()
	var base symbolize.Address
	if form == pointerOffset {
		base = f.Segments[0].Address
	} else if form != pointerAddress {
		return
	}
	c.Pos += 12
	for page := range symbolize.Address(c.U16()) {
		first := symbolize.Address(c.U16())
		for at, more := first, first != noFixups; more && at < pageSize; {
			place := segment + page*pageSize + at
			word, _ := m.Pointer(place)
			if isImport := word>>63 != 0; isImport {
				m.SetPointer(place, 0)
			} else {
				m.SetPointer(place, base+word&(1<<36-1)|word>>36<<56)
			}
			step := 4 * (word >> 51 & 0xfff)
			at, more = at+step, step != 0
		}
	}
}
