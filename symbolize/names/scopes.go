package names

import (
	"iter"
	"strings"
)

// Scopes yields each scope around a qualified C++ or Rust name, from the outermost in: its qualified
// name, and the last part of that. For a::b<c::d>::e they are a, a and a::b<c::d>, b<c::d>.
func Scopes(name string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		depth, start := 0, 0
		for i := 0; i < len(name)-1; i++ {
			switch name[i] {
			case '<', '(', '[', '{', '`':
				depth++
			case '>', ')', ']', '}', '\'':
				depth--
			case 'o':
				if i == start && IsOperator(name[i:]) {
					return
				}
			case ':':
				if depth == 0 && name[i+1] == ':' {
					if !yield(name[:i], name[start:i]) {
						return
					}
					i, start = i+1, i+2
				}
			}
		}
	}
}

// IsOperator reports whether a text begins with the keyword operator.
func IsOperator(text string) bool {
	rest, found := strings.CutPrefix(text, "operator")
	return found && rest != "" && !isWordByte[rest[0]] && rest[0] != ':'
}

// NamespaceOf gives the named namespaces that a qualified name begins with. A name does not tell a
// namespace from a class or function, so isNamespace is asked about each scope that could be one.
func NamespaceOf(name string, isNamespace func(scope string) bool) (namespace string) {
	whole := true // nothing has been left out, so the result is a part of the name
	for scope, part := range Scopes(name) {
		switch {
		case part == "`anonymous namespace'", part == "`anonymous-namespace'", part == "(anonymous namespace)":
			whole = false
		case strings.ContainsAny(part, "<([{`$ ") || !isNamespace(scope):
			return namespace
		case whole:
			namespace = scope
		case namespace == "":
			namespace = part
		default:
			namespace += "::" + part
		}
	}
	return namespace
}
