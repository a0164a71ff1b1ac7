package unwind

import (
	"bytes"
	"context"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// IsSignalTrampoline reports whether a link-time address is in the code that a signal handler returns to.
// In a stack, such an address is exact, and so is the one after it.
func IsSignalTrampoline(ctx context.Context, ix *index.Index, address symbolize.Address) (bool, error) {
	return isTrampoline(ctx, ix.Table(tableTrampolines), address)
}

func isTrampoline(ctx context.Context, table *index.Table, address symbolize.Address) (bool, error) {
	record, found, err := table.Floor(ctx, uint64(address))
	return found && len(record.Value) == 1 && uint64(address)-record.Key < uint64(record.Value[0]), err
}

func trampolineWriter(b *index.Builder, m *machine) func(symbolize.Address) {
	records := b.SortedRecords(tableTrampolines)
	return func(address symbolize.Address) { records.Add(uint64(address), []byte{byte(len(m.sigreturn))}) }
}

// writeNamedTrampolines is for a debug file, which has no code to find them in.
func writeNamedTrampolines(b *index.Builder, p *object.Program, m *machine) {
	add := trampolineWriter(b, m)
	for i := range p.Symbols.All {
		switch s := &p.Symbols.All[i]; s.Name {
		case "__restore_rt", "__kernel_rt_sigreturn", "runtime.sigreturn__sigaction", "runtime.sigreturn__sigaction.abi0":
			add(s.Address)
		}
	}
}

// writeTrampolines finds them by their bytes. The S in a CIE's augmentation would not do: musl
// and Go do not write it, and OCaml writes it where it switches stacks.
func writeTrampolines(b *index.Builder, p *object.Program, m *machine) {
	add := trampolineWriter(b, m)
	// The search skips the first byte, which on x86-64 is the commonest of all.
	rest := []byte(m.sigreturn[1:])
	for _, code := range calls.Code(p) {
		for start, end := range p.Executable.Sweep(code.Data) {
			stretch := code.Data[:min(end+len(rest), len(code.Data))]
			for at := start + 1; at < len(stretch); at++ {
				skipped := bytes.Index(stretch[at:], rest)
				if skipped < 0 {
					break
				}
				if at += skipped; stretch[at-1] == m.sigreturn[0] {
					add(code.Address + symbolize.Address(at-1))
				}
			}
		}
	}
}
