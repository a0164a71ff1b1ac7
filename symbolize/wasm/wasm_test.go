package wasm_test

import (
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/crosstest"
)

func TestEveryInstruction(t *testing.T) {
	for _, flags := range [][]string{{"-gdwarf-4"}, {"-gdwarf-5", "-O0"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			b := crosstest.Wasm(t, flags...)
			code := crosstest.Find(t, b.Run("llvm-objdump", "-h", "depot.wasm"), `CODE +\w+ (\w+)`)
			b.Compare(b.Load("depot.wasm"), crosstest.Comparison{Code: "depot.wasm", Debug: "depot.wasm", Theirs: code})
			if id := crosstest.Identify(t, b.Read("depot.wasm")); id.BuildID != "0123456789abcdef" || id.Arch != "wasm32" {
				t.Errorf("got %+v", id)
			}
		})
	}
}

func TestNameSection(t *testing.T) {
	// Imported functions, and the other imports among them, shift the numbers of the module's own.
	b := crosstest.Compile(t, "wasm32")
	b.Run("wasm-ld", "--no-entry", "--export-all", "--allow-undefined", "--import-memory", "--import-table", "main.o", "-o", "part.wasm")
	b.Run("wasm-ld", "--no-entry", "--export-all", "main.o", "road.o", "-o", "whole.wasm")
	for _, name := range []string{"part.wasm", "whole.wasm"} {
		b.Run("llvm-objcopy", "--remove-section=.debug_*", name, "names.wasm")
		full, named := b.Load(name), b.Load("names.wasm")
		shift := b.Instructions("names.wasm")[0] - b.Instructions(name)[0]
		for _, address := range b.Instructions(name) {
			got, want := crosstest.Outermost(t, named, address+shift), crosstest.Outermost(t, full, address)
			if got.Name != want.Name || got.Name == "" || got.Origin != "symtab" {
				t.Fatalf("%s at %s: got %+v, want %s", name, address, got, want.Name)
			}
		}
		if id := crosstest.Identify(t, b.Read(name)); id.BuildID != "" {
			t.Errorf("a module with no build_id section has the ID %s", id.BuildID)
		}
	}
}

func TestRefusals(t *testing.T) {
	crosstest.Refused(t, []byte("\x00asm\x0d\x00\x01\x00"), symbolize.ErrUnsupported, "component")
	b := crosstest.Wasm(t)
	crosstest.Refused(t, b.Read("main.o"), symbolize.ErrUnsupported, "object file")
	data := b.Read("depot.wasm")
	crosstest.Refused(t, data[:len(data)-3], symbolize.ErrDamaged, "cut off")
	crosstest.SurvivesDamage(t, data)
}

func FuzzWasm(f *testing.F) { crosstest.Fuzz(f, crosstest.Wasm(f, "-g0").Read("depot.wasm")) }
