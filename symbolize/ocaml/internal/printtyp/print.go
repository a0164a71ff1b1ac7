package printtyp

import (
	"maps"
	"slices"
	"strconv"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/marshal"
)

// A type that takes more steps or more text than this is left out.
const (
	maxSteps  = 20_000
	maxLength = 4 << 10
)

// A level is the loosest form that may stand in some place without parentheses.
type level int

const (
	levelAlias level = iota
	levelArrow
	levelTuple
	levelSimple
)

type printer struct {
	graph
	out []byte

	seen     []marshal.Value // open objects and variants
	aliased  []marshal.Value // what is printed once, "as 'a", and by that name from then on
	reserved []string        // the names that the programmer chose
	names    map[marshal.Value]string
	invented int
}

// Print gives a type on one line. It gives nothing for a type that is too large, or whose graph is not known.
func Print(t marshal.Value, release Release) string {
	if release < Release408 || release > Release54 {
		return ""
	}
	p := printer{graph: graph{release, maxSteps}, names: map[marshal.Value]string{}}
	if err := p.print(t); err != nil {
		return ""
	}
	return string(p.out)
}

func (p *printer) print(t marshal.Value) (err error) {
	defer cursor.Catch(&err, "a type")
	p.markAliases(t, nil)
	p.typ(t, levelAlias)
	return nil
}

// markAliases finds the types that hold themselves, and the open ones that occur twice.
func (p *printer) markAliases(t marshal.Value, enclosing []marshal.Value) {
	t = p.repr(t)
	proxy := p.proxy(t)
	p.fuel -= len(enclosing) / 16
	if isVariable(t) {
		p.reserve(t)
		return
	}
	if desc(t).Tag() != tPoly && slices.Contains(enclosing, proxy) || slices.Contains(p.seen, proxy) {
		p.aliased = append(p.aliased, proxy)
		p.reserve(proxy)
		return
	}
	if proxy != t {
		p.seen = append(p.seen, proxy)
	}
	if desc(t).Tag() == tPoly {
		for _, variable := range p.list(desc(t).Field(1)) {
			p.aliased = append(p.aliased, p.repr(variable))
			p.reserve(p.repr(variable))
		}
	}
	for _, child := range p.children(t) {
		p.markAliases(child, append(enclosing, proxy))
	}
}

func chosenName(t marshal.Value) string {
	if !isVariable(t) {
		return ""
	}
	return optionalText(desc(t).Field(0))
}

func (p *printer) reserve(t marshal.Value) {
	if name := chosenName(t); name != "" {
		p.reserved = append(p.reserved, name)
	}
}

// name gives a variable the name that the programmer chose, with a number if that is taken, or else the next letter.
func (p *printer) name(t marshal.Value) string {
	if name, named := p.names[t]; named {
		return name
	}
	taken := slices.Collect(maps.Values(p.names))
	p.fuel -= len(taken)
	name := chosenName(t)
	for n := 0; name != "" && slices.Contains(taken, name); n++ {
		name = chosenName(t) + strconv.Itoa(n)
	}
	for ; name == ""; p.invented++ {
		p.step()
		if name = string(rune('a' + p.invented%26)); p.invented >= 26 {
			name += strconv.Itoa(p.invented / 26)
		}
		if slices.Contains(taken, name) || slices.Contains(p.reserved, name) {
			name = ""
		}
	}
	if name != "_" {
		p.names[t] = name
	}
	return name
}

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		if len(p.out)+len(text) > maxLength {
			cursor.Fail("the type is too large")
		}
		p.out = append(p.out, text...)
	}
}

// open writes a parenthesis if a form is looser than its place allows, and gives the one that closes it.
func (p *printer) open(form, place level) string {
	if form >= place {
		return ""
	}
	p.write("(")
	return ")"
}

func (p *printer) typ(t marshal.Value, place level) {
	t = p.repr(t)
	proxy := p.proxy(t)
	_, named := p.names[proxy]
	aliased := slices.Contains(p.aliased, proxy)
	switch {
	case isVariable(t), named && !aliased:
		p.write("'", p.name(proxy))
	case aliased && desc(t).Tag() != tPoly:
		p.aliased = slices.DeleteFunc(p.aliased, func(other marshal.Value) bool { return other == proxy })
		name, end := p.name(proxy), p.open(levelAlias, place)
		p.form(t, levelAlias)
		p.write(" as '", name, end)
	default:
		p.form(t, place)
	}
}

