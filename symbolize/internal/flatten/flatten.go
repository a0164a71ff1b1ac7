// Package flatten is for formats that describe a function one level of inlining at a time, each level by
// address ranges of its own. It cuts the function wherever any level changes, so that a reader can work
// out the chain of each piece from the outside in.
package flatten

import (
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A Cell is a piece of code in which nothing changes.
type Cell struct {
	Scope index.ScopeID
	Span  index.Span
	// Level is the reader's own note of how far in the cell has come. It starts at 0.
	Level int
}

// A Function is the cells of one unbroken stretch of code. It can be used again for the next.
type Function struct {
	whole  index.Function
	starts []symbolize.Address
	cells  []Cell
	// recent catches most cuts that repeat, which leaves less to sort.
	recent [256]symbolize.Address
}

// Start begins a function. Call Cut for every range, then Divide, and then fill in the cells.
func (f *Function) Start(r symbolize.Range, scope index.ScopeID, unit index.FileID) {
	f.whole = index.Function{Range: r, Scope: scope, Unit: unit, Inlined: f.whole.Inlined[:0], Lines: f.whole.Lines[:0]}
	for _, at := range f.starts {
		f.recent[byte(at)] = 0
	}
	f.starts = append(f.starts[:0], r.Start)
}

// Cut notes that something changes at both ends of a range.
func (f *Function) Cut(r symbolize.Range) {
	for _, at := range [...]symbolize.Address{r.Start, r.End} {
		if seen := &f.recent[byte(at)]; f.whole.Contains(at) && *seen != at {
			f.starts, *seen = append(f.starts, at), at
		}
	}
}

// Divide makes the cells, all in the function's own scope and with no span.
func (f *Function) Divide() {
	slices.Sort(f.starts)
	f.starts, f.cells = slices.Compact(f.starts), f.cells[:0]
	for range f.starts {
		f.cells = append(f.cells, Cell{Scope: f.whole.Scope})
	}
}

// Cells gives the cells of a range that was cut, for the caller to change.
func (f *Function) Cells(r symbolize.Range) []Cell {
	if r.Start >= f.whole.End {
		return nil
	}
	first, _ := slices.BinarySearch(f.starts, r.Start)
	end := first
	for end < len(f.starts) && f.starts[end] < r.End {
		end++
	}
	return f.cells[first:end]
}

// AddTo adds the function as its cells now describe it.
func (f *Function) AddTo(e *index.Entries) {
	w := &f.whole
	for i, c := range f.cells {
		r := symbolize.Range{Start: f.starts[i], End: w.End}
		if i+1 < len(f.starts) {
			r.End = f.starts[i+1]
		}
		if c.Span.Line == 0 {
			c.Span = index.Span{}
		}
		w.Lines = append(w.Lines, index.Line{Address: r.Start, File: c.Span.File, Line: c.Span.Line, Column: c.Span.Column})
		switch {
		case c.Scope == w.Scope:
		case i > 0 && c.Scope == f.cells[i-1].Scope:
			w.Inlined[len(w.Inlined)-1].End = r.End
		default:
			w.Inlined = append(w.Inlined, index.Inlined{Range: r, Scope: c.Scope})
		}
	}
	e.AddFunction(*w)
}
