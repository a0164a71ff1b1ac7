package index

import (
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A Line says that the code from an address up to the next Line's comes from one place in the source.
type Line struct {
	Address      symbolize.Address
	File         FileID
	Line, Column uint32
}

// An Inlined is a range of code that belongs to an inlined scope.
type Inlined struct {
	symbolize.Range
	Scope ScopeID
}

// A Function is one unbroken stretch of a function's code, as debug information describes it.
type Function struct {
	symbolize.Range
	Scope ScopeID
	// Unit is the compilation unit's file, which stands in as the module of frames that have none.
	Unit FileID
	// Inlined lists outer scopes before the scopes in them; where two overlap, the later wins.
	Inlined []Inlined
	// Lines are sorted, and may reach beyond the range. Of several at one address the last wins.
	Lines []Line
}

// paintWindow is how many bytes of code are flattened at a time.
const paintWindow = 1 << 16

// AddFunction crosses a function's nested scopes with its lines, which gives one row for each change of either.
func (e *Entries) AddFunction(f Function) {
	if f.Start >= f.End {
		return
	}
	first := len(e.rows)
	after := sort.Search(len(f.Lines), func(i int) bool { return f.Lines[i].Address > f.Start })
	lines := lineWalk{rest: f.Lines[max(after-1, 0):], first: first}

	done := f.Start
	for window, ok := inlinedWindow(f, done); ok; window, ok = inlinedWindow(f, done) {
		e.addStretch(&lines, done, window.Start, f.Scope)
		paint := e.paintScopes(f, window)
		for from := 0; from < len(paint); {
			to, owner := from+1, paint[from]
			for to < len(paint) && paint[to] == owner {
				to++
			}
			e.addStretch(&lines, window.Start+symbolize.Address(from), window.Start+symbolize.Address(to), owner)
			from = to
		}
		done = window.End
	}
	e.addStretch(&lines, done, f.End, f.Scope)
	e.runs = append(e.runs, run{f.Range, uint32(first), uint32(len(e.rows)), f.Unit})
}

// inlinedWindow is the next stretch of the function, at or after from, that holds inlined code.
func inlinedWindow(f Function, from symbolize.Address) (window symbolize.Range, ok bool) {
	window = symbolize.Range{Start: f.End, End: from}
	for _, in := range f.Inlined {
		if in.End > from && in.Start < f.End {
			window.Start, window.End = min(window.Start, max(in.Start, from)), max(window.End, min(in.End, f.End))
		}
	}
	if window.Start >= window.End {
		return window, false
	}
	window.End = window.Start + symbolize.Address(min(window.Size(), paintWindow))
	return window, true
}

// paintScopes gives the innermost scope of each byte of the window. Painting outer scopes first needs no
// sorting, and gives the right answer even where a compiler's ranges do not nest.
func (e *Entries) paintScopes(f Function, window symbolize.Range) []ScopeID {
	if e.paint == nil {
		e.paint = make([]ScopeID, paintWindow)
	}
	paint := e.paint[:window.Size()]
	fill(paint, f.Scope)
	for _, in := range f.Inlined {
		if from, to := max(in.Start, window.Start), min(in.End, window.End); from < to {
			fill(paint[from-window.Start:to-window.Start], in.Scope)
		}
	}
	return paint
}

func fill(paint []ScopeID, id ScopeID) {
	for i := range paint {
		paint[i] = id
	}
}

// A lineWalk moves through a function's lines in step with its scopes.
type lineWalk struct {
	rest    []Line
	current Span
	first   int // the function's first row
}

// addStretch adds the rows of the addresses from start to end, which lie in one scope.
func (e *Entries) addStretch(w *lineWalk, start, end symbolize.Address, owner ScopeID) {
	for at := start; at < end; at = w.rest[0].Address {
		for len(w.rest) > 0 && w.rest[0].Address <= at {
			w.current = Span{File: w.rest[0].File, Line: w.rest[0].Line, Column: w.rest[0].Column}
			w.rest = w.rest[1:]
		}
		if n := len(e.rows); n == w.first || e.rows[n-1].scope != owner || e.rows[n-1].span != w.current {
			e.rows = append(e.rows, row{at, owner, w.current})
		}
		if len(w.rest) == 0 {
			return
		}
	}
}
