package ocaml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/marshal"
)

// An event's typing environment is a chain of links, each with the one before in its first field. These
// are the tags of those that a function's parameters can add. The chains of a unit's events share their links.
const (
	linkValue       = 0 // then an identifier, and a description: type, kind, location
	linkType        = 1
	linkOpen        = 7
	linkConstraints = 9
	linkUnbound     = 12 // the function itself, for the compiler to suggest a missing "rec"
)

// maxLinks bounds the walk over a function's parameters, and over the functions of one "let rec".
const maxLinks = 1 << 10

// bindings is every value that some event of a unit has in scope. Only there is a function's type recorded.
type bindings struct {
	byIdentifier map[marshal.Value]marshal.Value
	byPlace      map[bindingPlace][]marshal.Value
	expressions  []position // where each that has an event starts, sorted
}

// A bindingPlace is a name, and the environment that it was added to.
type bindingPlace struct {
	environment marshal.Value
	name        string
}

func collectBindings(events []event) bindings {
	b := bindings{map[marshal.Value]marshal.Value{}, map[bindingPlace][]marshal.Value{}, nil}
	seen := map[marshal.Value]bool{}
	for i := range events {
		if kind := events[i].kind; !kind.IsInt() || kind.Int() != kindPseudo {
			b.expressions = append(b.expressions, decodePosition(events[i].location.Field(0)))
		}
		for link := events[i].environment; link.Len() > 0 && !seen[link]; link = link.Field(0) {
			if seen[link] = true; link.Tag() == linkValue {
				place := bindingPlace{link.Field(0), identifierName(link.Field(1))}
				b.byIdentifier[link.Field(1)] = link
				if len(b.byPlace[place]) < maxLinks {
					b.byPlace[place] = append(b.byPlace[place], link)
				}
			}
		}
	}
	slices.SortFunc(b.expressions, comparePositions)
	return b
}

func comparePositions(a, b position) int {
	return cmp.Or(strings.Compare(a.file, b.file), cmp.Compare(a.offset, b.offset))
}

// adjoin reports whether no expression starts between two positions.
func (b bindings) adjoin(from, to position) bool {
	from.offset++
	next, _ := slices.BinarySearchFunc(b.expressions, from, comparePositions)
	return next == len(b.expressions) || comparePositions(b.expressions[next], to) >= 0
}

func identifierName(identifier marshal.Value) string { return identifier.Field(0).Text() }
func bindingType(link marshal.Value) marshal.Value   { return link.Field(2).Field(0) }
func bindingStart(link marshal.Value) position {
	return decodePosition(link.Field(2).Field(2).Field(0))
}

// typeOfFunction finds the binding of the function that an event begins. A name is not enough to go by,
// as an earlier value of that name may be the only one that any event has in scope.
func (b bindings) typeOfFunction(e *event) (t marshal.Value, found bool) {
	name := ownIdentifier(e.name)
	if name == "" {
		return t, false
	}
	link, found := b.byIdentifier[recursiveIdentifier(e.variables, name)]
	if !found {
		link, found = b.plainBinding(e, name)
	}
	if !found {
		return t, false
	}
	return bindingType(link), true
}

// ownIdentifier is what "let" binds in a function of this name, or nothing for a method or an anonymous function.
func ownIdentifier(name string) string {
	if _, operator, found := strings.Cut(name, ".("); found && strings.Count(name, "(") == 1 && strings.HasSuffix(name, ")") {
		if operator == "fun)" {
			return ""
		}
		return strings.TrimSuffix(operator, ")")
	}
	if last := name[strings.LastIndexByte(name, '.')+1:]; last != name && !strings.ContainsAny(last, "#)") {
		return last
	}
	return ""
}

// recursiveIdentifier finds a name among the functions that one "let rec" made with the event's own.
//
// Up to 5.1 the compilation environment's third field is a table of them. From 5.2 its second field may
// hold a table of all that the closure has, in which they have tag 1. A table is a search tree.
func recursiveIdentifier(variables marshal.Value, name string) (identifier marshal.Value) {
	mixed := variables.Len() < 3
	node := variables.Field(variables.Len() - 1)
	if mixed && !node.IsInt() {
		node = node.Field(0)
	}
	for steps := 0; !node.IsInt() && steps < maxLinks; steps++ {
		entry := node.Field(1)
		switch other := identifierName(entry.Field(0)); {
		case name < other:
			node = node.Field(0)
		case name > other:
			node = node.Field(2)
		case mixed && entry.Field(1).Tag() != 1:
			return identifier
		default:
			return entry.Field(0)
		}
	}
	return identifier
}

// plainBinding relies on "let f x = ..." adding f to the very environment that it added x to, and on f
// standing right before the parameters.
func (b bindings) plainBinding(e *event, name string) (best marshal.Value, found bool) {
	first := decodePosition(e.location.Field(0))
	link := e.environment
	for range maxLinks {
		for _, candidate := range b.byPlace[bindingPlace{link, name}] {
			if at := bindingStart(candidate); at.file == first.file && at.offset < first.offset && (!found || at.offset > bindingStart(best).offset) {
				best, found = candidate, true
			}
		}
		switch tag := link.Tag(); {
		case found:
			return best, b.adjoin(bindingStart(best), first)
		case tag == linkValue:
			if at := bindingStart(link); at.file == first.file && at.offset >= 0 && at.offset < first.offset {
				first = at
			}
		case tag != linkType && tag != linkOpen && tag != linkConstraints && tag != linkUnbound:
			return best, false
		}
		link = link.Field(0)
	}
	return best, false
}
