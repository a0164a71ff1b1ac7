// Package printtyp prints the types in bytecode's debug events as the OCaml compiler prints them.
//
// A type is a node of the compiler's own graph: a record whose first field is one of the constructors
// below. Unification leaves links in the graph, and objects and variants can make it cyclic.
package printtyp

import (
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/marshal"
)

// The tags of Types.type_desc.
const (
	tNil     = iota - 1
	tVar     // name option
	tArrow   // label, argument, result
	tTuple   // elements, from 5.4 each with a label option
	tConstr  // path, arguments
	tObject  // fields, a reference to an optional class path and arguments
	tField   // name, kind, type, the other fields
	tLink    // type
	_        // only while the compiler copies a type
	tVariant // row
	tUnivar  // name option
	tPoly    // type, variables
	tPackage // path, constraints
)

// A Release is the number that ends a bytecode file's magic.
type Release int

// The releases at which the graph changed, and the last that is known.
const (
	Release408 Release = 25
	Release413 Release = 30
	Release414 Release = 31
	Release54  Release = 36
)

// A graph is one type's view of the nodes. Every step spends fuel, which ends a walk through a damaged
// graph, and through a shared one whose text would be too long to be of use.
type graph struct {
	release Release
	fuel    int
}

func (g *graph) step() {
	if g.fuel--; g.fuel < 0 {
		cursor.Fail("the type is too large")
	}
}

func (g *graph) list(v marshal.Value) (items []marshal.Value) {
	for item := range v.Items() {
		g.step()
		items = append(items, item)
	}
	return items
}

func desc(t marshal.Value) marshal.Value { return t.Field(0) }

// repr follows links to the node that stands for a type.
func (g *graph) repr(t marshal.Value) marshal.Value {
	for g.step(); desc(t).Tag() == tLink; g.step() {
		t = desc(t).Field(0)
	}
	return t
}

func isVariable(t marshal.Value) bool { return desc(t).Tag() == tVar || desc(t).Tag() == tUnivar }

// proxy is the node that bears a type's name: for an open object or variant, its row variable.
func (g *graph) proxy(t marshal.Value) marshal.Value {
	switch desc(t).Tag() {
	case tVariant:
		if r := g.row(t); !r.static() {
			return r.more
		}
	case tObject:
		if _, rest := g.methods(t); desc(rest).Tag() != tNil {
			return rest
		}
	}
	return t
}

// A member is a method, an element of a tuple or a constraint of a package.
type member struct {
	name string
	typ  marshal.Value
}

// methods lists an object's public methods by name, and gives what ends them.
func (g *graph) methods(t marshal.Value) (methods []member, rest marshal.Value) {
	for rest = g.repr(desc(t).Field(0)); desc(rest).Tag() == tField; rest = g.repr(desc(rest).Field(3)) {
		if field := desc(rest); g.isPublic(field.Field(1)) {
			methods = append(methods, member{field.Field(0).Text(), field.Field(2)})
		}
	}
	slices.SortStableFunc(methods, func(a, b member) int { return strings.Compare(a.name, b.name) })
	return methods, rest
}

func (g *graph) isPublic(kind marshal.Value) bool {
	for ; !kind.IsInt(); g.step() {
		if kind = kind.Field(0); g.release >= Release414 {
			continue
		}
		if kind = kind.Field(0); kind.IsInt() { // a reference to None
			return false
		}
		kind = kind.Field(0)
	}
	if g.release >= Release414 {
		return kind.Int() == 1
	}
	return kind.Int() == 0
}

// class gives the class that an object type is known by, if any, and whether the type is open, as #c is.
func (g *graph) class(t marshal.Value) (path marshal.Value, arguments []marshal.Value, open, named bool) {
	name := desc(t).Field(1).Field(0)
	if name.IsInt() {
		return path, nil, false, false
	}
	arguments = g.list(name.Field(0).Field(1))
	rest := g.repr(arguments[0])
	return name.Field(0).Field(0), arguments[1:], isVariable(rest), isVariable(rest) || desc(rest).Tag() == tNil
}

func (g *graph) elements(t marshal.Value) (elements []member) {
	for _, element := range g.list(desc(t).Field(0)) {
		if g.release < Release54 {
			elements = append(elements, member{"", element})
		} else {
			elements = append(elements, member{optionalText(element.Field(0)), element.Field(1)})
		}
	}
	return elements
}

func optionalText(option marshal.Value) string {
	if option.IsInt() {
		return ""
	}
	return option.Field(0).Text()
}

// signature gives the module type and the constraints of a first-class module.
func (g *graph) signature(t marshal.Value) (path marshal.Value, constraints []member) {
	d := desc(t)
	if g.release >= Release54 {
		d = d.Field(0)
	}
	var types []marshal.Value
	if g.release < Release413 {
		types = g.list(d.Field(2))
	}
	for i, item := range g.list(d.Field(1)) {
		switch {
		case g.release < Release413:
			constraints = append(constraints, member{g.longident(item), types[i]})
		case g.release < Release54:
			constraints = append(constraints, member{g.longident(item.Field(0)), item.Field(1)})
		default:
			var words []string
			for _, word := range g.list(item.Field(0)) {
				words = append(words, word.Text())
			}
			constraints = append(constraints, member{strings.Join(words, "."), item.Field(1)})
		}
	}
	return d.Field(0), constraints
}

