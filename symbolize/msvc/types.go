package msvc

// The types of one letter, and of an underscore and a letter.
var (
	primitives = [26]string{
		'C' - 'A': "signed char", "char", "unsigned char", "short", "unsigned short", "int", "unsigned int", "long", "unsigned long",
		'M' - 'A': "float", "double", "long double",
		'X' - 'A': "void",
	}
	morePrimitives = [26]string{
		'J' - 'A': "long long", "unsigned long long", "__int128", "unsigned __int128", "bool",
		'P' - 'A': "auto", "char8_t",
		'S' - 'A': "char16_t", "decltype(auto)", "char32_t",
		'W' - 'A': "wchar_t",
	}
)

// qualifiers are const and volatile as the two low bits.
type qualifiers byte

func (q qualifiers) on(t Type) Type { return t.Qualified(q&1 != 0, q&2 != 0) }

// qualifiers reads those of a pointer's target or a variable, and the class if they are a member's.
func (p *parser) qualifiers() (q qualifiers, class string) {
	p.skip("E") // __ptr64
	p.skip("I") // __restrict
	p.skip("F") // __unaligned
	if !p.skip("G") {
		p.skip("H") // a method's & or &&
	}
	code := p.next()
	if code >= 'Q' && code <= 'T' {
		return qualifiers(code - 'Q'), p.qualifiedTypeName()
	}
	p.require(code >= 'A' && code <= 'D')
	return qualifiers(code - 'A'), ""
}

func (p *parser) qualifiedType() Type {
	q, _ := p.qualifiers()
	return q.on(p.typ())
}

func (p *parser) resultType() Type {
	if p.skip("?") {
		return p.qualifiedType()
	}
	return p.typ()
}

func (p *parser) variableType() Type {
	t := p.typ()
	if q, _ := p.qualifiers(); !t.pointer { // a pointer's only repeat those of its target
		return q.on(t)
	}
	return t
}

func (p *parser) typ() Type {
	p.enter()
	defer p.leave()
	t := p.uncheckedType()
	p.require(t.left != "" && t.Len() < maxText)
	return t
}

func (p *parser) uncheckedType() Type {
	switch {
	case p.skip("$$C"):
		return p.qualifiedType()
	case p.skip("$$T"):
		return Named("std::nullptr_t")
	case p.skip("$$Q"), p.skip("$$R"):
		return p.pointer("&&")
	case p.skip("$$A8@@"):
		p.qualifiers()
		fallthrough
	case p.skip("$$A6"):
		function, _ := p.function(nil)
		return function
	}
	switch code := p.next(); code {
	case 'W':
		p.next() // the enum's size
		fallthrough
	case 'T', 'U', 'V':
		return Named(p.qualifiedTypeName())
	case 'A', 'B':
		return p.pointer("&")
	case 'P', 'Q', 'R', 'S':
		return qualifiers(code - 'P').on(p.pointer("*"))
	case 'Y':
		return p.array(p.number())
	case '?': // a placeholder such as <auto>
		t := Named(p.typeName())
		p.require(p.skip("@"))
		return t
	case '_':
		return Named(morePrimitives[p.next()-'A'])
	default:
		return Named(primitives[code-'A'])
	}
}

func (p *parser) pointer(operator string) Type {
	if p.skip("6") {
		function, _ := p.function(nil)
		return function.Pointer(operator)
	}
	if p.skip("8") {
		class := p.qualifiedTypeName()
		p.qualifiers()
		function, _ := p.function(nil)
		return function.Pointer(class + "::*")
	}
	q, class := p.qualifiers()
	if class != "" {
		operator = class + "::*"
	}
	return q.on(p.typ()).Pointer(operator)
}

func (p *parser) array(dimensions int64) Type {
	if dimensions <= 0 {
		return p.typ()
	}
	p.enter()
	defer p.leave()
	length := p.number()
	return p.array(dimensions - 1).Array(uint64(length))
}

// this reads a method's qualifiers, and gives the type of its receiver.
func (p *parser) this(class string) string {
	q, _ := p.qualifiers()
	return q.on(Named(class)).Pointer("*").Qualified(true, false).String()
}

// function reads a calling convention, a result, parameters, which it adds to those given, and noexcept.
func (p *parser) function(parameters []string) (function, result Type) {
	p.next()
	if result = Named("void"); !p.skip("@") { // constructors have none
		result = p.resultType()
	}
	if !p.skip("X") {
		parameters = p.parameterList(parameters)
	}
	p.require(p.skip("Z") || p.skip("_E"))
	return result.Function(parameters), result
}

func (p *parser) parameterList(list []string) []string {
	for length := 0; !p.skip("@"); {
		var text string
		switch start := p.rest; {
		case p.skip("Z"):
			return append(list, "...")
		case p.atDigit():
			text = p.parameters[p.next()-'0']
		default:
			if text = p.typ().String(); len(p.since(start)) > 1 && len(p.parameters) < 10 {
				p.parameters = append(p.parameters, text)
			}
		}
		list, length = append(list, text), length+len(text)
		p.require(length < maxText)
	}
	return list
}
