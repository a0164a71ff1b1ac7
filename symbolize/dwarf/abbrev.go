package dwarf

import (
	"math"
	"slices"
	"sync"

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
	implicit int32 // the value if the width is 0, and else 0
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
	forms   formTable
}

// parse reads the table at the start of data. The result is good until the next call.
func (p *abbrevParser) parse(data []byte, e encoding) *abbrevTable {
	p.fields, p.abbrevs, p.codes = p.fields[:0], p.abbrevs[:0], p.codes[:0]
	if p.forms.encoding != e {
		p.forms = formTable{encoding: e}
	}
	for pos := 0; pos < len(data) && data[pos] != 0; {
		var code uint64
		code, pos = cursor.UlebAt(data, pos)
		p.abbrevs, p.codes = append(p.abbrevs, abbrev{}), append(p.codes, code)
		pos = p.parseOne(&p.abbrevs[len(p.abbrevs)-1], data, pos)
	}
	p.table = newAbbrevTable(p.abbrevs, p.codes)
	return &p.table
}

func newAbbrevTable(abbrevs []abbrev, codes []uint64) abbrevTable {
	inOrder := true
	for i, code := range codes {
		inOrder = inOrder && code == uint64(i+1)
	}
	if inOrder {
		return abbrevTable{dense: abbrevs}
	}
	sparse := make(map[uint64]*abbrev, len(codes))
	for i, code := range slices.Backward(codes) {
		sparse[code] = &abbrevs[i]
	}
	return abbrevTable{sparse: sparse}
}

var abbrevParsers = sync.Pool{New: func() any { return new(abbrevParser) }}

// parseToKeep reads a table into memory of just its size.
func parseToKeep(data []byte, e encoding) *abbrevTable {
	p := abbrevParsers.Get().(*abbrevParser)
	defer abbrevParsers.Put(p)
	p.parse(data, e)
	abbrevs, fields := slices.Clone(p.abbrevs), slices.Clone(p.fields)
	for i := range abbrevs {
		n := len(abbrevs[i].fields)
		abbrevs[i].fields, fields = fields[:n], fields[n:]
	}
	return new(newAbbrevTable(abbrevs, p.codes))
}

// parseOne reads the abbreviation whose tag is at pos, and gives the position after it.
func (p *abbrevParser) parseOne(a *abbrev, data []byte, pos int) int {
	code, pos := cursor.UlebAt(data, pos)
	a.tag, a.hasChildren = tag(code), data[pos] != 0
	fields, first := p.fields, len(p.fields)
	hasBlockLocation := false
	for pos++; ; {
		var name, form uint64
		name, pos = cursor.UlebAt(data, pos)
		if form, pos = cursor.UlebAt(data, pos); name|form == 0 {
			break
		}
		f := p.forms.field(form)
		if f.attr = attrOf(name); form == formImplicitConst {
			c := cursor.Cursor{Data: data, Pos: pos}
			f.implicit = int32(c.Sleb())
			pos = c.Pos
		}
		a.has |= 1 << (f.attr & 63)
		a.endsWithSibling = name == codeSibling && f.class == classUnitRef && f.width == 4
		hasBlockLocation = hasBlockLocation || f.attr == atLocation && f.class == classBlock

		last := len(fields) - 1
		if f.attr == atIgnored && f.width >= 0 && last >= first && fields[last].attr == atIgnored &&
			fields[last].width >= 0 && fields[last].width <= math.MaxInt8-f.width {
			fields[last].width += f.width
		} else {
			fields = append(fields, f)
		}
		if a.tail += int32(f.width); f.width < 0 {
			a.variable, a.tail = int32(len(fields)-first), 0
		}
	}
	p.fields, a.fields, a.role = fields, fields[first:], roleOf(a, hasBlockLocation)
	return pos
}

// A formTable remembers what the usual forms mean, since a switch on them is mispredicted more often than not.
type formTable struct {
	encoding
	fields [64]field
	known  uint64
}

func (t *formTable) field(form uint64) (f field) {
	if t.known>>form&1 != 0 {
		return t.fields[form%64]
	}
	if f.class, f.width = t.form(form); form == formFlagPresent {
		f.implicit = 1
	}
	if form < 64 {
		t.fields[form], t.known = f, t.known|1<<form
	}
	return f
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
	for pos := 0; pos < len(section); {
		var code, name, form uint64
		if code, pos = cursor.UlebAt(section, pos); code == 0 {
			continue
		}
		_, pos = cursor.UlebAt(section, pos)
		for pos++; ; {
			name, pos = cursor.UlebAt(section, pos)
			if form, pos = cursor.UlebAt(section, pos); name|form == 0 {
				break
			}
			switch form {
			case formRefAddr, formRefSig8, formIndirect:
				return true
			case formImplicitConst:
				_, pos = cursor.UlebAt(section, pos)
			}
		}
	}
	return false
}
