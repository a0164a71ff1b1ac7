package index

import (
	"math"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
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
const paintWindow = 1 << 14

// AddFunction crosses a function's nested scopes with its lines, which gives one row for each change of either.
func (e *Entries) AddFunction(f Function) {
	if f.Start >= f.End {
		return
	}
	f.End = f.Start + symbolize.Address(min(f.Size(), math.MaxUint32)) // a row's offset has 32 bits
	first := len(e.rows)
	after := sort.Search(len(f.Lines), func(i int) bool { return f.Lines[i].Address > f.Start })
	lines := lineWalk{lines: f.Lines, next: max(after-1, 0), first: first, base: f.Start}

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
	e.runs = bulk.Append(e.runs, run{f.Range, uint32(first), uint32(len(e.rows)), f.Unit})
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
	e.paint = bulk.Grow(e.paint, int(window.Size()))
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
	lines   []Line
	next    int
	current point
	first   int               // the function's first row
	base    symbolize.Address // its start
}

// addStretch adds the rows of the addresses from start to end, which lie in one scope.
func (e *Entries) addStretch(w *lineWalk, start, end symbolize.Address, owner ScopeID) {
	rows, lines, next, current := e.rows, w.lines, w.next, w.current
	for at := start; at < end; at = lines[next].Address {
		for ; next < len(lines) && lines[next].Address <= at; next++ {
			current = point{lines[next].File, lines[next].Line, lines[next].Column &^ hasEnd}
		}
		if n := len(rows); n == w.first || rows[n-1].scope != owner || rows[n-1].at != current {
			rows = bulk.Append(rows, row{uint32(at - w.base), owner, current})
		}
		if next == len(lines) {
			break
		}
	}
	e.rows, w.next, w.current = rows, next, current
}
