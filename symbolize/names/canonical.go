package names

import "strings"

// AppendCanonical appends a C or C++ name in the one spelling that gdb and the demanglers use, whichever
// compiler wrote it: "unsigned long" for "long unsigned int", "char const*" for "const char *" in a
// template argument, and 4ul for 4UL. As in gdb, a name with a function type or a lambda in it stays as it is.
func AppendCanonical(dst []byte, name string) []byte {
	if strings.IndexByte(name, ' ') < 0 && strings.IndexByte(name, '<') < 0 || strings.HasPrefix(name, "operator") {
		return append(dst, name...)
	}
	r := respeller{name: name, out: dst}
	for r.at < len(name) {
		switch {
		case isWordByte[name[r.at]]:
			r.word()
		case name[r.at] == '(' && r.opensParameters():
			return append(dst, name...)
		default:
			r.punctuation()
		}
	}
	return append(r.out, name[r.copied:]...)
}

// A respeller copies a name in long stretches, and stops only where something changes.
type respeller struct {
	name       string
	out        []byte
	at, copied int
	startsType bool
	depth      int
	// moved has, for each open bracket, the qualifiers that were taken from before the type in it.
	moved [32]string
}

// replace puts text in the place of name[from:r.at].
func (r *respeller) replace(from int, text string) {
	r.out, r.copied = append(append(r.out, r.name[r.copied:from]...), text...), r.at
}

func (r *respeller) word() {
	start, name, end := r.at, r.name, r.at+1
	for end < len(name) && isWordByte[name[end]] {
		end++
	}
	startsType := r.startsType
	r.at, r.startsType = end, false
	switch word := name[start:end]; word {
	case "const", "volatile":
		if start > 0 && name[start-1] == '*' {
			r.replace(start, " "+word)
			return
		}
		if !startsType || r.depth >= len(r.moved) {
			return
		}
		for _, qualifiers := range [...]string{"const volatile ", "const ", "volatile "} {
			if strings.HasPrefix(name[start:], qualifiers) {
				r.at, r.moved[r.depth] = start+len(qualifiers), qualifiers[:len(qualifiers)-1]
				r.replace(start, "")
				return
			}
		}
	case "long", "short", "__int128":
		for _, spelling := range integerSpellings {
			if rest, found := strings.CutPrefix(name[start:], spelling[0]); found && (rest == "" || !isWordByte[rest[0]]) {
				r.at = start + len(spelling[0])
				r.replace(start, spelling[1])
				return
			}
		}
	default:
		if word[0] >= '0' && word[0] <= '9' && word[len(word)-1] > '9' {
			r.replace(start, strings.ToLower(word))
		}
	}
}

func (r *respeller) punctuation() {
	c, rest := r.name[r.at], r.name[r.at+1:]
	switch c {
	case ':':
	case ' ':
		if rest != "" && (rest[0] == '*' || rest[0] == '&' || rest[0] == '>' && r.hasMoved()) {
			r.at++
			r.replace(r.at-1, "")
			return
		}
		if strings.HasPrefix(rest, "(") || strings.HasPrefix(rest, "[") {
			r.endType()
		}
	case '<', '(':
		r.depth, r.startsType = r.depth+1, true
	case '>', ')':
		r.endType()
		r.depth, r.startsType = max(r.depth-1, 0), false
	case ',':
		r.endType()
		r.startsType = true
	case '*', '&', '[':
		r.endType()
	}
	r.at++
}

// opensParameters tells the parenthesis of "int (char)" from those of "int (*)(char)" and of a cast.
func (r *respeller) opensParameters() bool {
	inside, _, _ := strings.Cut(r.name[r.at+1:], ")")
	if strings.HasPrefix(inside, "lambda at ") {
		return true
	}
	isDeclarator := inside == "*" || inside == "&" || strings.HasSuffix(inside, "::*")
	return r.at > 0 && !r.startsType && !isDeclarator && !strings.ContainsRune("):", rune(r.name[r.at-1]))
}

func (r *respeller) hasMoved() bool { return r.depth < len(r.moved) && r.moved[r.depth] != "" }

// endType puts the qualifiers that were moved after their type.
func (r *respeller) endType() {
	if r.hasMoved() {
		r.replace(r.at, " ")
		r.out, r.moved[r.depth] = append(r.out, r.moved[r.depth]...), ""
	}
}

// integerSpellings has gcc's spelling and the usual one, the longest first.
var integerSpellings = [...][2]string{
	{"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
	{"long unsigned int", "unsigned long"}, {"long int", "long"},
	{"short unsigned int", "unsigned short"}, {"short int", "short"},
	{"__int128 unsigned", "unsigned __int128"},
}

var isWordByte = func() (table [256]bool) {
	for c := range table {
		table[c] = c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
	}
	return table
}()
