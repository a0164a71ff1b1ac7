package ocaml

import (
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

func TestEverySpellingOfASymbol(t *testing.T) {
	var marks []object.Symbol
	for i, name := range []string{
		"camlStdlib__frametable", "camlStdlib__List__frametable", "camlShop.code_begin", "camlShop____code_begin",
		"camlMoney$frametable", "camlPack.Sub.frametable", "caml$c3$89t$c3$a9.frametable", "caml_system__code_begin",
	} {
		marks = append(marks, object.Symbol{Name: name, Address: symbolize.Address(i)})
	}
	symbols := findUnitSymbols(object.NewSymbolTable(object.SymbolList{Symbols: marks}))
	for symbol, want := range map[string][2]string{
		"camlStdlib__List__map_236":                         {"Stdlib__List", "map"},
		"camlStdlib__List.map_236":                          {"Stdlib__List", "map"},
		"camlStdlib__min_int_1_80":                          {"Stdlib", "min_int_1"},
		"camlStdlib___private__name_12":                     {"Stdlib", "_private__name"},
		"camlStdlib__$40_196":                               {"Stdlib", "(@)"},
		"camlShop____entry":                                 {"Shop__", topLevel},
		"camlShop.entry_12":                                 {"Shop", "entry"},
		"camlShop.fun_402":                                  {"Shop", "(fun)"},
		"camlShop.$2b._7":                                   {"Shop", "(+.)"},
		"camlShop.let$2a_7":                                 {"Shop", "let*"},
		"camlShop.gr$c3$b6$c3$9fe_281":                      {"Shop", "größe"},
		"camlShop.anon_fn$5bshop$2eml$3a3$2c4$2d$2d9$5d_55": {"Shop", "(fun)"},
		"camlMoney$add_290":                                 {"Money", "add"},
		"camlMoney$zero$27_360":                             {"Money", "zero'"},
		"camlMoney$$$2b$$24_294":                            {"Money", "(+$)"},
		"camlPack.Sub.f_270":                                {"Pack.Sub", "f"},
		"caml$c3$89t$c3$a9.f_1":                             {"Été", "f"},
		"caml_system__code_end":                             {},
		"caml_alloc":                                        {},
		"camlOther__f_1":                                    {},
	} {
		if unit, identifier, _ := symbols.split(symbol); [2]string{unit, identifier} != want {
			t.Errorf("%s is %q in %q, want %q", symbol, identifier, unit, want)
		}
	}
}

func TestOnlyTheLinkersFunctionsAreStartupCode(t *testing.T) {
	for symbol, want := range map[string]bool{
		"caml_program": true, "caml_curry12": true, "caml_curry3_1_app": true, "caml_tuplify2": true, "caml_apply3": true, "caml_send0": true,
		"caml_callback2": false, "caml_alloc3": false, "caml_int64_add": false, "caml_md5_string": false, "program": false,
	} {
		if _, got := startupHint(symbol); got != want {
			t.Errorf("%s: got %v", symbol, got)
		}
	}
}
