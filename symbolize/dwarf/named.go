package dwarf

import (
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// addNamedCode adds only the lines of a unit whose code a language's own table names, and reports whether the
// unit is one. GHC writes ten times as many bytes of entries as of lines, and none of them would ever answer.
func (w *worker) addNamedCode(u *unit) bool {
	named := w.program.Named
	if len(named) == 0 || u.root.language != langOther {
		return false
	}
	w.unit, w.fileIDs = u, w.fileIDs[:0]
	w.readLines()
	// A sequence may also span the table before its first function, and an initializer after its last.
	const slack = 128
	w.ranges = w.ranges[:0]
	for _, s := range w.lines.sequences {
		i := sort.Search(len(named), func(i int) bool { return named[i].End > s.Start })
		if i == len(named) || named[i].Start > s.Start+slack || named[i].End+slack < s.End {
			return false
		}
		w.ranges = append(w.ranges, symbolize.Range{Start: max(s.Start, named[i].Start), End: min(s.End, named[i].End)})
	}
	scope := w.entries.Scope(index.NoScope, w.entries.Define(index.Def{Origin: Origin}), index.Span{})
	for i, s := range w.lines.sequences {
		w.entries.AddFunction(index.Function{Range: w.ranges[i], Scope: scope, Lines: w.lines.rows[s.first:s.end]})
	}
	return len(w.ranges) > 0
}
