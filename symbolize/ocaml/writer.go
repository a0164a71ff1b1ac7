package ocaml

import (
	"cmp"
	"runtime"
	"slices"
	"sort"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// memprofMark is added to the address of a record where a backtrace holds one in place of a descriptor.
const memprofMark = 2

// minFunctionsPerJob keeps small units from costing more to hand over than to decode.
const minFunctionsPerJob = 200

// A writer turns functions into entries.
type writer struct {
	chainReader
	callSize symbolize.Address // of a direct call
	hasLines bool

	// These hold what belongs to one function: all its chains, and where each ends.
	places  []place
	ends    []int
	records []symbolize.Address
	names   []string

	// These hold the keys of one unit.
	calls, descriptors, allocations []index.KeyEntry
}

func newWriter(b *index.Builder, p *object.Program, tables *frameTables) *writer {
	w := &writer{chainReader: chainReader{tables, b.NewEntries(index.RankLanguage), map[symbolize.Address]*label{}}, callSize: 4}
	if p.Arch == "x86_64" {
		w.callSize = 5
	}
	return w
}

// writeAll decodes units on all cores, and hands them to the builder in order, on which the index's bytes depend.
func writeAll(b *index.Builder, p *object.Program, tables *frameTables, functions []function, lines *lineTable) (hasLines bool, err error) {
	type job struct {
		*writer
		done chan error
	}
	var running []job
	finishOldest := func() *writer {
		oldest := running[0]
		if running, err = running[1:], cmp.Or(err, <-oldest.done); err == nil {
			b.Add(oldest.entries)
		}
		hasLines = hasLines || oldest.hasLines
		return oldest.writer
	}
	for len(functions) > 0 && err == nil {
		n := 1
		for n < len(functions) && (n < minFunctionsPerJob || functions[n].unit == functions[n-1].unit) {
			n++
		}
		next := job{done: make(chan error, 1)}
		if len(running) > runtime.GOMAXPROCS(0) {
			next.writer = finishOldest()
		} else {
			next.writer = newWriter(b, p, tables)
		}
		go func(some []function) { next.done <- next.addAll(some, lines) }(functions[:n])
		running, functions = append(running, next), functions[n:]
	}
	for len(running) > 0 {
		finishOldest()
	}
	return hasLines, err
}

func (w *writer) addAll(functions []function, lines *lineTable) (err error) {
	defer cursor.Catch(&err, "the OCaml frame tables")
	var rows []index.Line
	for i := range functions {
		f := &functions[i]
		w.places, w.ends = w.places[:0], append(w.ends[:0], 0)
		for j := range f.descriptors {
			w.places = w.appendChain(w.places, f.descriptors[j].record)
			w.ends = append(w.ends, len(w.places))
		}
		def := w.define(f, functions[max(i-1, 0):min(i+2, len(functions))])
		rows = lines.appendLines(rows[:0], f.Range, w.entries)
		if len(rows) > 0 && rows[0].Address == f.Start {
			def.At, w.hasLines = index.Span{File: rows[0].File, Line: rows[0].Line, Column: rows[0].Column}, true
		}
		own := owner{def.Name, w.entries.Scope(index.NoScope, w.entries.Define(def), index.Span{})}
		w.addBody(f, own.scope, rows)
		for j := range f.descriptors {
			w.addDescriptor(&f.descriptors[j], w.chain(j), own)
		}
		if i == len(functions)-1 || functions[i+1].unit != f.unit {
			w.addKeys()
		}
	}
	clear(w.labels)
	return nil
}

func (w *writer) chain(descriptor int) []place {
	return w.places[w.ends[descriptor]:w.ends[descriptor+1]]
}

// define names a function by its calls. A leaf makes none, and its symbol lacks the modules and functions that enclose it.
func (w *writer) define(f *function, neighbours []function) index.Def {
	def := index.Def{Symbol: f.symbol, Module: f.unit, Kind: symbolize.KindFunction, Origin: Origin}
	if f.unit == startupUnit {
		var known bool
		def.Name = f.identifier
		if def.Hint, known = startupHint(f.identifier); !known {
			def.Hint = unknownWrapperHint
		}
		return def
	}
	if f.identifier == topLevel {
		def.Name = f.unit
		return def
	}
	def.Name = w.nameFromCalls(f)
	if def.Name == "" && f.symbol != "" {
		identifier := f.identifier
		for _, other := range neighbours {
			if other.identifier == strings.TrimSuffix(f.identifier, innerSuffix) {
				identifier = other.identifier
			}
		}
		def.Name = f.unit + "." + identifier
	}
	return def
}

// nameFromCalls is the shortest name that a function's descriptors give it. With no symbol to check that
// against, all the others must lie within it.
func (w *writer) nameFromCalls(f *function) (shortest string) {
	w.names = w.names[:0]
	for i := range f.descriptors {
		if chain := w.chain(i); len(chain) > 0 {
			if name := f.nameFrom(chain[len(chain)-1].name, f.descriptors[i].allocates); name != "" {
				w.names = append(w.names, name)
			}
		}
	}
	if len(w.names) == 0 {
		return ""
	}
	shortest = slices.MinFunc(w.names, func(a, b string) int { return len(a) - len(b) })
	if f.symbol == "" && slices.ContainsFunc(w.names, func(name string) bool { return name != shortest && !strings.HasPrefix(name, shortest+".") }) {
		return ""
	}
	return shortest
}

// addBody adds a function's range. Of the rows at its entry the first is its definition, and the last its first instruction's.
func (w *writer) addBody(f *function, scope index.ScopeID, rows []index.Line) {
	if n := sort.Search(len(rows), func(i int) bool { return rows[i].Address > f.Start }); n > 1 {
		for i := 1; i < n; i++ {
			rows[i].Address++
		}
	}
	if stubs, found := w.firstStub(f, rows); found {
		rows = append(rows, index.Line{Address: stubs})
	}
	w.entries.AddFunction(index.Function{Range: f.Range, Scope: scope, Lines: rows})
}

// firstStub finds the calls to the collector and to failed bounds checks, which follow a function's body.
// They have no rows of their own, and would take the line of whatever came last.
func (w *writer) firstStub(f *function, rows []index.Line) (start symbolize.Address, found bool) {
	if len(rows) == 0 {
		return 0, false
	}
	last := rows[len(rows)-1]
	for i := range f.descriptors {
		d, chain := &f.descriptors[i], w.chain(i)
		if start = d.returnAddress - w.callSize; start > last.Address && (d.allocates || len(chain) == 0 || chain[0].span.Line != last.Line) {
			return start, true
		}
	}
	return 0, false
}

// An owner is the function that a descriptor is in.
type owner struct {
	name  string
	scope index.ScopeID
}

// addDescriptor adds a call by its return address, and by what raw backtraces hold.
func (w *writer) addDescriptor(d *descriptor, chain []place, own owner) {
	k := w.key(chain, own)
	w.calls = append(w.calls, index.KeyEntry{Address: d.returnAddress, Scope: k.Scope, Span: k.Span})
	w.descriptors = append(w.descriptors, index.KeyEntry{Address: d.address, Scope: k.Scope, Span: k.Span})
	w.records = w.tables.allocationRecords(w.records[:0], d)
	for _, record := range w.records {
		if len(w.records) > 1 {
			k = w.key(w.appendChain(w.places, record)[len(w.places):], own)
		}
		k.Address = record + memprofMark
		w.allocations = append(w.allocations, k)
	}
}

// key makes the scopes of a chain. One with no place is in its function, at no line.
func (w *writer) key(chain []place, own owner) index.KeyEntry {
	k := index.KeyEntry{Scope: own.scope}
	for i, p := range slices.Backward(chain) {
		switch {
		case i < len(chain)-1:
			k.Scope = w.entries.Scope(k.Scope, w.labelDef(p.label), k.Span)
		case p.name != "" && p.name != own.name:
			k.Scope = w.entries.Scope(index.NoScope, w.labelDef(p.label), index.Span{})
		}
		k.Span = p.span
	}
	return k
}

func (w *writer) labelDef(l *label) index.DefID {
	if !l.defined {
		l.def = w.entries.Define(index.Def{Name: l.name, Module: moduleOf(l.name), Kind: symbolize.KindFunction, Origin: Origin, Unlisted: true})
		l.defined = true
	}
	return l.def
}

// addKeys adds a unit's keys, of which each kind lies close together.
func (w *writer) addKeys() {
	w.entries.AddKeys(index.KeyReturn, w.calls)
	for i := range w.calls { // a call's last byte is what a profiler or a person has after stepping back
		w.calls[i].Address--
	}
	w.entries.AddKeys(index.KeyExact, w.calls)
	slices.Reverse(w.descriptors)
	w.entries.AddKeys(index.KeyAny, w.descriptors)
	w.entries.AddKeys(index.KeyAny, w.allocations)
	w.calls, w.descriptors, w.allocations = w.calls[:0], w.descriptors[:0], w.allocations[:0]
}
