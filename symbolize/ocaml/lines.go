package ocaml

import (
	"cmp"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A lineTable is the rows that the assembler made of the compiler's .loc directives, by address, and at
// one address in their own order. Each gives the innermost position, and says nothing of inlining.
type lineTable []dwarf.Row

func readLines(p *object.Program) (table lineTable) {
	cursor.Check(dwarf.Lines(p, func(s dwarf.Sequence) {
		for _, row := range s.Rows {
			if s.Contains(row.Address) {
				table = append(table, row)
			}
		}
	}))
	byAddress := func(a, b dwarf.Row) int { return cmp.Compare(a.Address, b.Address) }
	if !slices.IsSortedFunc(table, byAddress) {
		slices.SortStableFunc(table, byAddress)
	}
	return table
}

// appendLines appends a function's own rows. The compiler counts columns from 0, which is also what no column looks like.
func (t lineTable) appendLines(dst []index.Line, r symbolize.Range, entries *index.Entries) []index.Line {
	var path string
	var file index.FileID
	for _, row := range t[sort.Search(len(t), func(i int) bool { return t[i].Address >= r.Start }):] {
		if row.Address >= r.End {
			break
		}
		if row.File != path {
			path, file = row.File, entries.File(row.File)
		}
		dst = append(dst, index.Line{Address: row.Address, File: file, Line: row.Line, Column: row.Column + min(row.Column, 1)})
	}
	return dst
}
