package dwarf

import (
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// An outline is the little that is kept from a walk over all of a unit's entries.
type outline struct {
	scopes []nameScope // in the order of the unit
	marks  []mark
	// typed is false for a unit built with -g1 or the like, whose functions only seem to take and return nothing.
	typed bool
}

// A nameScope is a namespace or type that has entries in it.
type nameScope struct {
	start, end uint32
	parent     int32  // -1 at the top
	function   uint32 // the function that it is local to, or 0
}

// A mark is an entry with code, a call site or a variable.
type mark struct {
	pos    uint32
	parent int32 // the function or inlined copy that it is in, or -1
	end    int32 // the first mark that is not in it
	role   role
}

// A level is what holds for the children of one entry.
type level struct {
	scope, mark int32
	function    uint32
	role        role
}

// An outliner keeps the memory of the last outline that it made.
type outliner struct {
	outline
	stack []level
}

// outlineWith gives the unit's outline. Unless the unit is kept, it is good until the outliner's next use. So
// are the marks in any case, as only the unit's own worker reads them; but those of Go's units are read by all.
func (u *unit) outlineWith(o *outliner) *outline {
	u.outlined.Do(func() {
		borrowed := o != nil
		if !borrowed {
			o = new(outliner)
		}
		u.outlineErr = o.walk(u)
		u.outline = o.outline
		if u.kept && borrowed {
			u.outline.scopes = slices.Clone(o.scopes)
			if u.root.language == langGo {
				u.outline.marks = slices.Clone(o.marks)
			}
		}
	})
	cursor.Check(u.outlineErr)
	return &u.outline
}

// walk visits every entry that could hold something of interest. It is the hottest loop of indexing, and
// is fast because it decodes no attribute: most entries are one table lookup and one addition.
func (o *outliner) walk(u *unit) (err error) {
	defer cursor.Catch(&err, "its entries")
	o.scopes, o.marks, o.stack = o.scopes[:0], o.marks[:0], o.stack[:0]
	data, abbrevs, here := u.data, u.abbrevs, level{scope: -1, mark: -1}
	var seen uint64
	for pos := u.first; pos != len(data); {
		start, code := pos, uint64(data[pos])
		if pos++; code >= 0x80 {
			code, pos = cursor.UlebAt(data, start)
		}
		if code == 0 {
			if len(o.stack) > 0 { // beyond the last level, zeros are padding
				here = o.leave(here, pos)
			}
			continue
		}
		a := abbrevs.find(code)
		pos, seen = u.skipFields(a, pos), seen|a.has
		if a.role >= roleFunction {
			o.marks = bulk.Append(o.marks, mark{uint32(start), here.mark, int32(len(o.marks) + 1), a.role})
		}
		if !a.hasChildren {
			continue
		}
		if a.endsWithSibling && (a.role == roleOpaque || a.role == roleCall) {
			pos = u.sibling(pos)
			continue
		}
		o.stack = append(o.stack, here)
		switch here.role = a.role; a.role {
		case roleScope:
			o.scopes = bulk.Append(o.scopes, nameScope{uint32(start), uint32(len(data)), here.scope, here.function})
			here.scope, here.function = int32(len(o.scopes)-1), 0
		case roleAbstract:
			here.function = uint32(start)
		case roleFunction:
			here.function, here.mark = uint32(start), int32(len(o.marks)-1)
		case roleInlined:
			here.mark = int32(len(o.marks) - 1)
		}
	}
	if len(o.stack) > 1 { // some producers leave out the zero that ends the unit's own children
		cursor.Fail("it ends inside an entry")
	}
	o.typed = seen&(1<<atType) != 0
	return nil
}

// leave closes a list of children that ends at pos, and gives the level around it.
func (o *outliner) leave(here level, pos int) level {
	switch here.role {
	case roleScope:
		o.scopes[here.scope].end = uint32(pos)
	case roleFunction, roleInlined:
		o.marks[here.mark].end = int32(len(o.marks))
	}
	outer := o.stack[len(o.stack)-1]
	o.stack = o.stack[:len(o.stack)-1]
	return outer
}

// container gives the namespace or type that an entry is in, if any. For a local type that has members, it
// gives the function instead.
func (r ref) container() (outer ref, isFunction bool) {
	scopes := r.unit.outlineWith(nil).scopes
	i := int32(sort.Search(len(scopes), func(i int) bool { return scopes[i].start > r.pos }) - 1)
	if i >= 0 && scopes[i].start == r.pos {
		if scopes[i].function != 0 {
			return ref{r.unit, scopes[i].function}, true
		}
		i = scopes[i].parent
	}
	for i >= 0 && scopes[i].end <= r.pos {
		i = scopes[i].parent
	}
	if i < 0 {
		return ref{}, false
	}
	return ref{r.unit, scopes[i].start}, false
}
