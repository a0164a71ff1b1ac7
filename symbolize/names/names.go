// Package names turns the linkage names of C, C++ and Rust into the names that programmers write.
package names

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/wherefrom/wherefrom/symbolize/msvc"
)

// A name that is longer than this, mangled or not, is of no use to a person, and its cost is not linear.
const maxLengthLog2 = 14

// IsMangled reports whether a symbol is spelled as C++ or Rust spell theirs.
func IsMangled(symbol string) bool {
	return len(symbol) > 2 && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R') || msvc.IsDecorated(symbol)
}

// Demangle gives a symbol's qualified name, with no parameter list, hash or clone suffix.
// A symbol that it cannot decode stays as it is, and a name that is too long loses its template arguments.
func Demangle(symbol string) string {
	if !IsMangled(symbol) {
		return TrimClone(symbol)
	}
	if d, ok := msvc.Undecorate(symbol); ok {
		return d.Name
	}
	if len(symbol) > 1<<maxLengthLog2 {
		return symbol
	}
	plain, options := guardUnderscores(TrimClone(symbol)), []demangle.Option{demangle.NoParams, demangle.NoClones, demangle.MaxLength(maxLengthLog2)}
	name, err := demangle.ToString(plain, options...)
	if len(name) >= 1<<maxLengthLog2 { // it was cut off, and its end is the part that matters
		name, err = demangle.ToString(plain, append(options, demangle.NoTemplateParams)...)
	}
	if err != nil {
		return symbol
	}
	return trimABITags(name)
}

// guardUnderscores doubles the underscore that begins a part of a legacy Rust symbol. The demangler
// drops one there, which is right only before a $.
func guardUnderscores(symbol string) string {
	const hashSize = len("17h0123456789abcdefE")
	rest, ok := strings.CutPrefix(symbol, "_ZN")
	if !ok || len(rest) < hashSize || !strings.HasPrefix(rest[len(rest)-hashSize:], "17h") {
		return symbol
	}
	out := []byte("_ZN")
	for rest != "E" {
		after := strings.TrimLeft(rest, "0123456789")
		size, err := strconv.Atoi(rest[:len(rest)-len(after)])
		if err != nil || size >= len(after) {
			return symbol
		}
		part := after[:size]
		if strings.HasPrefix(part, "_") && !strings.HasPrefix(part, "_$") {
			part = "_" + part
		}
		out, rest = append(strconv.AppendInt(out, int64(len(part)), 10), part...), after[size:]
	}
	return string(out) + "E"
}

// trimABITags removes marks such as [abi:cxx11], which no call spells.
func trimABITags(name string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(name, "[abi:")
		if !found && out.Len() == 0 {
			return name
		}
		out.WriteString(before)
		if !found {
			return out.String()
		}
		_, name, _ = strings.Cut(rest, "]")
	}
}

// TrimClone removes what compilers add to the symbol of a copy or a part of a function, such as
// .cold, .constprop.0 or .llvm.123.
func TrimClone(symbol string) string {
	for at := 0; ; {
		dot := strings.IndexByte(symbol[at:], '.')
		if dot < 0 {
			return symbol
		}
		at += dot + 1
		word, _, _ := strings.Cut(symbol[at:], ".")
		switch word {
		case "cold", "part", "isra", "constprop", "lto_priv", "llvm", "localalias", "clone", "__uniq", "__part", "specialized":
			if at > 1 {
				return symbol[:at-1]
			}
		}
	}
}
