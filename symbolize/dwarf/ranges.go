package dwarf

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// appendRanges adds the ranges of an entry's code that are not empty, as DWARF has them.
func (e *entry) appendRanges(dst []symbolize.Range) []symbolize.Range {
	u := e.unit
	switch {
	case e.has(atRanges) && u.version >= 5:
		offset := e.values[atRanges]
		if e.classes[atRanges] == classListIndex {
			c := u.source.cursor(u.sections.rngLists, u.root.rngListsBase+offset*uint64(u.offsetSize))
			offset = u.root.rngListsBase + c.Uint(int(u.offsetSize))
		}
		return u.appendRangeList(dst, offset)
	case e.has(atRanges) && u.isSplit:
		return u.skeleton.appendOldRangeList(dst, u.skeleton.root.splitRangesBase+e.values[atRanges])
	case e.has(atRanges):
		return u.appendOldRangeList(dst, e.values[atRanges])
	case e.has(atLowPC) && e.has(atHighPC):
		low, high := e.address(atLowPC), e.address(atHighPC)
		if e.classes[atHighPC] == classConstant {
			high += low
		}
		return appendRange(dst, low, high)
	}
	return dst
}

func appendRange(dst []symbolize.Range, low, high uint64) []symbolize.Range {
	if low >= high {
		return dst
	}
	return append(dst, symbolize.Range{Start: symbolize.Address(low), End: symbolize.Address(high)})
}

// allOnes is the highest address, which marks a change of base and, from lld, discarded code.
func (u *unit) allOnes() uint64 { return ^uint64(0) >> (64 - 8*uint(u.addressSize)) }

// appendOldRangeList reads .debug_ranges: pairs of offsets from a base.
func (u *unit) appendOldRangeList(dst []symbolize.Range, offset uint64) []symbolize.Range {
	c, base := u.source.cursor(u.sections.ranges, offset), u.root.baseAddress
	for {
		switch low, high := c.Uint(int(u.addressSize)), c.Uint(int(u.addressSize)); {
		case low == 0 && high == 0:
			return dst
		case low == u.allOnes():
			base = high
		case base < u.allOnes()-1:
			dst = appendRange(dst, base+low, base+high)
		}
	}
}

// The DW_RLE codes.
const (
	rangeEnd = iota
	rangeBaseIndex
	rangeIndexIndex
	rangeIndexLength
	rangeOffsetPair
	rangeBase
	rangeStartEnd
	rangeStartLength
)

// appendRangeList reads .debug_rnglists.
func (u *unit) appendRangeList(dst []symbolize.Range, offset uint64) []symbolize.Range {
	c, base, size := u.source.cursor(u.sections.rngLists, offset), u.skeleton.root.baseAddress, int(u.addressSize)
	for {
		var low, high uint64
		switch kind := c.U8(); kind {
		case rangeEnd:
			return dst
		case rangeBaseIndex:
			base = u.indexedAddress(c.Uleb())
		case rangeBase:
			base = c.Uint(size)
		case rangeOffsetPair:
			if low, high = base+c.Uleb(), base+c.Uleb(); base >= u.allOnes()-1 {
				continue
			}
		case rangeIndexIndex:
			low, high = u.indexedAddress(c.Uleb()), u.indexedAddress(c.Uleb())
		case rangeStartEnd:
			low, high = c.Uint(size), c.Uint(size)
		case rangeIndexLength:
			low = u.indexedAddress(c.Uleb())
			high = low + c.Uleb()
		case rangeStartLength:
			low = c.Uint(size)
			high = low + c.Uleb()
		default:
			cursor.Fail("range list entry %d is unknown", kind)
		}
		dst = appendRange(dst, low, high)
	}
}
