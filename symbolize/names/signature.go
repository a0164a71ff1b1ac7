package names

import "strings"

// FromSignature gives the qualified name in a symbol that some tool may already have demangled, such as
// "int net::sum<int>(int, int) const [clone .cold]".
func FromSignature(text string) string {
	if IsMangled(text) {
		return Demangle(text)
	}
	name, _, _ := strings.Cut(text, " [clone ")
	if i := strings.LastIndex(name, " (."); i > 0 { // as LLVM spells a clone
		name = name[:i]
	}
	name = trimABITags(TrimClone(name))
	if i := len(name) - len("::h0123456789abcdef"); i > 0 && name[i:i+3] == "::h" && strings.Trim(name[i+3:], "0123456789abcdef") == "" {
		return name[:i] // Rust's hash
	}
	bare := WithoutParameters(name)
	// Only templates are demangled with their result, and the static functions of a PDB.
	if bare != name && (strings.HasSuffix(bare, ">") || strings.HasPrefix(bare, "static ")) {
		return trimResult(bare)
	}
	return bare
}

// WithoutParameters drops the list of parameters at the end of a name, and what qualifies it.
func WithoutParameters(name string) string {
	open := parameterList(name)
	if open <= 0 || name[open-1] == ' ' || name[:open] == "operator" || strings.HasSuffix(name[:open], "::operator") {
		return name
	}
	return name[:open]
}

// parameterList finds the parenthesis that opens the parameters at the end of a text, or gives -1.
func parameterList(text string) int {
	end := strings.LastIndexByte(text, ')')
	for word := range strings.FieldsSeq(text[end+1:]) {
		if word = strings.TrimRight(word, "&"); word != "" && word != "const" && word != "volatile" && word != "noexcept" {
			return -1
		}
	}
	for i, depth := end, 0; i >= 0; i-- {
		switch text[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// trimResult drops all before the last space that is outside brackets and ahead of any operator's name.
func trimResult(name string) string {
	start, depth := 0, 0
	for i := 0; i < len(name); i++ {
		switch name[i] {
		case '<', '(', '[', '{', '`':
			depth++
		case '>', ')', ']', '}', '\'':
			depth--
		case ' ':
			if depth == 0 && !strings.HasPrefix(name[i:], " const::") {
				start = i + 1
			}
		case 'o':
			if depth == 0 && (i == 0 || !isWordByte[name[i-1]]) && IsOperator(name[i:]) {
				i = len(name)
			}
		}
	}
	return strings.TrimLeft(name[start:], "*&")
}

// A ScopeSet works out which scopes are namespaces from nothing but a program's function names.
type ScopeSet map[string]scopeFacts

type scopeFacts struct{ class, holdsScope bool }

// Add notes what a function says of its scopes. The name is that which [FromSignature] finds in the signature.
func (s ScopeSet) Add(name, signature string) {
	var owner, ownerPart string
	for scope, part := range Scopes(name) {
		if facts := s[owner]; owner != "" && !facts.holdsScope {
			s[owner] = scopeFacts{facts.class, true}
		}
		if owner, ownerPart = scope, part; strings.Contains(part, "<") {
			return
		}
	}
	if owner == "" {
		return
	}
	own, _, _ := strings.Cut(strings.TrimPrefix(name[len(owner)+2:], "~"), "<")
	if own == ownerPart || own == "operator()" || own == "operator=" || strings.HasSuffix(signature, "const") {
		s[owner] = scopeFacts{class: true}
	}
}

// Namespace gives the namespace of a name, as far as it shows: scopes that hold other scopes, and that
// have no constructor, destructor or const method.
func (s ScopeSet) Namespace(name string) string {
	return NamespaceOf(name, func(scope string) bool { return s[scope].holdsScope && !s[scope].class })
}
