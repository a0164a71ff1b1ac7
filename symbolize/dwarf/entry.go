package dwarf

import "github.com/wherefrom/wherefrom/symbolize/internal/cursor"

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

// read decodes the entry into e, which need not be cleared first.
func (r ref) read(e *entry) {
	u := r.unit
	c := u.cursor(int(r.pos))
	e.ref, e.abbrev = r, nil
	if code := c.Uleb(); code != 0 {
		e.abbrev = u.abbrevs.find(code)
		for _, f := range e.fields {
			var value uint64
			switch {
			case f.width < 0:
				f.class, value = u.value(&c, f.class, f.width)
			case f.attr == atIgnored:
				c.Pos += int(f.width)
			case f.width == 4:
				value = uint64(c.U32())
			case f.width == 1:
				value = uint64(c.U8())
			case f.width == 0:
				value = uint64(f.implicit)
			default:
				value = c.Uint(int(f.width))
			}
			e.classes[f.attr], e.values[f.attr] = f.class, value
		}
	}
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
