package ocaml

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

const unknownWrapperHint = "this is start-up code, or a wrapper that many closures share; " +
	"if it is a closure's word 0, the function's own code is in word 2 (Obj.raw_field f 2)"

// startupHint explains a function that the linker wrote. It reports false for any other symbol.
func startupHint(symbol string) (hint string, ok bool) {
	rest, ok := strings.CutPrefix(symbol, "caml_")
	if rest == "program" || !ok {
		return "this is start-up code, which runs each unit's top level and has no source", ok
	}
	digits := strings.IndexAny(rest, "0123456789")
	if digits < 0 {
		return "", false
	}
	arityText, givenText, partial := strings.Cut(strings.TrimSuffix(rest[digits:], "_app"), "_")
	arity, err := strconv.Atoi(arityText)
	given, givenErr := strconv.Atoi(givenText)
	if err != nil || partial && givenErr != nil {
		return "", false
	}
	const inWord2 = "; the function's own code is in word 2 of the closure (Obj.raw_field f 2)"
	switch kind := rest[:digits]; {
	case kind == "curry" && partial:
		times := "once"
		if given > 1 {
			times = fmt.Sprintf("%d times", given)
		}
		return fmt.Sprintf("this currying wrapper is shared by all functions that were given %d of %d arguments; "+
			"follow the closure's last field %s, and the function's own code is in word 2 of that closure", given, arity, times), true
	case kind == "curry":
		return fmt.Sprintf("this currying wrapper is shared by all functions of %d parameters", arity) + inWord2, true
	case kind == "tuplify":
		return fmt.Sprintf("this tupling wrapper is shared by all functions that take a tuple of %d", arity) + inWord2, true
	case kind == "apply":
		return "this stub is shared by calls to functions that are not known at compile time, and has no source; see its caller", true
	case kind == "send":
		return "this stub is shared by method calls, and has no source; see its caller", true
	}
	return "", false
}

// wrapperNames names wrappers that have no symbol by the static closures that hold them: a header with
// the closure tag, the wrapper, the arity, which is negative for a tupled function, and the function.
func (t *frameTables) wrapperNames() map[symbolize.Address]string {
	const closureTag = 247
	names := map[symbolize.Address]string{}
	for at, code := range words(t.memory) {
		if t.units[0].name != startupUnit || !t.units[0].code.Contains(code) {
			continue
		}
		if uint8(wordAt(t.memory, at-8)) != closureTag || !t.memory.IsCode(wordAt(t.memory, at+16)) {
			continue
		}
		info := int64(wordAt(t.memory, at+8))
		arity := info >> 56
		if info>>8 == 0 || info>>8 == -1 { // before 4.12 the word is the arity alone
			arity = info >> 1
		}
		if arity > 1 {
			names[code] = fmt.Sprintf("caml_curry%d", arity)
		} else if arity < 0 {
			names[code] = fmt.Sprintf("caml_tuplify%d", -arity)
		}
	}
	return names
}
