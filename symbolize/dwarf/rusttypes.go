package dwarf

import "strconv"

// rustc names nearly every type itself, with generic arguments in full. Only the path in front is missing.

func (s *speller) writeRust(d *declaration) {
	if d.isVariable {
		s.writeRustType(s.declaredType(d))
	} else {
		s.writeRustSignature(d.last, s.declaredType(d))
	}
}

func (s *speller) writeRustSignature(function, result ref) {
	s.write("fn(")
	separator := ""
	var p entry
	for _, parameter := range s.parameters(function) {
		parameter.read(&p)
		s.write(separator)
		s.writeRustType(s.typeRef(&p))
		separator = ", "
	}
	if s.write(")"); result.valid() {
		s.write(" -> ")
		s.writeRustType(result)
	}
}

func (s *speller) writeRustType(t ref) {
	if !t.valid() {
		s.write("()")
		return
	}
	var e entry
	switch t.mustRead(&e); {
	case e.has(atName):
		s.write(s.spell(t, 0).qualified)
	case e.tag == tagArrayType:
		s.write("[")
		s.writeRustType(s.typeRef(&e))
		for count := range e.dimensions {
			s.out = strconv.AppendInt(append(s.out, "; "...), count, 10)
		}
		s.write("]")
	case e.tag == tagSubroutineType:
		s.writeRustSignature(t, s.typeRef(&e))
	default:
		s.unknown = true
	}
}
