package ocaml

import (
	"cmp"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A lineTable is the rows that the assembler made of the compiler's .loc directives. Each gives the
// innermost position, and says nothing of inlining.
type lineTable struct {
	sequences []sequence // by address
	paths     []string
}

type sequence struct {
	symbolize.Range
	rows []index.Line // their files are numbers in lineTable.paths
}

func readLines(p *object.Program) (*lineTable, error) {
	t := &lineTable{paths: []string{""}}
	err := dwarf.Lines(p, func(s dwarf.Sequence) {
		rows := make([]index.Line, len(s.Rows))
		for i, row := range s.Rows {
			if row.File != t.paths[len(t.paths)-1] {
				t.paths = append(t.paths, row.File)
			}
			// The compiler counts columns from 0, which is also what no column looks like.
			rows[i] = index.Line{Address: row.Address, File: index.FileID(len(t.paths) - 1), Line: row.Line, Column: row.Column + min(row.Column, 1)}
		}
		t.sequences = append(t.sequences, sequence{s.Range, rows})
	})
	slices.SortStableFunc(t.sequences, func(a, b sequence) int { return cmp.Compare(a.Start, b.Start) })
	return t, err
}

// appendLines appends the rows that lie in a function, in their own order. It inherits none from the function before.
func (t *lineTable) appendLines(dst []index.Line, function symbolize.Range, entries *index.Entries) []index.Line {
	after := sort.Search(len(t.sequences), func(i int) bool { return t.sequences[i].Start >= function.End })
	if after == 0 {
		return dst
	}
	rows := t.sequences[after-1].rows
	var path, file index.FileID
	for _, row := range rows[sort.Search(len(rows), func(i int) bool { return rows[i].Address >= function.Start }):] {
		if row.Address >= min(function.End, t.sequences[after-1].End) {
			break
		}
		if row.File != path {
			path, file = row.File, entries.File(t.paths[row.File])
		}
		row.File = file
		dst = append(dst, row)
	}
	return dst
}
