package dwarf

import (
	"bytes"
	"strconv"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// C and C++ types are written as gdb's whatis writes them. A declarator wraps around the place of the
// name, so each type has a part before that place and a part after it.

type qualifiers uint8

const (
	isConst qualifiers = 1 << iota
	isVolatile
	isRestrict
	isAtomic
)

func qualifierOf(t tag) qualifiers {
	switch t {
	case tagConstType:
		return isConst
	case tagVolatileType:
		return isVolatile
	case tagRestrictType:
		return isRestrict
	case tagAtomicType:
		return isAtomic
	}
	return 0
}

func (s *speller) writeC(d *declaration) {
	declared := s.declaredType(d)
	if d.isVariable {
		s.writeCType(declared, 0)
		return
	}
	_, hasTail := s.writeHead(declared, 0)
	s.writeParameters(d.body, d.prototyped)
	if hasTail {
		s.writeTail(declared)
	}
}

// A cType is a type that has been written once.
type cType struct {
	text       string
	steps      int32
	qualifiers qualifiers
	language   language
	unknown    bool
}

// writeCType writes a whole type, which a unit's parameters and variables have over and over.
func (s *speller) writeCType(t ref, q qualifiers) {
	if !t.valid() {
		s.writeHead(t, q)
		return
	}
	if known, ok := s.cTypes.Get(t.key()); ok && known.qualifiers == q && known.language == s.language {
		s.write(known.text)
		s.steps += int(known.steps)
		s.unknown = s.unknown || known.unknown || s.steps > maxTypeSteps
		return
	}
	start, steps, wasUnknown := len(s.out), s.steps, s.unknown
	s.unknown = false
	if _, hasTail := s.writeHead(t, q); hasTail {
		s.writeTail(t)
	}
	if text := s.out[start:]; s.steps <= maxTypeSteps {
		kept := cursor.String(s.arena.Keep(append(s.arena.Room(len(text)), text...)))
		s.cTypes.Add(t.key(), cType{kept, int32(s.steps - steps), q, s.language, s.unknown})
	}
	s.unknown = s.unknown || wasUnknown
}

// writeHead writes the part before the name. It says whether a pointer to the type needs parentheses,
// and whether there is a part after the name.
func (s *speller) writeHead(t ref, q qualifiers) (binds, hasTail bool) {
	var e entry
	for t.valid() {
		if t.mustRead(&e); qualifierOf(e.tag) == 0 {
			break
		}
		q |= qualifierOf(e.tag)
		t = s.typeRef(&e)
	}
	if !t.valid() {
		s.writeQualifiers(q, "", " ")
		s.write("void")
		return false, false
	}
	switch e.tag {
	case tagPointerType, tagReferenceType, tagRvalueReferenceType, tagPtrToMemberType:
		binds, hasTail = s.writeHead(s.typeRef(&e), 0)
		s.writePointer(&e, binds)
		s.writeQualifiers(q, " ", "")
		return false, hasTail
	case tagArrayType:
		s.writeHead(s.typeRef(&e), q)
		return !e.flag(atVector), true
	case tagSubroutineType:
		s.writeHead(s.typeRef(&e), 0)
		return true, true
	}
	s.writeQualifiers(q, "", " ")
	s.writeNamedType(&e)
	return false, false
}

func (s *speller) writePointer(e *entry, parenthesized bool) {
	if e.tag == tagPointerType || !s.endsWithQualifiedPointer() {
		s.separate()
	}
	if parenthesized {
		s.write("(")
	}
	switch e.tag {
	case tagReferenceType:
		s.write("&")
	case tagRvalueReferenceType:
		s.write("&&")
	case tagPtrToMemberType:
		if class := e.reference(atContainingType); class.valid() {
			s.write(s.spell(class, 0).qualified)
		}
		s.write("::*")
	default:
		s.write("*")
	}
}

// separate puts a space after a word.
func (s *speller) separate() {
	switch s.out[len(s.out)-1] {
	case '*', '&', '(':
	default:
		s.write(" ")
	}
}

// separateTail is separate before brackets or parameters.
func (s *speller) separateTail() {
	if last := s.out[len(s.out)-1]; last != ')' && last != ']' && !s.endsWithQualifiedPointer() {
		s.separate()
	}
}

func (s *speller) endsWithQualifiedPointer() bool {
	return bytes.HasSuffix(s.out, []byte("* const")) || bytes.HasSuffix(s.out, []byte("* volatile"))
}

func (s *speller) writeQualifiers(q qualifiers, before, after string) {
	if q == 0 {
		return
	}
	restrict := "restrict"
	if s.language == langCpp {
		restrict = "__restrict__"
	}
	for i, word := range [...]string{"const", "volatile", restrict, "_Atomic"} {
		if q&(1<<i) != 0 {
			s.out = append(append(append(s.out, before...), word...), after...)
		}
	}
}

func (s *speller) writeNamedType(e *entry) {
	keyword := ""
	switch e.tag {
	case tagStructureType:
		keyword = "struct "
	case tagClassType:
		keyword = "class "
	case tagUnionType:
		keyword = "union "
	case tagEnumerationType:
		keyword = "enum "
	}
	switch name := s.spell(e.ref, 0); {
	case name.partial, name.unnamed && keyword == "":
		s.unknown = true
		s.write("?")
	case name.unnamed:
		s.write(keyword)
		s.write("{...}")
	case s.language == langC:
		s.write(keyword)
		fallthrough
	default:
		s.write(name.qualified)
	}
}

// writeTail writes the part after the name.
func (s *speller) writeTail(t ref) {
	var e entry
	for behindPointer := false; t.valid(); t = s.typeRef(&e) {
		switch t.mustRead(&e); e.tag {
		case tagPointerType, tagReferenceType, tagRvalueReferenceType, tagPtrToMemberType:
			behindPointer = true
		case tagArrayType, tagSubroutineType:
			if behindPointer && !e.flag(atVector) {
				s.write(")")
			}
			if behindPointer = false; e.tag == tagArrayType {
				s.writeDimensions(&e)
			} else {
				s.writeParameters(t, e.flag(atPrototyped))
			}
		default:
			if qualifierOf(e.tag) == 0 {
				return
			}
		}
	}
}

func (s *speller) writeDimensions(array *entry) {
	left, right := "[", "]"
	if array.flag(atVector) {
		left, right = "__attribute__ ((vector_size(", ")))"
	}
	s.separateTail()
	for count := range array.dimensions {
		if s.write(left); count >= 0 {
			s.out = strconv.AppendInt(s.out, count, 10)
		}
		s.write(right)
	}
}

func (s *speller) writeParameters(function ref, prototyped bool) {
	s.separateTail()
	s.write("(")
	count := 0
	var p entry
	for _, parameter := range s.parameters(function) {
		if parameter.read(&p); p.tag == tagUnspecifiedParameters {
			if count > 0 { // alone, it marks a function without a prototype
				s.write(", ...")
			}
			break
		}
		t := s.typeRef(&p)
		var q qualifiers
		if s.language == langCpp && p.flag(atArtificial) {
			if count > 0 {
				continue // the compiler's own, such as __in_chrg
			}
			q = isConst // "this", which only gcc marks as const
		}
		if count++; count > 1 {
			s.write(", ")
		}
		s.writeCType(t, q)
	}
	if count == 0 && (prototyped || s.language == langCpp) {
		s.write("void")
	}
	s.write(")")
}
