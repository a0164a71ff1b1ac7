package symtab_test

import (
	"bytes"
	"debug/elf"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

func TestBoundariesAreNoFunctions(t *testing.T) {
	program := testkit.ReadFixture(t, "../ocaml/testdata/5.4.xz")
	f, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		t.Fatal(err)
	}
	symbols, err := f.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	ix, seen := oracle.LoadBytes(t, program), 0
	for _, s := range symbols {
		if !strings.HasSuffix(s.Name, "code_end") && !strings.HasSuffix(s.Name, "code_begin") {
			continue
		}
		seen++
		for _, frame := range oracle.Locate(t, ix, symbolize.Address(s.Value)).Frames {
			if frame.Symbol == s.Name {
				t.Errorf("%s is given as a %s", s.Name, frame.Kind)
			}
		}
	}
	if seen == 0 {
		t.Error("the program has no such labels")
	}
}
