package dwarf

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A Row is one row of a line table, as its producer wrote it.
type Row struct {
	Address      symbolize.Address
	File         string
	Line, Column uint32
}

// A Sequence is the rows of one stretch of code, in order. Several may have one address.
type Sequence struct {
	symbolize.Range
	Rows []Row
}

// Lines visits the line sequences of all code that was not discarded, for a language whose compiler gives
// rows a meaning of its own. Each sequence's rows are good only during its visit. Damaged units are left out.
func Lines(p *object.Program, visit func(Sequence)) error {
	file, info := p.Section(".debug_info")
	if info == nil {
		return nil
	}
	r := &reader{program: p, file: file, main: newSource(file, 0)}
	if err := r.main.load(""); err != nil {
		return err
	}
	if err := r.main.loadUnits(info, false); err != nil {
		return err
	}
	table := lineTable{allRows: true}
	var rows []Row
	for _, u := range r.main.units.Load().units {
		if r.runLines(u, &table) != nil {
			continue
		}
		paths := make([]string, len(u.lines.files)+1)
		for i := range paths {
			paths[i] = u.lines.path(uint64(i))
		}
		for _, s := range table.sequences {
			rows = rows[:0]
			for _, row := range table.rows[s.first:s.end] {
				rows = append(rows, Row{row.Address, paths[min(int(row.File), len(paths)-1)], row.Line, row.Column})
			}
			visit(Sequence{s.Range, rows})
		}
	}
	return nil
}

func (r *reader) runLines(u *unit, table *lineTable) (err error) {
	defer cursor.Catch(&err, "its line table")
	u.open(nil)
	table.run(u.lineHeader(), r.place)
	return nil
}

// place moves a range from DWARF's addresses to the build's, unless it is of code that the linker
// discarded. Linkers leave such code at 0, 1, -1 or -2, where it may overlap code that is live.
func (r *reader) place(raw symbolize.Range) (placed symbolize.Range, live bool) {
	placed = symbolize.Range{Start: raw.Start + r.file.TableBias, End: raw.End + r.file.TableBias}
	if raw.Start >= raw.End {
		return placed, false
	}
	if raw.Start <= 1 { // only firmware has code there, and then a symbol vouches for it
		symbols := r.program.Symbols.At(placed.Start)
		if len(symbols) == 0 || symbols[0].Kind != object.Function || !r.endsWithSymbol(placed) {
			return placed, false
		}
	}
	for _, code := range r.program.Code {
		if code.Contains(placed.Start) && placed.End <= code.End {
			return placed, placed.Start < placed.End
		}
	}
	return placed, false
}

func (r *reader) endsWithSymbol(placed symbolize.Range) bool {
	last := r.program.Symbols.Covering(placed.End - 1)
	return last != nil && last.Range().End == placed.End
}
