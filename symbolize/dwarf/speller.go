package dwarf

import (
	"cmp"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/names"
)

// A speller writes names and types in the syntax of their language. It spells each named type and scope
// once for a unit, into memory that the next unit reuses.
type speller struct {
	language language
	scopes   bulk.Map[spelling]
	cTypes   bulk.Map[cType]
	arena    bulk.Arena

	out []byte // the type being written
	// unknown is set when a part of that type cannot be known, and so none of it is given.
	unknown bool
	steps   int
	lists   []ref
}

// A spelling is what a namespace or type is called.
type spelling struct {
	qualified string
	namespace string // the named namespaces that it is in, or is
	isOpen    bool   // only namespaces lead to it, itself included
	unnamed   bool
	partial   bool // a part of it is in a dwz file that is missing
}

func (s *speller) reset() {
	s.scopes.Reset()
	s.cTypes.Reset()
	s.arena.Reset()
}

// join keeps a name that is qualified by a scope, in the spelling that gdb gives C++.
func (s *speller) join(scope, name string) string {
	joined := s.arena.Room(len(scope) + len(name) + len(name)/8 + 2)
	if scope != "" {
		joined = append(append(joined, scope...), "::"...)
	}
	if s.language == langC || s.language == langCpp {
		joined = names.AppendCanonical(joined, name)
	} else {
		joined = append(joined, name...)
	}
	return cursor.String(s.arena.Keep(joined))
}

// outer is the spelling of what an entry is in. A function is in no name of a type, as in gdb.
func (s *speller) outer(r ref, hops int) spelling {
	container, isFunction := r.container()
	switch {
	case !container.valid():
		return spelling{isOpen: true}
	case isFunction:
		var d declaration
		d.gather(container)
		return spelling{namespace: s.guardedOuter(d.last, hops).namespace}
	}
	return s.spell(container, hops+1)
}

func (s *speller) guardedOuter(r ref, hops int) spelling {
	if hops > maxHops {
		cursor.Fail("scopes nest in a circle")
	}
	return s.outer(r, hops+1)
}

// spell gives the qualified name of a namespace or of a type that has a name of its own.
func (s *speller) spell(r ref, hops int) spelling {
	if known, ok := s.scopes.Get(r.key()); ok {
		return known
	}
	var e entry
	r.mustRead(&e)
	// A stub for a type unit, or a definition outside its class, takes its place from the other entry.
	var result spelling
	if other := cmp.Or(e.reference(atSignature), e.reference(atSpecification)); other.valid() && hops < maxHops {
		result = s.spell(other, hops+1)
	} else {
		result = s.spellIn(s.guardedOuter(r, hops), &e)
	}
	s.scopes.Add(r.key(), result)
	return result
}

func (s *speller) spellIn(outer spelling, e *entry) spelling {
	name := e.text(atName)
	isNamespace := e.tag == tagNamespace || e.tag == tagModule
	result := spelling{namespace: outer.namespace, isOpen: outer.isOpen && isNamespace, unnamed: name == ""}
	result.partial = outer.partial || name == "" && (e.has(atName) || e.has(atSignature) || e.has(atSpecification))
	switch {
	case result.partial:
		return spelling{partial: true}
	case name == "" && isNamespace:
		result.qualified = s.join(outer.qualified, "(anonymous namespace)")
	case name == "":
		result.qualified = outer.qualified
	case s.language == langC || e.tag == tagBaseType:
		result.qualified = s.join("", name)
	default:
		result.qualified = s.join(outer.qualified, name)
	}
	if result.isOpen && name != "" {
		if result.namespace = result.qualified; outer.namespace != outer.qualified {
			result.namespace = s.join(outer.namespace, name)
		}
	}
	return result
}

// namespace is the named namespaces that an entry is in.
func (s *speller) namespace(r ref) string { return s.outer(r, 0).namespace }

// qualifiedName spells a function or variable that has no linkage name to demangle.
func (s *speller) qualifiedName(d *declaration, hops int) string {
	name := d.name.text()
	container, _ := d.last.container()
	if !container.valid() {
		return s.join("", name)
	}
	scope := s.spell(container, 0)
	if scope.partial {
		return name
	}
	qualifier := scope.qualified
	if function, isLocal := container.container(); isLocal && hops < maxHops {
		var outer declaration
		outer.gather(function)
		if qualifier = s.qualifiedName(&outer, hops+1); scope.qualified != "" {
			qualifier = s.join(qualifier, scope.qualified)
		}
	}
	if scope.unnamed && strings.HasPrefix(name, "operator()") {
		qualifier = s.join(qualifier, "{lambda}")
	}
	return s.join(qualifier, name)
}

// rustModule is an entry's module. rustc also makes namespaces of impl blocks, and of functions that have closures.
func (s *speller) rustModule(r ref, name string) string {
	path := s.namespace(r)
	module, rest, found := strings.Cut(path, "::{")
	if !found {
		if rest, found = strings.CutPrefix(name, "{"); !found {
			return path
		}
	}
	if i := strings.LastIndex(module, "::"); i >= 0 && !strings.HasPrefix(rest, "impl") && !strings.HasPrefix(rest, "extern") {
		return module[:i]
	}
	return module
}

// maxTypeSteps bounds the work on one type, whose graph a damaged file can make circular or exponential.
const maxTypeSteps = 2000

// typeOf is a function's signature or a variable's type, or "" if the file does not hold it. It is good until the next call.
func (s *speller) typeOf(d *declaration) string {
	if d.incomplete || !d.typed.valid() && (d.isVariable || !d.prototyped && !d.last.unit.outlineWith(nil).typed) {
		return ""
	}
	s.out, s.lists, s.unknown, s.steps = s.out[:0], s.lists[:0], false, 0
	switch s.language {
	case langC, langCpp:
		s.writeC(d)
	case langRust:
		s.writeRust(d)
	case langGo:
		s.writeGo(d)
	}
	if s.unknown {
		return ""
	}
	return cursor.String(s.out)
}

func (s *speller) write(text string) { s.out = append(s.out, text...) }

// typeRef gives the type of an entry, following it to those that it completes. No entry means void.
func (s *speller) typeRef(e *entry) ref {
	for range maxHops {
		if e.has(atType) || e.tag != tagFormalParameter || !e.follow() {
			break
		}
	}
	target := e.reference(atType)
	s.steps++
	if s.steps > maxTypeSteps || !target.valid() && (e.has(atType) || e.tag == tagFormalParameter) {
		s.unknown = true
		return ref{}
	}
	return target
}

// declaredType is a variable's type, or a function's result.
func (s *speller) declaredType(d *declaration) ref {
	if !d.typed.valid() {
		return ref{}
	}
	var e entry
	d.typed.mustRead(&e)
	return s.typeRef(&e)
}

// parameters lists the formal parameters of a function or function type, with those in packs, and any "...".
// They may follow its code: clang puts the "..." last. The list is good while the current type is being written.
func (s *speller) parameters(function ref) []ref {
	first := len(s.lists)
	for kind, child := range function.children {
		switch kind {
		case tagFormalParameter, tagUnspecifiedParameters:
			s.lists = append(s.lists, child)
		case tagGNUParameterPack:
			for _, packed := range child.children {
				s.lists = append(s.lists, packed)
			}
		}
	}
	return s.lists[first:]
}
