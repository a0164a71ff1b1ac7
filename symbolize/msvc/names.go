package msvc

import (
	"slices"
	"strconv"
	"strings"
)

// A nameKind tells the names that can be spelled only once their class or type is known.
type nameKind uint8

const (
	plain nameKind = iota
	constructor
	destructor
	conversion
)

func (k nameKind) prefix() string {
	if k == destructor {
		return "~"
	}
	return ""
}

type name struct {
	text string // only the template arguments, unless it is plain
	kind nameKind
}

// The operators ?0 to ?Z, ?_0 to ?_Z and ?__A to ?__M.
var (
	operators = [36]string{
		2: " new", " delete", "=", ">>", "<<", "!", "==", "!=", "[]", "", "->", "*", "++", "--", "-", "+", "&", "->*",
		"/", "%", "<", "<=", ">", ">=", ",", "()", "~", "^", "|", "&&", "||", "*=", "+=", "-=",
	}
	moreOperators = [36]string{
		"/=", "%=", ">>=", "<<=", "&=", "|=", "^=",
		13: "`vbase destructor'", "`vector deleting destructor'", "`default constructor closure'", "`scalar deleting destructor'",
		"`vector constructor iterator'", "`vector destructor iterator'", "`vector vbase constructor iterator'",
		"`virtual displacement map'", "`eh vector constructor iterator'", "`eh vector destructor iterator'",
		"`eh vector vbase constructor iterator'", "`copy constructor closure'",
		29: "`local vftable constructor closure'", " new[]", " delete[]",
	}
	lastOperators = [36]string{
		10: "`managed vector constructor iterator'", "`managed vector destructor iterator'", "`eh vector copy constructor iterator'",
		"`eh vector vbase copy constructor iterator'",
		16: "`vector copy constructor iterator'", "`vector vbase copy constructor iterator'", "`managed vector copy constructor iterator'",
		21: " co_await", "<=>",
	}
)

// qualify joins names that are given from the innermost outward.
func qualify(names []string) string {
	names = slices.Clone(names)
	slices.Reverse(names)
	return strings.Join(names, "::")
}

func (p *parser) remember(decorated, text string) string {
	if len(p.names) < 10 && !slices.ContainsFunc(p.names, func(n memoName) bool { return n.decorated == decorated }) {
		p.names = append(p.names, memoName{decorated, text})
	}
	return text
}

// since is what has been read since the rest was start.
func (p *parser) since(start string) string { return start[:len(start)-len(p.rest)] }

func (p *parser) word() string {
	word, rest, found := strings.Cut(p.rest, "@")
	p.require(found && word != "")
	p.rest = rest
	return word
}

// ownName reads the name of a function or variable, without its scopes.
func (p *parser) ownName() name {
	switch {
	case p.skip("?$"):
		return p.template()
	case p.skip("?"):
		return p.operator()
	}
	return name{text: p.typeName()}
}

func (p *parser) operator() name {
	table := &operators
	switch {
	case p.skip("0"):
		return name{kind: constructor}
	case p.skip("1"):
		return name{kind: destructor}
	case p.skip("B"):
		return name{kind: conversion}
	case p.skip("__K"):
		return name{text: `operator ""` + p.word()}
	case p.skip("__"):
		table = &lastOperators
	case p.skip("_"):
		table = &moreOperators
	}
	text := table[strings.IndexByte("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", p.next())]
	if p.require(text != ""); text[0] != '`' {
		text = "operator" + text
	}
	return name{text: text}
}

// typeName reads the name of a class or namespace, without its scopes.
func (p *parser) typeName() string {
	start := p.rest
	switch {
	case p.atDigit():
		return p.names[p.next()-'0'].text
	case p.skip("?$"):
		text := p.template().text
		return p.remember(p.since(start), text)
	}
	word := p.word()
	return p.remember(word, word)
}

func (p *parser) qualifiedTypeName() string {
	return qualify(append([]string{p.typeName()}, p.scopes()...))
}

// scopes reads the scopes of a name, from the innermost outward.
func (p *parser) scopes() (scopes []string) {
	for length := 0; !p.skip("@"); {
		scope := p.scope()
		scopes, length = append(scopes, scope), length+len(scope)
		p.require(length < maxText)
	}
	return scopes
}

func (p *parser) scope() string {
	switch {
	case p.rest[0] != '?' || p.rest[1] == '$':
		return p.typeName()
	case p.skip("?A"):
		return p.remember(p.word(), "`anonymous namespace'")
	}
	p.next()
	p.number() // which block of the function that follows
	p.require(p.skip("?"))
	return p.symbol().Name
}

func (p *parser) template() name {
	p.enter()
	defer p.leave()
	outer := p.memo
	p.memo = memo{}
	n := p.ownName()
	var arguments []string
	for length := 0; !p.skip("@"); {
		if p.skip("$S") || p.skip("$$V") || p.skip("$$$V") || p.skip("$$Z") { // the bounds of parameter packs
			continue
		}
		argument := p.templateArgument()
		arguments, length = append(arguments, argument), length+len(argument)
		p.require(length < maxText)
	}
	p.memo = outer
	n.text += "<" + strings.Join(arguments, ", ") + ">"
	return n
}

func (p *parser) templateArgument() string {
	switch {
	case p.skip("$$Y"):
		return p.qualifiedTypeName()
	case p.skip("$M"): // auto: a type, then a value
		p.typ()
	case p.rest[0] != '$' || p.rest[1] == '$':
		p.skip("$$B")
		return p.typ().String()
	default:
		p.next()
	}
	switch code := p.next(); code {
	case '0':
		return strconv.FormatInt(p.number(), 10)
	case 'E':
		return p.symbol().Name
	case 'F', 'G': // a pointer to a data member, as offsets
		offset := p.number()
		p.skipNumbers(int(code-'F') + 1)
		return "{" + strconv.FormatInt(offset, 10) + "}"
	default: // a pointer to a function or method, with as many offsets as its class needs
		offsets := strings.IndexByte("1HIJ", code)
		p.require(offsets >= 0)
		target := p.symbol().Name
		p.skipNumbers(offsets)
		return "&" + target
	}
}
