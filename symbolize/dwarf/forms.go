package dwarf

import "github.com/wherefrom/wherefrom/symbolize/internal/cursor"

// A class is what an attribute's value means.
type class uint8

const (
	classConstant class = iota
	classAddress
	classAddressIndex
	classBlock // the value is the position of the bytes, and their length above bit 32
	classString
	classStringOffset
	classLineStringOffset
	classStringIndex
	classSupplementString
	classUnitRef
	classSectionRef
	classSupplementRef
	classSignatureRef
	classListIndex
)

// A width is a value's size in bytes or, if negative, how to find that.
type width int8

const (
	widthUleb width = -1 - iota
	widthSleb
	widthString
	widthBlock1
	widthBlock2
	widthBlock4
	widthBlockUleb
	widthIndirect
)

const (
	formRefAddr       = 0x10
	formIndirect      = 0x16
	formFlagPresent   = 0x19
	formRefSig8       = 0x20
	formImplicitConst = 0x21
)

// An encoding is the sizes that a unit's header fixes.
type encoding struct {
	version                 uint16
	addressSize, offsetSize width
}

// form says what a DW_FORM code means and how its value is stored.
func (e encoding) form(code uint64) (class, width) {
	switch code {
	case 0x01: // addr
		return classAddress, e.addressSize
	case 0x03: // block2
		return classBlock, widthBlock2
	case 0x04: // block4
		return classBlock, widthBlock4
	case 0x05: // data2
		return classConstant, 2
	case 0x06: // data4
		return classConstant, 4
	case 0x07: // data8
		return classConstant, 8
	case 0x08: // string
		return classString, widthString
	case 0x09, 0x18: // block, exprloc
		return classBlock, widthBlockUleb
	case 0x0a: // block1
		return classBlock, widthBlock1
	case 0x0b, 0x0c: // data1, flag
		return classConstant, 1
	case 0x0d: // sdata
		return classConstant, widthSleb
	case 0x0e: // strp
		return classStringOffset, e.offsetSize
	case 0x0f: // udata
		return classConstant, widthUleb
	case formRefAddr:
		if e.version == 2 {
			return classSectionRef, e.addressSize
		}
		return classSectionRef, e.offsetSize
	case 0x11, 0x12, 0x13, 0x14: // ref1, ref2, ref4, ref8
		return classUnitRef, 1 << (code - 0x11)
	case 0x15: // ref_udata
		return classUnitRef, widthUleb
	case formIndirect:
		return classConstant, widthIndirect
	case 0x17: // sec_offset
		return classConstant, e.offsetSize
	case formFlagPresent, formImplicitConst:
		return classConstant, 0
	case 0x1a, 0x1f02: // strx, GNU_str_index
		return classStringIndex, widthUleb
	case 0x1b, 0x1f01: // addrx, GNU_addr_index
		return classAddressIndex, widthUleb
	case 0x1c: // ref_sup4
		return classSupplementRef, 4
	case 0x1d, 0x1f21: // strp_sup, GNU_strp_alt
		return classSupplementString, e.offsetSize
	case 0x1e: // data16
		return classConstant, 16
	case 0x1f: // line_strp
		return classLineStringOffset, e.offsetSize
	case formRefSig8:
		return classSignatureRef, 8
	case 0x22, 0x23: // loclistx, rnglistx
		return classListIndex, widthUleb
	case 0x24: // ref_sup8
		return classSupplementRef, 8
	case 0x25, 0x26, 0x27, 0x28: // strx1 to strx4
		return classStringIndex, width(code - 0x24)
	case 0x29, 0x2a, 0x2b, 0x2c: // addrx1 to addrx4
		return classAddressIndex, width(code - 0x28)
	case 0x1f20: // GNU_ref_alt
		return classSupplementRef, e.offsetSize
	}
	cursor.Fail("form %#x is unknown", code)
	return 0, 0
}

// value reads one value. That of a string or block is its position, as [classBlock] describes.
func (e encoding) value(c *cursor.Cursor, kind class, w width) (class, uint64) {
	var length uint64
	switch w {
	case widthUleb:
		return kind, c.Uleb()
	case widthSleb:
		return kind, uint64(c.Sleb())
	case widthString:
		start := c.Pos
		return kind, uint64(start) | uint64(len(c.CString()))<<32
	case widthBlock1:
		length = uint64(c.U8())
	case widthBlock2:
		length = uint64(c.U16())
	case widthBlock4:
		length = uint64(c.U32())
	case widthBlockUleb:
		length = c.Uleb()
	case widthIndirect:
		if kind, w = e.form(c.Uleb()); w == widthIndirect {
			cursor.Fail("an indirect form is indirect again")
		}
		return e.value(c, kind, w)
	default:
		return kind, c.Uint(int(w))
	}
	start := c.Pos
	c.Bytes(int(length))
	return kind, uint64(start) | length<<32
}

const dwarf64Mark = 0xffffffff

// initialLength reads the length that begins a unit or table, which also tells the size of its offsets.
func initialLength(c *cursor.Cursor) (length uint64, offsetSize width) {
	if length := c.U32(); length != dwarf64Mark {
		return uint64(length), 4
	}
	return c.U64(), 8
}
