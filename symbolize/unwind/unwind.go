// Package unwind turns call frame information (.eh_frame, .debug_frame and Go's frame sizes) into a table of
// the index, and walks stacks with it, on x86-64 and aarch64. It also says whether a program keeps frame pointers.
//
// Its tables are:
//
//	unwind.rules         by number: how to find the frame's address, the return address and three more registers
//	unwind.functions     by the first one's address, functions: the gap before it, (rule, bytes) for each row, and 0
//	unwind.trampolines   by address: the size of a signal trampoline
package unwind

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/golang"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Start begins to write what walking a program's stacks needs, and uses none of its symbols. The reader that it
// gives does the rest, and must follow those of debug information. Damage costs a hint, not the build.
func Start(b *index.Builder, p *object.Program) func(*index.Builder, *object.Program) error {
	written := make(chan *outcome, 1)
	b.Go(func() { written <- writeTables(b, p) })
	return func(b *index.Builder, p *object.Program) error {
		b.Go(func() { calls.WriteExports(b, p) })
		if o := <-written; o != nil {
			if p.Executable == nil {
				writeNamedTrampolines(b, p, machineOf(p.Arch))
			}
			o.summarize(b, p)
		}
		return nil
	}
}

// An outcome is what writing the tables showed of a program.
type outcome struct {
	sections []string
	callers  []function // those that make calls
	damage   error
}

// writeTables gives nil for a program whose stacks cannot be walked.
func writeTables(b *index.Builder, p *object.Program) *outcome {
	m := machineOf(p.Arch)
	if m == nil || b.Summary.Format != "elf" {
		calls.Read(b, p, func([]symbolize.Address) {})
		return nil
	}
	if p.Executable != nil {
		writeTrampolines(b, p, m)
	}
	fdes, sections, damage := readFDEs(p)
	calls.Read(b, p, markCallers(fdes))

	o, table := &outcome{sections, make([]function, 0, len(fdes)), damage}, newTableWriter(b, m)
	in := interpreter{machine: m, table: table}
	addUpTo := func(end symbolize.Address) {
		for ; len(fdes) > 0 && fdes[0].End <= end; fdes = fdes[1:] {
			if f := &fdes[0]; f.Start >= table.at {
				table.begin(f.Start)
				o.damage = cmp.Or(o.damage, runChecked(&in, f))
				if table.end(f.End); f.makesCalls {
					o.callers = append(o.callers, function{f.Range, table.framed})
				}
			}
		}
	}
	goDamage := golang.Frames(p, func(f *golang.Frame) {
		addUpTo(f.Start)
		addGoFunction(table, m, f)
	})
	addUpTo(math.MaxUint64)
	table.flush()
	if file, section := p.Section(".eh_frame"); section != nil {
		file.Release(section.Data)
	}
	o.damage = cmp.Or(o.damage, goDamage)
	return o
}

// markCallers gives a function that takes all return addresses, in order.
func markCallers(fdes []fde) func([]symbolize.Address) {
	return func(returns []symbolize.Address) {
		for _, address := range returns {
			for len(fdes) > 0 && fdes[0].End < address {
				fdes = fdes[1:]
			}
			if len(fdes) > 0 && fdes[0].Start < address {
				fdes[0].makesCalls = true
			}
		}
	}
}

func (o *outcome) summarize(b *index.Builder, p *object.Program) {
	for _, name := range o.sections {
		b.Summary.AddTable(strings.TrimPrefix(name, "."))
	}
	if o.damage != nil {
		b.Summary.AddHint(fmt.Sprintf("some unwind rules are lost (%v), so stacks in cores and profiles may end early; upload the file as the linker wrote it", o.damage))
	}
	if keeps, known := keepsFramePointers(b, p, o.callers); known {
		if b.Summary.FramePointers = &keeps; !isHaskell(p) { // no mode of perf walks Haskell's own stack
			SetFramePointers(&b.Summary, keeps)
		}
	}
}

// runChecked leaves a function whose instructions are cut off without a rule from there on.
func runChecked(in *interpreter, f *fde) (err error) {
	defer func() {
		if err != nil {
			in.table.addRow(in.table.at, &rule{cfa: recipe{how: unknown}})
		}
	}()
	defer cursor.Catch(&err, "a function's call frame information")
	in.run(f)
	return nil
}

// Functions gives the sorted ranges of code that have call frame information, on any architecture. In a
// stripped program they are all that says where functions begin and end. With an error come those that could be read.
func Functions(p *object.Program) ([]symbolize.Range, error) {
	fdes, _, err := readFDEs(p)
	ranges := make([]symbolize.Range, len(fdes))
	for i := range fdes {
		ranges[i] = fdes[i].Range
	}
	return ranges, err
}
