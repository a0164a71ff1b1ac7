package symtab

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// AddUnsized adds a function of which a table gives only the start. The range runs to whatever is known
// to come next, and may hold functions that the table leaves out, so all but its first byte is inexact.
func AddUnsized(e *index.Entries, r symbolize.Range, def index.Def) {
	e.AddRange(symbolize.Range{Start: r.Start, End: r.Start + 1}, index.Site{Def: e.Define(def)})
	def.Keyed = true
	def.Hint = "this is only the nearest public symbol, whose size is unknown; upload the full debug information"
	e.AddRange(symbolize.Range{Start: r.Start + 1, End: r.End}, index.Site{Def: e.Define(def)})
}

// ExplainNoLines gives a build that has only symbols its hint, where a format knows better than the general one.
func ExplainNoLines(s *index.Summary, remedy string) {
	s.NoTablesHint = "there are no source lines; " + remedy
	s.AddHint(s.NoTablesHint)
	s.OriginHints = append(s.OriginHints, index.OriginHint{Origin: Origin, Hint: s.NoTablesHint})
}