func (p *printer) form(t marshal.Value, place level) {
	switch d := desc(t); d.Tag() {
	case tArrow:
		end := p.open(levelArrow, place)
		p.parameter(d.Field(0), d.Field(1))
		p.write(" -> ")
		p.typ(d.Field(2), levelArrow)
		p.write(end)
	case tTuple:
		p.tuple(t, place)
	case tConstr:
		p.applied(p.list(d.Field(1)), p.path(d.Field(0)))
	case tObject:
		p.object(t)
	case tVariant:
		p.variant(p.row(t))
	case tPoly:
		p.polymorphic(d.Field(0), p.list(d.Field(1)), place)
	case tPackage:
		path, constraints := p.signature(t)
		p.write("(module ", p.path(path))
		word := " with type "
		for _, c := range constraints {
			p.write(word, c.name, " = ")
			p.typ(c.typ, levelAlias)
			word = " and type "
		}
		p.write(")")
	default:
		cursor.Fail("a type has the tag %d", d.Tag())
	}
}

func (p *printer) parameter(label, t marshal.Value) {
	const labelled, optional = 0, 1
	switch label.Tag() {
	case labelled:
		p.write(label.Field(0).Text(), ":")
	case optional:
		p.write("?", label.Field(0).Text(), ":")
		option := desc(p.repr(t))
		if option.Tag() != tConstr || p.path(option.Field(0)) != "option" {
			cursor.Fail("an optional parameter is no option")
		}
		t = option.Field(1).Field(0)
	}
	p.typ(t, levelTuple)
}

func (p *printer) tuple(t marshal.Value, place level) {
	elements, form := p.elements(t), levelTuple
	if elements[0].name != "" { // before an arrow, its first label would pass for the parameter's
		form = levelArrow
	}
	end := p.open(form, place)
	for i, element := range elements {
		if i > 0 {
			p.write(" * ")
		}
		if element.name != "" {
			p.write(element.name, ":")
		}
		p.typ(element.typ, levelSimple)
	}
	p.write(end)
}

func (p *printer) joined(types []marshal.Value, separator string) {
	for i, t := range types {
		if i > 0 {
			p.write(separator)
		}
		p.typ(t, levelAlias)
	}
}

func (p *printer) applied(arguments []marshal.Value, constructor string) {
	switch len(arguments) {
	case 0:
	case 1:
		p.typ(arguments[0], levelSimple)
		p.write(" ")
	default:
		p.write("(")
		p.joined(arguments, ", ")
		p.write(") ")
	}
	p.write(constructor)
}

func (p *printer) object(t marshal.Value) {
	if path, arguments, open, named := p.class(t); named && open {
		p.applied(arguments, "#"+p.path(path))
		return
	} else if named {
		p.applied(arguments, p.path(path))
		return
	}
	methods, rest := p.methods(t)
	separator := ""
	p.write("< ")
	for _, m := range methods {
		p.write(separator, m.name, " : ")
		p.typ(m.typ, levelAlias)
		separator = "; "
	}
	if desc(rest).Tag() != tNil {
		p.write(separator, "..")
	}
	p.write(" >")
}

func (p *printer) variant(r row) {
	abbreviation := func() { p.applied(p.list(r.name.Field(0).Field(1)), p.path(r.name.Field(0).Field(0))) }
	switch {
	case r.static() && r.named():
		abbreviation()
		return
	case r.static():
		p.write("[ ")
	case r.closed:
		p.write("[< ")
	case r.allPresent():
		p.write("[> ")
	default:
		p.write("[? ")
	}
	if r.named() {
		abbreviation()
	} else {
		p.tags(r.tags)
	}
	if !r.allPresent() {
		separator := " > `"
		for _, t := range r.tags {
			if t.present {
				p.write(separator, t.label)
				separator = " `"
			}
		}
	}
	p.write(" ]")
}

func (p *printer) tags(tags []tag) {
	for i, t := range tags {
		if i > 0 {
			p.write(" | ")
		}
		if p.write("`", t.label); len(t.arguments) == 0 {
			continue
		}
		if p.write(" of "); t.constant {
			p.write("& ")
		}
		p.joined(t.arguments, " & ")
	}
}

func (p *printer) polymorphic(body marshal.Value, variables []marshal.Value, place level) {
	if len(variables) == 0 {
		p.typ(body, place)
		return
	}
	end, separator := p.open(levelAlias, place), "'"
	for _, v := range variables {
		p.write(separator, p.name(p.repr(v)))
		separator = " '"
	}
	p.write(". ")
	p.typ(body, levelAlias)
	p.write(end)
	for _, v := range variables {
		delete(p.names, p.repr(v))
	}
}
