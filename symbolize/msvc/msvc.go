// Package msvc decodes the decorated names of Microsoft's C++ ABI, and spells the types that they and PDB files hold.
//
// A decorated name is ?, the name and its scopes from the innermost outward, each ended by @, one more @,
// and a code for the kind of thing and its type:
//
//	?push@?$Ring@H$03@net@@QEAAXAEBH@Z    void net::Ring<int, 4>::push(const int &)
//
// A digit stands for one of the first ten names, or among parameters for one of the first ten types, that
// were spelled out before it. A template's arguments count from zero again.
package msvc

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A Declaration is what a decorated name says.
type Declaration struct {
	Name string // qualified, with no parameter list
	Type string // a function's has its receiver first; empty for what the compiler made up, such as a vftable
}

// Back references let a short name stand for a huge text, so both the nesting and the text are bounded.
const (
	maxDepth = 100
	maxText  = 1 << 14
)

// IsDecorated reports whether a symbol is spelled as Microsoft's C++ spells them.
func IsDecorated(symbol string) bool { return len(symbol) > 1 && symbol[0] == '?' }

// Undecorate decodes a C++ name. It fails on anything else, and on a name that was shortened to its hash.
func Undecorate(symbol string) (d Declaration, ok bool) {
	if !IsDecorated(symbol) || len(symbol) > maxText {
		return d, false
	}
	d, err := parse(symbol)
	return d, err == nil
}

func parse(symbol string) (d Declaration, err error) {
	defer cursor.Catch(&err, "a decorated name")
	p := parser{rest: symbol}
	return p.symbol(), nil
}

// UndecorateC removes the marks of a calling convention from a C name, as in _f, _f@8, @f@8 and f@@8.
// Only the last occurs on other architectures than x86.
func UndecorateC(symbol string, x86 bool) string {
	name := symbol
	if before := strings.TrimRight(symbol, "0123456789"); before != symbol && len(before) > 2 {
		if vector, found := strings.CutSuffix(before, "@@"); found {
			return vector
		}
		if x86 && strings.HasSuffix(before, "@") {
			name = before[:len(before)-1]
		}
	}
	if x86 && len(name) > 1 && (name[0] == '_' || name[0] == '@') && !strings.HasPrefix(name, "__imp_") {
		return name[1:]
	}
	return name
}

type parser struct {
	rest  string
	depth int
	memo
}

// A memo is what digits refer back to.
type memo struct {
	names      []memoName
	parameters []string
}

type memoName struct{ decorated, text string }

func (p *parser) next() byte {
	b := p.rest[0]
	p.rest = p.rest[1:]
	return b
}

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) require(ok bool) {
	if !ok {
		cursor.Fail("it is not understood at %.20q", p.rest)
	}
}

func (p *parser) enter() {
	p.depth++
	p.require(p.depth < maxDepth)
}

func (p *parser) leave() { p.depth-- }

func (p *parser) atDigit() bool { return p.rest[0] >= '0' && p.rest[0] <= '9' }

// number reads a digit, which stands for 1 to 10, or hex in the letters A to P up to an @. A ? negates it.
func (p *parser) number() (n int64) {
	sign := int64(1)
	if p.skip("?") {
		sign = -1
	}
	if p.atDigit() {
		return sign * int64(p.next()-'0'+1)
	}
	for b := p.next(); b != '@'; b = p.next() {
		p.require(b >= 'A' && b <= 'P')
		n = n<<4 | int64(b-'A')
	}
	return sign * n
}

func (p *parser) skipNumbers(count int) {
	for range count {
		p.number()
	}
}

func (p *parser) symbol() Declaration {
	p.enter()
	defer p.leave()
	p.require(p.skip("?") && !strings.HasPrefix(p.rest, "?@"))
	if name, made := p.compilerMade(); made {
		return Declaration{Name: name}
	}
	own := p.ownName()
	scopes := p.scopes()
	typ, result := p.encoding(qualify(scopes))
	switch own.kind {
	case constructor, destructor:
		own.text = own.kind.prefix() + scopes[0] + own.text
	case conversion:
		own.text = "operator" + own.text + " " + result
	case plain:
	}
	return Declaration{qualify(append([]string{own.text}, scopes...)), typ}
}

// compilerMade reads the names of tables, guards and initialisers, which follow rules of their own.
func (p *parser) compilerMade() (name string, made bool) {
	within := func(what string) string { return qualify(append([]string{what}, p.scopes()...)) }
	switch {
	case p.skip("?_C@_"):
		return "`string'", true
	case p.skip("?_7"):
		return within("`vftable'"), true
	case p.skip("?_8"):
		return within("`vbtable'"), true
	case p.skip("?_9"):
		name = within("`vcall'")
		p.require(p.skip("$B"))
		p.number()
		p.next()
		p.next()
		return name, true
	case p.skip("?_B"):
		return within("`local static guard'"), true
	case p.skip("?__J"):
		return within("`local static thread guard'"), true
	case p.skip("?_S"):
		return within("`local vftable'"), true
	case p.skip("?_R0"):
		return p.resultType().String() + " `RTTI Type Descriptor'", true
	case p.skip("?_R1"):
		p.skipNumbers(4)
		return within("`RTTI Base Class Descriptor'"), true
	case p.skip("?_R2"):
		return within("`RTTI Base Class Array'"), true
	case p.skip("?_R3"):
		return within("`RTTI Class Hierarchy Descriptor'"), true
	case p.skip("?_R4"):
		return within("`RTTI Complete Object Locator'"), true
	case p.skip("?__E"):
		return "`dynamic initializer for '" + p.initialized() + "''", true
	case p.skip("?__F"):
		return "`dynamic atexit destructor for '" + p.initialized() + "''", true
	}
	return "", false
}

// initialized reads the variable that a function sets up or destroys, and that function's type.
func (p *parser) initialized() (name string) {
	if p.rest[0] == '?' && p.rest[1] != '$' {
		name = p.symbol().Name
		p.require(p.skip("@@"))
	} else {
		name = qualify(append([]string{p.ownName().text}, p.scopes()...))
	}
	p.encoding("")
	return name
}

// encoding reads what follows a name. For a function it also gives the type of the result.
func (p *parser) encoding(class string) (typ, result string) {
	p.skip("$$J0") // extern "C"
	p.skip("$$h")  // Arm64EC
	code, hasThis := p.next(), true
	switch {
	case code >= '0' && code <= '4':
		return p.variableType().String(), ""
	case code == '9':
		return "", ""
	case code == '$': // a thunk that adjusts this by a virtual base
		count := 2
		if p.skip("R") {
			count = 4
		}
		p.next()
		p.skipNumbers(count)
	case code == 'Y', code == 'Z':
		hasThis = false
	default: // eight codes for each level of access: two each for plain, static, virtual and thunk
		p.require(code >= 'A' && code <= 'X')
		kind := (code - 'A') % 8 / 2
		if hasThis = kind != 1; kind == 3 {
			p.number()
		}
	}
	var receiver []string
	if hasThis {
		receiver = []string{p.this(class)}
	}
	function, returns := p.function(receiver)
	return function.String(), returns.String()
}
