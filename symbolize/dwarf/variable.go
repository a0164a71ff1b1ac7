package dwarf

import (
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// The DW_OP codes that give a fixed address.
const (
	opAddr         = 0x03
	opPlusUconst   = 0x23
	opAddrIndex    = 0xa1
	opGNUAddrIndex = 0xfb
)

func (w *worker) addVariable(m mark) {
	var e entry
	ref{w.unit, m.pos}.read(&e)
	raw, fixed := e.fixedAddress()
	address := symbolize.Address(raw) + w.file.TableBias
	if !fixed || !w.isData(address) {
		return
	}
	var d declaration
	if d.gather(e.ref); d.name.text() == "" {
		return // clang describes string literals too
	}
	r := symbolize.Range{Start: address, End: address}
	if symbols := w.program.Symbols.At(address); len(symbols) > 0 && symbols[0].Size > 0 {
		r = symbols[0].Range()
	}
	// A compiler may merge several variables under one symbol, and a sanitizer pads them.
	if size := symbolize.Address(sizeOf(d.typed, 0)); size > 0 && (r.Size() == 0 || w.language(&d) != langC) {
		r.End = address + size
	}
	if r.Start >= r.End || w.isTaken(r) {
		return
	}
	at := w.span(&d)
	root := w.entries.Scope(index.NoScope, w.defineAt(&d, address), index.Span{})
	line := [...]index.Line{{Address: address, File: at.File, Line: at.Line, Column: at.Column}}
	w.entries.AddFunction(index.Function{Range: r, Scope: root, Unit: w.unitFile, Lines: line[:]})
}

// isData reports whether a variable can be at an address. Discarded ones are left at or near 0.
func (w *worker) isData(address symbolize.Address) bool {
	return slices.ContainsFunc(w.file.Sections, func(s *object.Section) bool {
		return s.Loaded && !s.Code && s.Range().Contains(address)
	}) && address != w.file.TableBias
}

// fixedAddress evaluates a location that is just an address. Anything more is thread-local, or a value.
func (e *entry) fixedAddress() (address uint64, ok bool) {
	u := e.unit
	c := cursor.Cursor{Data: inlineBytes(u.data, e.values[atLocation]), BigEndian: u.source.file.BigEndian}
	if c.Left() == 0 {
		return 0, false
	}
	switch c.U8() {
	case opAddr:
		address = c.Uint(int(u.addressSize))
	case opAddrIndex, opGNUAddrIndex:
		address = u.indexedAddress(c.Uleb())
	default:
		return 0, false
	}
	if address != 0 && c.Left() > 1 && c.Data[c.Pos] == opPlusUconst {
		c.Pos++
		address += c.Uleb()
	}
	return address, c.Left() == 0
}

// sizeOf is the size in bytes of an entry's type, or 0 if that is unknown.
func sizeOf(typed ref, hops int) uint64 {
	if !typed.valid() || hops > maxHops {
		return 0
	}
	var e entry
	typed.mustRead(&e)
	target := e.reference(atType)
	if !target.valid() {
		return 0
	}
	switch target.mustRead(&e); {
	case e.has(atByteSize):
		return e.constant(atByteSize)
	case e.tag == tagPointerType || e.tag == tagReferenceType:
		return uint64(e.unit.addressSize)
	case e.tag == tagArrayType:
		size := sizeOf(target, hops+1)
		for count := range e.dimensions {
			size *= uint64(max(count, 0))
		}
		return size
	case e.tag == tagTypedef || qualifierOf(e.tag) != 0:
		return sizeOf(target, hops+1)
	}
	return 0
}

// dimensions yields the length of each of an array type's dimensions, or -1 where it is not fixed.
func (e *entry) dimensions(yield func(int64) bool) {
	var bounds entry
	for kind, child := range e.children {
		if kind != tagSubrangeType {
			continue
		}
		count := int64(-1)
		if child.read(&bounds); bounds.has(atCount) && bounds.classes[atCount] == classConstant {
			count = int64(bounds.values[atCount])
		} else if bounds.has(atUpperBound) && bounds.classes[atUpperBound] == classConstant {
			count = int64(bounds.values[atUpperBound]) + 1
		}
		if !yield(count) {
			return
		}
	}
}
