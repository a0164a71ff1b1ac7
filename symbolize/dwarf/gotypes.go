package dwarf

import (
	"slices"
	"strings"
)

// Go's linker names every type in full. A function's results are parameters with a flag.

func (s *speller) writeGo(d *declaration) {
	if d.isVariable {
		s.write(s.goTypeName(s.declaredType(d)))
		return
	}
	// Assembly and generated wrappers list no parameters, whatever they take.
	if d.trampoline || d.file.unit != nil && strings.HasSuffix(d.file.unit.lineHeader().path(d.file.raw), ".s") {
		s.unknown = true
		return
	}
	var inputs, results, seen []string
	var p entry
	for _, parameter := range s.parameters(d.concrete) {
		parameter.read(&p)
		name := s.goTypeName(s.typeRef(&p))
		// Some releases list a result twice.
		if label := p.text(atName); label != "" && label != "_" && slices.Contains(seen, label) || label == ".dict" {
			continue
		} else if seen = append(seen, label); p.flag(atIsResult) {
			results = append(results, name)
		} else {
			inputs = append(inputs, name)
		}
	}
	s.write("func(")
	s.write(strings.Join(inputs, ", "))
	switch s.write(")"); {
	case len(results) == 1:
		s.write(" " + results[0])
	case len(results) > 1:
		s.write(" (" + strings.Join(results, ", ") + ")")
	}
}

func (s *speller) goTypeName(t ref) string {
	var e entry
	for ; t.valid(); t = s.typeRef(&e) {
		// A type parameter is a typedef, such as .param0, of the shape that it was compiled for.
		if t.mustRead(&e); !strings.HasPrefix(e.text(atName), ".param") {
			return e.text(atName)
		}
	}
	s.unknown = true
	return ""
}
