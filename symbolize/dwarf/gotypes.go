package dwarf

import (
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// Go's linker names every type in full. A function's results are parameters with a flag.

func (s *speller) writeGo(d *declaration) {
	if d.isVariable {
		s.write(s.goTypeName(s.declaredType(d)))
		return
	}
	// An abstract function lists only the parameters and results that have names, so the signature of an
	// inlined one is known only from a copy that was not inlined. Assembly and generated wrappers list none.
	function := d.concrete
	if !d.hasCode {
		function = function.unit.source.goCopies()[function.key()]
	}
	if !function.valid() || d.trampoline || d.file.unit != nil && strings.HasSuffix(d.file.unit.lineHeader().name(d.file.raw), ".s") {
		s.unknown = true
		return
	}
	var inputs, results, seen []string
	var p entry
	for _, parameter := range s.parameters(function) {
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

// findGoCopies maps each abstract Go function to a copy with code of its own, which may be in any unit.
func (s *source) findGoCopies() map[uint64]ref {
	s.await(func() bool { return false })
	copies := map[uint64]ref{}
	for _, u := range s.units.Load().units {
		_ = u.addGoCopies(copies) // decoding that unit reports its damage
	}
	return copies
}

func (u *unit) addGoCopies(copies map[uint64]ref) (err error) {
	defer cursor.Catch(&err, "its functions")
	if u.open(nil); u.root.language != langGo {
		return nil
	}
	var e entry
	for _, m := range u.outlineWith(nil).marks {
		if m.role != roleFunction {
			continue
		}
		ref{u, m.pos}.read(&e)
		if origin := e.reference(atOrigin); origin.valid() && !e.has(atTrampoline) {
			copies[origin.key()] = e.ref
		}
	}
	return nil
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
