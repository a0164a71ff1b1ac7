package ocaml

import (
	"cmp"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

const (
	flagDebugInfo = 1
	flagAllocates = 2
	returnsIntoC  = 0xffff

	minDescriptorSize = 16
)

// A descriptor is a call, a raise, or a place where allocating or polling may enter the collector.
type descriptor struct {
	address       symbolize.Address
	returnAddress symbolize.Address
	record        symbolize.Address // the one that the runtime reports, or 0
	offsets       uint32            // how far from the address the allocations' offsets are
	allocations   uint8             // how many of those there are
	allocates     bool
}

// A unit is a compilation unit's frame table.
type unit struct {
	name        string
	table       symbolize.Address
	code        symbolize.Range // all of it if that is known, else from its first call to its last
	descriptors []descriptor    // by return address
}

// frameTables is all of a program's.
type frameTables struct {
	memory *object.Memory
	layout layout
	units  []unit
}

// parseTables reads tables in whichever layout they make sense in. It gives nil if there is none.
func parseTables(memory *object.Memory, units []unit) *frameTables {
	t := &frameTables{memory: memory, units: units}
	if t.layout = layoutNamed; t.parse() == nil {
		t.layout = t.voteOnLayout()
		return t
	}
	if t.layout = layoutLinked; t.parse() == nil {
		return t
	}
	return nil
}

func (t *frameTables) parse() (err error) {
	defer cursor.Catch(&err, "a frame table")
	room := 0 // tables do not overlap, which bounds the work
	for _, s := range t.memory.Segments {
		room += len(s.Data) / minDescriptorSize
	}
	for i := range t.units {
		u := &t.units[i]
		c := t.memory.Cursor(u.table)
		count := c.Count(c.U64(), minDescriptorSize)
		if room -= count; room < 0 || u.table%8 != 0 {
			cursor.Fail("the table at %s is none", u.table)
		}
		u.descriptors = make([]descriptor, 0, count)
		for range count {
			if d, ok := t.readDescriptor(&c, u.table); ok {
				u.descriptors = append(u.descriptors, d)
			}
		}
		slices.Reverse(u.descriptors) // the compiler lists them backwards, so little is left to sort
		slices.SortFunc(u.descriptors, func(a, b descriptor) int { return cmp.Compare(a.returnAddress, b.returnAddress) })
		if n := len(u.descriptors); n > 0 {
			u.code = symbolize.Range{Start: u.descriptors[0].returnAddress - 1, End: u.descriptors[n-1].returnAddress}
		}
	}
	return nil
}

func align(c *cursor.Cursor, to int) { c.Pos = (c.Pos + to - 1) &^ (to - 1) }

// readDescriptor reports false for one that marks a return into C.
func (t *frameTables) readDescriptor(c *cursor.Cursor, table symbolize.Address) (d descriptor, ok bool) {
	start := c.Pos
	d.address, d.returnAddress = table+symbolize.Address(start), symbolize.Address(c.U64())
	if !t.memory.IsCode(d.returnAddress - 1) {
		cursor.Fail("a descriptor's return address, %s, is not code", d.returnAddress)
	}
	flags := c.U16()
	c.Bytes(2 * int(c.U16()))
	switch {
	case flags == returnsIntoC:
	case t.layout == layoutLinked:
		if align(c, 8); flags&flagDebugInfo != 0 {
			d.record = symbolize.Address(c.U64())
		}
	default:
		count := 1
		if d.allocates = flags&flagAllocates != 0; d.allocates {
			count = len(c.Bytes(int(c.U8())))
		}
		if flags&flagDebugInfo == 0 {
			break
		}
		if align(c, 4); d.allocates {
			d.offsets, d.allocations = uint32(c.Pos-start), uint8(count)
		}
		for range count {
			if record := readOffset(c, table); d.record == 0 {
				d.record = record
			}
		}
		if d.record == 0 && !d.allocates {
			cursor.Fail("a descriptor lacks the debuginfo that it claims")
		}
	}
	if d.record != 0 && (d.record%4 != 0 || len(t.memory.At(d.record)) < recordSize) {
		cursor.Fail("a descriptor's debuginfo, at %s, is not in the file", d.record)
	}
	align(c, 8)
	return d, flags != returnsIntoC
}

// readOffset reads a distance from its own address, of which 0 leads nowhere. The cursor began at base.
func readOffset(c *cursor.Cursor, base symbolize.Address) symbolize.Address {
	at := base + symbolize.Address(c.Pos)
	if offset := int32(c.U32()); offset != 0 {
		return at + symbolize.Address(offset)
	}
	return 0
}

// allocationRecords appends the record of each located allocation that was merged into a descriptor.
func (t *frameTables) allocationRecords(dst []symbolize.Address, d *descriptor) []symbolize.Address {
	if d.allocations == 0 {
		return dst
	}
	base := d.address + symbolize.Address(d.offsets)
	c := t.memory.Cursor(base)
	for range d.allocations {
		if record := readOffset(&c, base); record != 0 {
			dst = append(dst, record)
		}
	}
	return dst
}
