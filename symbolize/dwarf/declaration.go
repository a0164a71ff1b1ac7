package dwarf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/names"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A value is an attribute that has been found but not yet decoded.
type value struct {
	unit  *unit
	class class
	raw   uint64
}

func (v *value) keepFirst(e *entry, a attr) {
	if v.unit == nil && e.has(a) {
		*v = value{e.unit, e.classes[a], e.values[a]}
	}
}

func (v value) text() string {
	if v.unit == nil {
		return ""
	}
	return v.unit.text(v.unit.data, v.class, v.raw)
}

// A declaration is what an entry and those that it completes say of a function or variable. A concrete
// copy points at an abstract one, and that at a declaration in a class; the first to give a fact is right.
type declaration struct {
	concrete ref
	body     ref // the last that is not a mere declaration, which lists all parameters as they were written
	last     ref // its place in the tree qualifies the name
	typed    ref // the first that has a type

	name, linkage, file, line, column value

	isVariable, hasCode, external, prototyped, trampoline bool
	incomplete                                            bool // a part is in a file that is missing
}

func (d *declaration) gather(r ref) {
	var e entry
	r.mustRead(&e)
	*d = declaration{concrete: r, body: r, isVariable: e.tag == tagVariable, hasCode: e.role == roleFunction}
	for range maxHops {
		d.name.keepFirst(&e, atName)
		d.linkage.keepFirst(&e, atLinkageName)
		d.file.keepFirst(&e, atDeclFile)
		if d.line.unit == nil {
			d.column.keepFirst(&e, atDeclColumn)
		}
		d.line.keepFirst(&e, atDeclLine)
		if !d.typed.valid() && e.has(atType) {
			d.typed = e.ref
		}
		if d.last = e.ref; !e.flag(atDeclaration) {
			d.body = e.ref
		}
		d.external, d.prototyped = d.external || e.flag(atExternal), d.prototyped || e.flag(atPrototyped)
		d.trampoline = d.trampoline || e.has(atTrampoline)
		if !e.follow() {
			d.incomplete = e.has(atOrigin) || e.has(atSpecification)
			return
		}
	}
	d.incomplete = true
}

func (w *worker) span(d *declaration) index.Span {
	if d.file.unit == nil || d.line.raw == 0 {
		return index.Span{}
	}
	return index.Span{File: w.fileID(d.file.unit, d.file.raw), Line: uint32(d.line.raw), Column: uint32(d.column.raw)}
}

// language is that of the unit that declares it, since LTO mixes languages in one unit of code.
func (w *worker) language(d *declaration) language {
	lang := cmp.Or(d.last.unit.root.language, w.unit.root.language)
	if lang == langUnstated && d.linkage.unit != nil {
		return langCpp
	}
	return cmp.Or(lang, langC)
}

// key names a function across units, so that its text is worked out once however many inline it. It is 0 if nothing does.
func (w *worker) key(d *declaration) index.DefKey {
	const sourceShift, isEntry = 44, 1 << 63
	if lang := w.language(d); d.linkage.unit != nil && (lang == langRust || lang == langCpp && d.external) {
		// The linker has merged equal strings, so the offset of the linkage name stands for the name.
		if owner, _, offset := d.linkage.unit.stringAt(d.linkage.class, d.linkage.raw); owner != nil {
			return index.DefKey(owner.id<<sourceShift + offset + 1)
		}
	}
	if u := d.concrete.unit; u != w.unit && !u.oldTypes {
		return index.DefKey(isEntry | u.source.id<<sourceShift + u.offset + uint64(d.concrete.pos))
	}
	return 0
}

func (w *worker) defineOnce(d *declaration) index.DefID {
	if key := w.key(d); key != 0 {
		return w.entries.DefineOnce(key, func() index.Def { return w.describe(d, d.linkage.text()) })
	}
	return w.entries.Define(w.describe(d, d.linkage.text()))
}

func (w *worker) defineInlined(inlined *entry) index.DefID {
	origin := cmp.Or(inlined.reference(atOrigin), inlined.ref)
	id, known := w.origins.Get(origin.key())
	if !known {
		var d declaration
		d.gather(origin)
		id, _ = w.origins.Add(origin.key(), w.defineOnce(&d))
	}
	return id
}

// defineAt defines a function or variable that has an address, where symbols can add to what DWARF says.
func (w *worker) defineAt(d *declaration, address symbolize.Address) index.DefID {
	symbols := w.program.Symbols.At(address)
	linkage, name := d.linkage.text(), d.name.text()
	if linkage == "" && len(symbols) > 0 && (name == "" || w.language(d) == langCpp) {
		linkage = matchSymbol(symbols, name) // gcc gives no linkage name to what is local to a unit
	}
	var aliases []string
	if len(symbols) > 1 {
		own := cmp.Or(linkage, name)
		aliases = slices.DeleteFunc(object.Aliases(symbols, own), func(alias string) bool { return isVariantOf(alias, own) })
	}
	if len(aliases) == 0 && (d.linkage.unit != nil || linkage == "") {
		return w.defineOnce(d)
	}
	def := w.describe(d, linkage)
	def.Aliases = aliases
	return w.entries.Define(def)
}

// matchSymbol picks the mangled symbol of a name from those at its address. With no name, any symbol will do.
func matchSymbol(symbols []object.Symbol, name string) string {
	stem, _, _ := strings.Cut(strings.TrimPrefix(name, "~"), "<")
	for _, s := range symbols {
		if name == "" || names.IsMangled(s.Name) && (strings.Contains(s.Name, stem) || len(symbols) == 1) {
			return names.TrimClone(s.Name)
		}
	}
	return ""
}

// isVariantOf recognises the symbols of one constructor or destructor, such as C1 and C2.
func isVariantOf(a, b string) bool {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return len(a) == len(b) && i > 0 && i < len(a) && (a[i-1] == 'C' || a[i-1] == 'D') && a[i] <= '9' && a[i+1:] == b[i+1:] && names.IsMangled(a)
}

// describe works out a definition. Its strings are good until the next call.
func (w *worker) describe(d *declaration, linkage string) index.Def {
	lang, name := w.language(d), d.name.text()
	def := index.Def{Name: name, Symbol: linkage, Kind: symbolize.KindFunction, Origin: Origin, At: w.span(d)}
	if d.isVariable {
		def.Kind = symbolize.KindVariable
	}
	s := &w.speller
	s.language = lang
	switch def.Mangled = names.IsMangled(linkage); {
	case def.Mangled:
		def.Name = ""
	case name == "":
		def.Name = linkage
	case lang == langCpp || lang == langRust && linkage == "" && !d.external:
		def.Name = s.qualifiedName(d, 0)
	}
	if linkage == "" && (lang != langCpp || d.external || def.Name == name) {
		def.Symbol = name
	}

	switch lang {
	case langGo:
		def.Module = names.GoPackage(name)
	case langRust:
		def.Module = s.rustModule(d.last, name)
	default:
		def.Module = s.namespace(d.last)
	}
	if u := d.last.unit; def.Module == "" && u != w.unit && u.root.tag != tagPartialUnit {
		def.Module = u.fileName()
	}
	def.Type = s.typeOf(d)
	return def
}
