package stack

import (
	"context"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/ocaml"
)

// OCamlEntries is the result of Printexc.raw_backtrace_entries. Each is a pointer shifted right by one:
// to a frame descriptor, to a Memprof allocation's debuginfo, or in bytecode to an instruction.
type OCamlEntries []int64

func (s *space) decodeOCamlEntries(ctx context.Context, raw *Stack, trace *Trace) (err error) {
	queries := make([]index.Query, len(raw.OCamlEntries))
	for i, entry := range raw.OCamlEntries {
		queries[i] = index.Query{Address: symbolize.Address(entry) << 1, Return: true}
	}
	if trace.Entries, err = s.locate(ctx, s.in(raw.Process), queries); err != nil {
		return err
	}
	strays := 0
	for i := range trace.Entries {
		e := &trace.Entries[i]
		if e.Status == symbolize.StatusOK && !s.isOCamlEntry(e) {
			e.Location = symbolize.Location{Address: e.Address, Status: symbolize.StatusNotFound}
		}
		if e.Status == symbolize.StatusNotFound || e.Status == symbolize.StatusUnmapped {
			strays++
		}
	}
	if 2*strays > len(trace.Entries) {
		s.warn("most ocaml_entries of a stack lead to nothing that OCaml recorded; check the build, and its load_bias or base (for bytecode, load_bias is the start of the code)")
	}
	return nil
}

// isOCamlEntry turns down a variable or a function that an entry hit only because the load bias is wrong.
func (s *space) isOCamlEntry(e *Entry) bool {
	switch e.Frames[0].Origin {
	case ocaml.OriginEvents:
		return true
	case ocaml.Origin:
		m := s.images[e.Image-1]
		return !m.build.Index.Summary().Code.Contains(e.Address - m.bias - 1)
	}
	return false
}
