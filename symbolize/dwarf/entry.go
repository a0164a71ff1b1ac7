package dwarf

import (
	"encoding/binary"
	"math"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A ref is where an entry is. The zero ref is no entry.
type ref struct {
	unit *unit
	pos  uint32
}

func (r ref) valid() bool { return r.unit != nil }

// key is the ref as one word, which maps are fastest with.
func (r ref) key() uint64 { return uint64(r.unit.serial)<<32 | uint64(r.pos) }

// An entry is a debugging information entry, with the raw values of the attributes that matter here.
type entry struct {
	ref
	*abbrev // nil for the entry that ends a list of children
	classes [attrCount]class
	values  [attrCount]uint64
}

// read decodes the entry into e, which need not be cleared first. It is fast because values of every fixed
// width take the same path, with no branch to mispredict: eight bytes are read, and masked.
func (r ref) read(e *entry) {
	u := r.unit
	data, pos := u.data, int(r.pos)+1
	code := uint64(data[pos-1])
	if code >= 0x80 {
		code, pos = cursor.UlebAt(data, pos-1)
	}
	if e.ref, e.abbrev = r, nil; code == 0 {
		return
	}
	a, lastWord := u.abbrevs.find(code), u.lastWord
	e.abbrev = a
	for _, f := range a.fields {
		if f.width < 0 || pos > lastWord {
			pos = e.readField(f, pos)
			continue
		}
		e.classes[f.attr] = f.class
		e.values[f.attr] = binary.LittleEndian.Uint64(data[pos:])&^(math.MaxUint64<<(8*uint(f.width))) | uint64(f.implicit)
		pos += int(f.width)
	}
}

// readField decodes a value of any width and byte order, and gives the position after it.
func (e *entry) readField(f field, pos int) int {
	c := e.unit.cursor(pos)
	class, value := e.unit.value(&c, f.class, f.width)
	e.classes[f.attr], e.values[f.attr] = class, value|uint64(f.implicit)
	return c.Pos
}

// skipFields gives the position after the attributes of an entry, in one step if their sizes are fixed.
func (u *unit) skipFields(a *abbrev, pos int) int {
	if a.variable > 0 {
		pos = u.skipVariableFields(a.fields[:a.variable], pos)
	}
	return pos + int(a.tail)
}

func (u *unit) skipVariableFields(fields []field, pos int) int {
	data := u.data
	for _, f := range fields {
		switch {
		case f.width >= 0:
			pos += int(f.width)
		case f.width == widthString:
			for pos++; data[pos-1] != 0; pos++ { // these are short, so a call would cost more
			}
		case f.width >= widthSleb:
			for pos++; data[pos-1] >= 0x80; pos++ {
			}
		case f.width == widthBlockUleb && data[pos] < 0x80:
			pos += 1 + int(data[pos])
		default:
			c := u.cursor(pos)
			u.value(&c, f.class, f.width)
			pos = c.Pos
		}
	}
	return pos
}

// children yields the tag of each of the entry's children, and where it is.
func (r ref) children(yield func(tag, ref) bool) {
	u := r.unit
	c := u.cursor(int(r.pos))
	parent := u.abbrevs.find(c.Uleb())
	if !parent.hasChildren {
		return
	}
	c.Pos = u.skipFields(parent, c.Pos)
	for depth := 1; depth > 0 && c.Left() > 0; {
		start := c.Pos
		code := c.Uleb()
		if code == 0 {
			depth--
			continue
		}
		a := u.abbrevs.find(code)
		if depth == 1 && !yield(a.tag, ref{u, uint32(start)}) {
			return
		}
		if c.Pos = u.skipFields(a, c.Pos); a.hasChildren {
			if a.endsWithSibling {
				c.Pos = u.sibling(c.Pos)
			} else {
				depth++
			}
		}
	}
}

// sibling follows the pointer that ends at pos.
func (u *unit) sibling(pos int) int {
	c := u.cursor(pos - 4)
	next := int(c.U32())
	if next < pos || next > len(u.data) {
		cursor.Fail("an entry's sibling is not after it")
	}
	return next
}

func (e *entry) has(a attr) bool { return e.abbrev != nil && e.abbrev.has&(1<<a) != 0 }

// constant is an attribute's number, or 0.
func (e *entry) constant(a attr) uint64 {
	if e.has(a) && e.classes[a] == classConstant {
		return e.values[a]
	}
	return 0
}

func (e *entry) flag(a attr) bool { return e.constant(a) != 0 }

// address is an attribute's address, or 0.
func (e *entry) address(a attr) uint64 {
	switch {
	case !e.has(a):
		return 0
	case e.classes[a] == classAddressIndex:
		return e.unit.indexedAddress(e.values[a])
	}
	return e.values[a]
}

// text is an attribute's string, or "". It may share the unit's bytes, so it must not outlive the job.
func (e *entry) text(a attr) string {
	if !e.has(a) {
		return ""
	}
	return e.unit.text(e.unit.data, e.classes[a], e.values[a])
}

// reference is the entry that an attribute points at. There is none if that is in a file that is missing.
func (e *entry) reference(a attr) ref {
	if !e.has(a) {
		return ref{}
	}
	switch s, value := e.unit.source, e.values[a]; e.classes[a] {
	case classUnitRef:
		return e.unit.ref(value)
	case classSectionRef:
		if e.unit.isSplit {
			return e.unit.ref(value - e.unit.offset)
		}
		return s.entryAt(value)
	case classSupplementRef:
		if s.supplement != nil {
			return s.supplement.entryAt(value)
		}
	case classSignatureRef:
		return s.typeBySignature(value)
	}
	return ref{}
}

// maxHops bounds every chase through references, which a damaged file can make circular.
const maxHops = 64

// follow reads into e the entry that it completes, and reports whether there is one.
func (e *entry) follow() bool {
	next := e.reference(atOrigin)
	if !next.valid() {
		next = e.reference(atSpecification)
	}
	if next.valid() {
		next.mustRead(e)
	}
	return next.valid()
}

// mustRead is read for the target of a reference.
func (r ref) mustRead(e *entry) {
	if r.read(e); e.abbrev == nil {
		cursor.Fail("a reference leads to no entry")
	}
}
