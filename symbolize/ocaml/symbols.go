package ocaml

import (
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A symbol is "caml", a unit, a separator, an identifier, "_" and a number. The separator is "__" up to 5.0
// and "." from 5.1, or "$" for assemblers that allow no dot. Other bytes than letters, digits, "_" and "."
// are spelled "$" and two hex digits, or from 5.4, where the separator is "$", "$$" and two.
const symbolPrefix = "caml"

var separators = [...]string{"__", ".", "$"}

// unitSymbols is what the marks that each unit defines say.
type unitSymbols struct {
	units  map[string]string // names, by their spelling in symbols
	tables []unit
}

func findUnitSymbols(table *object.SymbolTable) *unitSymbols {
	s := &unitSymbols{}
	for i := range table.All {
		rest, ok := strings.CutPrefix(table.All[i].Name, symbolPrefix)
		if !ok || rest == "" || (rest[0] < 'A' || rest[0] > 'Z') && rest[0] != '$' {
			continue
		}
		spelling, isTable := cutMark(rest, "frametable")
		if !isTable {
			if spelling, ok = cutMark(rest, "code_begin"); !ok {
				continue
			}
		}
		if s.units == nil {
			s.units = map[string]string{}
		}
		if s.units[spelling] = unescape(spelling); isTable {
			s.tables = append(s.tables, unit{name: s.units[spelling], table: table.All[i].Address})
		}
	}
	return s
}

func cutMark(symbol, mark string) (unit string, ok bool) {
	if rest, marked := strings.CutSuffix(symbol, mark); marked {
		for _, separator := range separators {
			if unit, ok = strings.CutSuffix(rest, separator); ok {
				return unit, true
			}
		}
	}
	return "", false
}

// The identifiers that the compiler gives to functions that have none in the source.
const (
	anonymous = "(fun)"
	topLevel  = "(top level)"
)

// split decodes a function's symbol. Both a unit and an identifier may hold a separator, so the longest unit that exists wins.
func (s *unitSymbols) split(symbol string) (unit, identifier string, ok bool) {
	rest, ok := strings.CutPrefix(symbol, symbolPrefix)
	for at := min(len(rest), maxTextSize) - 1; ok && at > 0; at-- {
		size := 1
		if rest[at] != '.' && rest[at] != '$' {
			if size = 2; rest[at] != '_' || !strings.HasPrefix(rest[at:], "__") {
				continue
			}
		}
		if unit, known := s.units[rest[:at]]; known {
			return unit, decodeIdentifier(rest[at+size:]), true
		}
	}
	return "", "", false
}

// decodeIdentifier spells an identifier as it ends a name in a frame table.
func decodeIdentifier(spelling string) string {
	if spelling == "entry" {
		return topLevel
	}
	if stem := strings.TrimRight(spelling, "0123456789"); len(stem) < len(spelling) && len(stem) > 1 && stem[len(stem)-1] == '_' {
		spelling = stem[:len(stem)-1]
	}
	identifier := unescape(spelling)
	switch {
	case identifier == "" || identifier == "fun" || strings.HasPrefix(identifier, "anon_fn["): // the last is Flambda's
		return anonymous
	case isWordByte(identifier[0]):
		return identifier
	}
	return "(" + identifier + ")"
}

func isWordByte(b byte) bool {
	return b == '_' || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}

func unescape(spelling string) string {
	if !strings.Contains(spelling, "$") {
		return spelling
	}
	var text []byte
	for rest := strings.ReplaceAll(spelling, "$$", "$"); rest != ""; rest = rest[1:] {
		b := rest[0]
		if b == '$' && len(rest) > 2 {
			if value, err := strconv.ParseUint(rest[1:3], 16, 8); err == nil {
				b, rest = byte(value), rest[2:]
			}
		}
		text = append(text, b)
	}
	return string(text)
}