func (g *graph) longident(v marshal.Value) string {
	if g.step(); v.Tag() == 0 {
		return v.Field(0).Text()
	}
	return g.longident(v.Field(0)) + "." + v.Field(1).Text()
}

// path spells a Path.t, less the Stdlib that every file opens.
func (g *graph) path(v marshal.Value) string {
	const ident, dot, apply = 0, 1, 2
	switch g.step(); v.Tag() {
	case ident:
		return v.Field(0).Field(0).Text()
	case dot:
		if outer := g.path(v.Field(0)); outer != "Stdlib" {
			return outer + "." + v.Field(1).Text()
		}
		return v.Field(1).Text()
	case apply:
		return g.path(v.Field(0)) + "(" + g.path(v.Field(1)) + ")"
	}
	if v.Field(1).IsInt() { // the inline record of an extension constructor
		return g.path(v.Field(0))
	}
	return g.path(v.Field(0)) + "." + v.Field(1).Field(0).Text()
}

// A row is the content of a polymorphic variant type.
type row struct {
	tags   []tag // by label, less those that are absent
	more   marshal.Value
	closed bool
	name   marshal.Value // an optional path and arguments
}

type tag struct {
	label     string
	present   bool
	constant  bool
	arguments []marshal.Value // all must hold
}

func (g *graph) row(t marshal.Value) (r row) {
	closedField := 2
	if g.release < Release414 {
		closedField = 3
	}
	for r.more = t; desc(r.more).Tag() == tVariant; {
		d := desc(r.more).Field(0)
		for _, field := range g.list(d.Field(0)) {
			if found, ok := g.tag(field); ok {
				r.tags = append(r.tags, found)
			}
		}
		r.more, r.closed, r.name = g.repr(d.Field(1)), d.Field(closedField).Int() != 0, d.Field(closedField+2)
	}
	slices.SortStableFunc(r.tags, func(a, b tag) int { return strings.Compare(a.label, b.label) })
	return r
}

// tag follows a field of a row through its unifications. It reports false for one that is absent.
func (g *graph) tag(field marshal.Value) (t tag, ok bool) {
	const present, either = 0, 1
	t.label = field.Field(0).Text()
	state := field.Field(1)
	for ; state.Tag() == either; g.step() {
		t.constant = state.Field(0).Int() != 0
		for _, argument := range g.list(state.Field(1)) {
			if !slices.ContainsFunc(t.arguments, func(other marshal.Value) bool { return g.equal(argument, other) }) {
				t.arguments = append(t.arguments, argument)
			}
		}
		state = state.Field(3).Field(0)
		switch {
		case state.IsInt() && (g.release < Release414 || state.Int() == 1): // unified with nothing
			return t, true
		case g.release < Release414:
			state = state.Field(0)
		}
	}
	if state.Tag() != present {
		return t, false
	}
	t.present, t.constant = true, state.Field(0).IsInt()
	switch {
	case t.constant:
		t.arguments = nil
	case len(t.arguments) > 0:
		t.arguments = t.arguments[:1]
	default:
		t.arguments = []marshal.Value{state.Field(0).Field(0)}
	}
	return t, true
}

// equal reports whether two types are plainly the same, which the parts of a conjunction often are.
func (g *graph) equal(a, b marshal.Value) bool {
	a, b = g.repr(a), g.repr(b)
	switch tag := desc(a).Tag(); {
	case a == b:
		return true
	case tag != desc(b).Tag(), tag != tTuple && tag != tConstr:
		return false
	case tag == tConstr && g.path(desc(a).Field(0)) != g.path(desc(b).Field(0)):
		return false
	}
	return slices.EqualFunc(g.children(a), g.children(b), g.equal)
}

func (r *row) allPresent() bool {
	return !slices.ContainsFunc(r.tags, func(t tag) bool { return !t.present })
}

// static reports whether the row can neither gain nor lose a tag.
func (r *row) static() bool { return r.closed && r.allPresent() }

// named reports whether the row can go by the abbreviation that it came from.
func (r *row) named() bool {
	return !r.name.IsInt() && !slices.ContainsFunc(r.tags, func(t tag) bool {
		return !t.present && (!r.closed || t.constant && len(t.arguments) != 0 || !t.constant && len(t.arguments) != 1)
	})
}

// children lists the types that are printed as parts of a type.
func (g *graph) children(t marshal.Value) (children []marshal.Value) {
	var members []member
	switch d := desc(t); d.Tag() {
	case tArrow:
		return []marshal.Value{d.Field(1), d.Field(2)}
	case tConstr:
		return g.list(d.Field(1))
	case tPoly:
		return []marshal.Value{d.Field(0)}
	case tVariant:
		r := g.row(t)
		if r.named() {
			return g.list(r.name.Field(0).Field(1))
		}
		for _, tag := range r.tags {
			children = append(children, tag.arguments...)
		}
	case tObject:
		if _, arguments, _, named := g.class(t); named {
			return arguments
		}
		members, _ = g.methods(t)
	case tTuple:
		members = g.elements(t)
	case tPackage:
		_, members = g.signature(t)
	}
	for _, m := range members {
		children = append(children, m.typ)
	}
	return children
}
