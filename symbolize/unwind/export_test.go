package unwind

import (
	"context"
	"fmt"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// Describer gives an address's function, and its rule in readelf's columns. A register that is not saved in the frame is "".
func Describer(ctx context.Context, ix *index.Index) func(symbolize.Address) (map[string]string, symbolize.Range, error) {
	reader, m := newTableReader(ix), machineOf(ix.Summary().Arch)
	x86Names := strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15")
	name := func(register uint16) string {
		switch {
		case m == x86 && int(register) < len(x86Names):
			return x86Names[register]
		case register == arm64.stack:
			return "sp"
		}
		return fmt.Sprint("x", register)
	}
	return func(address symbolize.Address) (map[string]string, symbolize.Range, error) {
		r, function, err := reader.ruleAt(ctx, address)
		if r == nil {
			return nil, function, err
		}
		columns := map[string]string{"CFA": fmt.Sprintf("%s%+d", name(r.cfa.base), r.cfa.offset)}
		for slot, column := range map[int]string{slotReturn: "ra", slotFrame: name(m.frame), slotBase: name(m.base)} {
			if columns[column] = ""; r.registers[slot].how == saved && r.registers[slot].base == baseCFA {
				columns[column] = fmt.Sprintf("c%+d", r.registers[slot].offset)
			}
		}
		return columns, function, nil
	}
}
