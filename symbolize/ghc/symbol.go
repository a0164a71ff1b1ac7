package ghc

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A name is what a symbol or a constructor's description says.
type name struct{ unit, module, binding string }

// The suffixes of the symbols that name a binding. The first that matches counts.
const (
	suffixConInfo = "_con_info"
	suffixInfo    = "_info"
	suffixClosure = "_closure"
	suffixSlow    = "_slow"
	suffixBytes   = "_bytes"
	suffixLocal   = "_entry" // with -fexpose-internal-symbols, the first byte of a local binding's table
)

// parseSymbol decodes [unit_]Module_name_suffix. The suffix is empty for any other symbol, and the name for
// those of the runtime and for the compiler's own labels, such as s6YU_info.
func parseSymbol(symbol string) (n name, suffix string) {
	if stem, found := strings.CutSuffix(symbol, suffixLocal); found && strings.HasPrefix(stem, "_") {
		if n, ok := parseStem(stem[1:]); ok {
			return n, suffixInfo
		}
	}
	for _, s := range [...]string{suffixConInfo, suffixInfo, suffixClosure, suffixSlow, suffixBytes} {
		stem, found := strings.CutSuffix(symbol, s)
		if !found {
			continue
		}
		if isRuntimeSymbol(symbol) {
			return name{}, s
		}
		if n, ok := parseStem(stem); ok {
			return n, s
		}
		if s == suffixInfo { // else it may be a binding that is called con
			return name{}, s
		}
	}
	return name{}, ""
}

func isRuntimeSymbol(symbol string) bool {
	return strings.HasPrefix(symbol, "stg_") || strings.HasPrefix(symbol, "__stg_")
}

// parseStem reads [unit_]Module_name, and what may follow it: _Module_N for a constructor's table of one place
// of use, or _unique for a local binding. A unit may begin with a capital too, so the parts are told by position.
func parseStem(stem string) (n name, ok bool) {
	var buffer [5]string
	parts := buffer[:0]
	for part := range strings.SplitSeq(stem, "_") {
		if len(parts) == len(buffer) {
			return n, false
		}
		if part, ok = zDecode(part); !ok {
			return n, false
		}
		parts = append(parts, part)
	}
	if last := len(parts) - 1; last >= 3 && isDigit(parts[last][0]) && isModule(parts[last-1]) {
		parts = parts[:last-1]
	}
	if len(parts) >= 3 && isModule(parts[1]) {
		n.unit, parts = parts[0], parts[1:]
	}
	if len(parts) < 2 || len(parts) > 3 || !isModule(parts[0]) {
		return name{}, false
	}
	n.module, n.binding = parts[0], parts[1]
	return n, true
}

// isModule also accepts :Main, the module of the wrapper that the compiler puts around main.
func isModule(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimPrefix(text, ":"))
	return unicode.IsUpper(first) || unicode.IsTitle(first)
}

// parseConstructor reads the unit:Module.Name that every constructor's table points to. Other text gives no name.
func parseConstructor(text string) name {
	unit, rest, found := strings.Cut(text, ":")
	end := 0 // of the module, whose parts are identifiers; the name may be an operator with dots in it
	for isModule(rest[end:]) && rest[end] != ':' {
		length := strings.IndexFunc(rest[end:], func(r rune) bool {
			return r != '_' && r != '\'' && !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
		})
		if length < 0 || rest[end+length] != '.' || end+length+1 == len(rest) {
			break
		}
		end += length + 1
	}
	if !found || unit == "" || end == 0 {
		return name{}
	}
	return name{unit, rest[:end-1], rest[end:]}
}

// zDecode undoes the encoding with which GHC spells any name in letters and digits.
func zDecode(text string) (decoded string, ok bool) {
	if !strings.ContainsAny(text, "zZ") {
		return text, text != ""
	}
	const codes, meanings = "zazbzczdzezgzhzizlzmznzpzqzrzsztzuzvzzZLZRZMZNZCZZ", `&|^$=>#.<-!+'\/*_%z()[]:Z`
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		switch {
		case text[0]|0x20 != 'z':
			out.WriteByte(text[0])
			text = text[1:]
		case len(text) < 2:
			return "", false
		case isDigit(text[1]):
			if text, ok = zDecodeNumber(&out, text); !ok {
				return "", false
			}
		default:
			i := 0
			for i < len(meanings) && codes[2*i:2*i+2] != text[:2] {
				i++
			}
			if i == len(meanings) {
				return "", false
			}
			out.WriteByte(meanings[i])
			text = text[2:]
		}
	}
	return out.String(), true
}

// zDecodeNumber decodes a code point, z3bbU, or a tuple's constructor, Z2T or Z2H.
func zDecodeNumber(out *strings.Builder, text string) (rest string, ok bool) {
	if text[0] == 'z' {
		digits, rest, found := strings.Cut(text[1:], "U")
		code, err := strconv.ParseUint(digits, 16, 21)
		out.WriteRune(rune(code))
		return rest, found && err == nil
	}
	end := strings.IndexAny(text, "TH")
	if end < 0 {
		return "", false
	}
	arity, err := strconv.ParseUint(text[1:end], 10, 8)
	commas := strings.Repeat(",", max(int(arity)-1, 0))
	switch {
	case text[end] == 'T':
		out.WriteString("(" + commas + ")")
	case arity == 1:
		out.WriteString("(# #)")
	default:
		out.WriteString("(#" + commas + "#)")
	}
	return text[end+1:], err == nil
}
