package ghc

import (
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

func TestParseSymbol(t *testing.T) {
	for symbol, want := range map[string]name{
		"ghczminternal_GHCziInternalziFloat_zdwroundTo_info":           {"ghc-internal", "GHC.Internal.Float", "$wroundTo"},
		"ghczmprim_GHCziTuple_Z0T_con_info":                            {"ghc-prim", "GHC.Tuple", "()"},
		"ghczmprim_GHCziTuple_Z3T_con_info":                            {"ghc-prim", "GHC.Tuple", "(,,)"},
		"ghczmprim_GHCziTypes_Z2H_info":                                {"ghc-prim", "GHC.Types", "(#,#)"},
		"ghczmprim_GHCziTypes_ZMZN_closure":                            {"ghc-prim", "GHC.Types", "[]"},
		"ghczmprim_GHCziTypes_Izh_ShopziReport_13_con_info":            {"ghc-prim", "GHC.Types", "I#"},
		"ShopziCart_Item_ShopziCart_0_con_info":                        {"", "Shop.Cart", "Item"},
		"QuickCheckzm2zi14_TestziQuickCheckziGen_sizzed_info":          {"QuickCheck-2.14", "Test.QuickCheck.Gen", "sized"},
		"ShopziMoney_grz0f6Uz0dfUenZZuschlag_slow":                     {"", "Shop.Money", "größenZuschlag"},
		"ghczminternal_GHCziInternalziClosureTypes_APzuSTACK_con_info": {"ghc-internal", "GHC.Internal.ClosureTypes", "AP_STACK"},
		"ZCMain_main_info":                                             {"", ":Main", "main"},
		"Main_con_info":                                                {"", "Main", "con"},
		"_Ledger_sat_s2lM_entry":                                       {"", "Ledger", "sat"},
		"stg_MVAR_CLEAN_info":                                          {},
		"s6YU_info":                                                    {},
		"get_system_info":                                              {},
		"Main_z_info":                                                  {},
		"Main_z110000000U_info":                                        {},
		"Main__info":                                                   {},
	} {
		if got, _ := parseSymbol(symbol); got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
}

func TestParseConstructor(t *testing.T) {
	for text, want := range map[string]name{
		"ghc-prim:GHC.Types.:":     {"ghc-prim", "GHC.Types", ":"},
		"main:Shop.Money.C:Priced": {"main", "Shop.Money", "C:Priced"},
		"main:Geo.:.:":             {"main", "Geo", ":.:"},
		"main:Maß.Größe":           {"main", "Maß", "Größe"},
		"END_TSO_QUEUE":            {},
		"main:Alone":               {},
	} {
		if got := parseConstructor(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestParseLocation(t *testing.T) {
	for text, want := range map[string]symbolize.Span{
		"Main.hs:23:52":                   {File: "Main.hs", Line: 23, Column: 52, EndLine: 23, EndColumn: 52},
		"./Shop/Report.hs:14:62-76":       {File: "./Shop/Report.hs", Line: 14, Column: 62, EndLine: 14, EndColumn: 76},
		`C:\a (b)\Main.hs:(17,1)-(25,57)`: {File: `C:\a (b)\Main.hs`, Line: 17, Column: 1, EndLine: 25, EndColumn: 57},
		"<entire-module>":                 {},
		":":                               {},
		"Main.hs:":                        {},
		"Main.hs:99999999999:1":           {},
		"Main.hs:(9,1)-(3,1)":             {},
	} {
		if got := ParseLocation(text); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestAnInitializersArgument(t *testing.T) {
	const pc, slot, want = 0x40ec64, 0xa1e9f0, 0xa25f40
	for code, aarch64 := range map[string]bool{
		"\x48\x83\xec\x08\xbf\x40\x5f\xa2\x00":                                             false, // mov $want,%edi
		"\x48\x83\xec\x08\x48\x8d\x3d\xd1\x72\x61\x00":                                     false, // lea want(%rip),%rdi
		"\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\x48\x8b\x05\x7d\xfd\x60\x00":                     false, // mov slot(%rip),%rax
		"\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x80\x30\x00\x90\x00\xf8\x44\xf9\xdf\x64\x11\x94": true,  // adrp, ldr, bl
		"\xa0\x30\x00\xf0\x00\x00\x3d\x91\xdf\x64\x11\x14":                                 true,  // adrp, add, b
	} {
		im := &image{Memory: &object.Memory{Segments: []object.Segment{
			{Segment: symbolize.Segment{Address: pc}, Data: append([]byte(code), make([]byte, 8)...)},
			{Segment: symbolize.Segment{Address: slot}, Data: []byte{0x40, 0x5f, 0xa2, 0, 0, 0, 0, 0}},
		}}}
		got := im.argumentX86(pc)
		if aarch64 {
			got = im.argumentARM64(pc)
		}
		if got != want {
			t.Errorf("% x: got %s", code, got)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("ghczmprim_GHCziTuple_Z3T_Main_0_con_info")
	f.Add("main:Shop.Money.C:Priced")
	f.Add("Main.hs:(17,1)-(25,57)")
	f.Fuzz(func(t *testing.T, text string) {
		parseSymbol(text)
		parseConstructor(text)
		if span := ParseLocation(text); span.Line != 0 && span.Column != 0 && span.EndLine > span.Line && ParseLocation(span.String()) != span {
			t.Errorf("%+v does not read back", span)
		}
	})
}
