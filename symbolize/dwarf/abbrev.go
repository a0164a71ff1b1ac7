package dwarf

import (
	"math"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A role is what the outline does with an entry.
type role uint8

const (
	roleNone     role = iota
	roleOpaque        // nothing in it matters
	roleScope         // it qualifies the names in it
	roleAbstract      // a function with no code here
	roleFunction
	roleInlined
	roleCall
	roleVariable
)

// A field is one attribute of an abbreviation, or a stretch of fixed size of attributes that are ignored.
type field struct {
	attr     attr
	class    class
	width    width
	implicit int32 // the value, if the width is 0
}

// An abbrev is the shape that some entries share.
type abbrev struct {
	fields []field
	has    uint64 // a bit for each attr
	// Skipping an entry walks fields[:variable], and then steps over tail bytes.
	variable, tail  int32
	tag             tag
	role            role
	hasChildren     bool
	endsWithSibling bool // its last four bytes point at its next sibling
}

type abbrevTable struct {
	dense  []abbrev // by code, less one; producers number from 1 without gaps
	sparse map[uint64]*abbrev
}

type abbrevKey struct {
	table *byte
	encoding
}

func (t *abbrevTable) find(code uint64) *abbrev {
	if code-1 < uint64(len(t.dense)) {
		return &t.dense[code-1]
	}
	return t.findSparse(code)
}

func (t *abbrevTable) findSparse(code uint64) *abbrev {
	a := t.sparse[code]
	if a == nil {
		cursor.Fail("abbreviation %d is not defined", code)
	}
	return a
}

// An abbrevParser keeps the memory of the last table that it parsed.
type abbrevParser struct {
	fields  []field
	abbrevs []abbrev
	codes   []uint64
	table   abbrevTable
}

// parse reads the table at the start of data. The result is good until the next call.
func (p *abbrevParser) parse(data []byte, e encoding) *abbrevTable {
	p.fields, p.abbrevs, p.codes = p.fields[:0], p.abbrevs[:0], p.codes[:0]
	inOrder := true
	for c := (cursor.Cursor{Data: data}); c.Left() > 0; {
		code := c.Uleb()
		if code == 0 {
			break
		}
		p.abbrevs, p.codes = append(p.abbrevs, p.parseOne(&c, e)), append(p.codes, code)
		inOrder = inOrder && code == uint64(len(p.codes))
	}
	p.table = abbrevTable{dense: p.abbrevs}
	if !inOrder {
		p.table = abbrevTable{sparse: make(map[uint64]*abbrev, len(p.codes))}
		for i, code := range slices.Backward(p.codes) {
			p.table.sparse[code] = &p.abbrevs[i]
		}
	}
	return &p.table
}

func (p *abbrevParser) parseOne(c *cursor.Cursor, e encoding) abbrev {
	a := abbrev{tag: tag(c.Uleb()), hasChildren: c.U8() != 0}
	first := len(p.fields)
	hasBlockLocation := false
	for {
		name, form := c.Uleb(), c.Uleb()
		if name == 0 && form == 0 {
			break
		}
		f := field{attr: attrOf(name), implicit: 1}
		f.class, f.width = e.form(form)
		if form == formImplicitConst {
			f.implicit = int32(c.Sleb())
		}
		a.has |= 1 << f.attr
		a.endsWithSibling = name == codeSibling && f.class == classUnitRef && f.width == 4
		hasBlockLocation = hasBlockLocation || f.attr == atLocation && f.class == classBlock

		last := len(p.fields) - 1
		if f.attr == atIgnored && f.width >= 0 && last >= first && p.fields[last].attr == atIgnored &&
			p.fields[last].width >= 0 && p.fields[last].width <= math.MaxInt8-f.width {
			p.fields[last].width += f.width
		} else {
			p.fields = append(p.fields, f)
		}
		if a.tail += int32(f.width); f.width < 0 {
			a.variable, a.tail = int32(len(p.fields)-first), 0
		}
	}
	a.fields, a.role = p.fields[first:], roleOf(&a, hasBlockLocation)
	return a
}

func roleOf(a *abbrev, hasBlockLocation bool) role {
	switch a.tag {
	case tagNamespace, tagModule, tagStructureType, tagClassType, tagUnionType:
		return roleScope
	case tagEnumerationType:
		if !a.endsWithSibling { // rustc, which gives no siblings, declares methods in one
			return roleScope
		}
		return roleOpaque
	case tagSubroutineType, tagArrayType:
		return roleOpaque
	case tagSubprogram:
		if a.has&(1<<atLowPC|1<<atRanges) != 0 {
			return roleFunction
		}
		return roleAbstract
	case tagInlinedSubroutine:
		return roleInlined
	case tagCallSite, tagGNUCallSite:
		return roleCall
	case tagVariable:
		if hasBlockLocation {
			return roleVariable
		}
	}
	return roleNone
}

// linksUnits reports whether any abbreviation of the whole section lets one unit refer to another.
func linksUnits(section []byte) (linked bool) {
	linked = true // if the section cannot be read to its end
	defer cursor.Catch(new(error), "")
	for c := (cursor.Cursor{Data: section}); c.Left() > 0; {
		if c.Uleb() == 0 {
			continue
		}
		c.Uleb()
		c.U8()
		for name, form := c.Uleb(), c.Uleb(); name|form != 0; name, form = c.Uleb(), c.Uleb() {
			switch form {
			case formRefAddr, formRefSig8, formIndirect:
				return true
			case formImplicitConst:
				c.Uleb()
			}
		}
	}
	return false
}
