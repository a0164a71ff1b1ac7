package ocaml

import (
	"sort"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// memprofMark is added to the address of a record where a backtrace holds one in place of a descriptor.
const memprofMark = 2

// A writer turns functions into entries.
type writer struct {
	chainReader
	callSize symbolize.Address // of a direct call
	hasLines bool

	// These hold what belongs to one function: all its chains, and where each ends.
	places  []place
	ends    []int
	sites   []index.Site
	records []symbolize.Address
}

func newWriter(entries *index.Entries, p *object.Program, tables *frameTables) *writer {
	w := &writer{chainReader: chainReader{tables, entries, map[symbolize.Address]*label{}}, callSize: 4}
	if p.Arch == "x86_64" {
		w.callSize = 5
	}
	return w
}

func (w *writer) addAll(functions []function, lines lineTable) {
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
		own := owner{def.Name, w.entries.Define(def)}
		w.addBody(f, own.def, rows)
		for j := range f.descriptors {
			w.addDescriptor(&f.descriptors[j], w.chain(j), own)
		}
	}
}

func (w *writer) chain(descriptor int) []place {
	return w.places[w.ends[descriptor]:w.ends[descriptor+1]]
}

// define names a function by the shortest of the names that its descriptors give it. A leaf has none, and
// its symbol lacks the modules and functions that enclose it.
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
	if f.symbol != "" && f.identifier == topLevel {
		def.Name = f.unit
		return def
	}
	for i := range f.descriptors {
		if chain := w.chain(i); len(chain) > 0 {
			name := f.nameFrom(chain[len(chain)-1].name, f.descriptors[i].allocates)
			if name != "" && (def.Name == "" || len(name) < len(def.Name)) {
				def.Name = name
			}
		}
	}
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

// addBody adds a function's range. Of the rows at its entry the first is its definition, and the last its first instruction's.
func (w *writer) addBody(f *function, def index.DefID, rows []index.Line) {
	if len(rows) == 0 {
		w.entries.AddRange(f.Range, index.Site{Def: def})
		return
	}
	if n := sort.Search(len(rows), func(i int) bool { return rows[i].Address > f.Start }); n > 1 {
		for i := 1; i < n; i++ {
			rows[i].Address++
		}
	}
	if stubs, found := w.firstStub(f, rows[len(rows)-1]); found {
		rows = append(rows, index.Line{Address: stubs})
	}
	w.entries.AddFunction(index.Function{Range: f.Range, Scope: w.entries.Scope(index.NoScope, def, index.Span{}), Lines: rows})
}

// firstStub finds the calls to the collector and to failed bounds checks, which follow a function's body.
// They have no rows of their own, and would take the line of whatever came last.
func (w *writer) firstStub(f *function, last index.Line) (start symbolize.Address, found bool) {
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
	name string
	def  index.DefID
}

// addDescriptor adds all the addresses by which a call is known: its return address, its last byte, which
// is what a profiler or a person has after stepping back, and what raw backtraces hold.
func (w *writer) addDescriptor(d *descriptor, chain []place, own owner) {
	sites := w.toSites(chain, own)
	w.entries.AddKey(index.KeyReturn, d.returnAddress, sites...)
	w.entries.AddKey(index.KeyExact, d.returnAddress-1, sites...)
	w.entries.AddKey(index.KeyAny, d.address, sites...)
	w.records = w.tables.allocationRecords(w.records[:0], d)
	for _, record := range w.records {
		if len(w.records) > 1 {
			chain = w.appendChain(w.places, record)[len(w.places):]
			sites = w.toSites(chain, own)
		}
		w.entries.AddKey(index.KeyAny, record+memprofMark, sites...)
	}
}

func (w *writer) toSites(chain []place, own owner) []index.Site {
	w.sites = w.sites[:0]
	for i, p := range chain {
		site := index.Site{Def: own.def, Span: p.span}
		if i < len(chain)-1 || p.name != "" && p.name != own.name {
			if !p.defined {
				p.def = w.entries.Define(index.Def{Name: p.name, Module: moduleOf(p.name), Kind: symbolize.KindFunction, Origin: Origin, Unlisted: true})
				p.defined = true
			}
			site.Def = p.def
		}
		w.sites = append(w.sites, site)
	}
	if len(chain) == 0 {
		w.sites = append(w.sites, index.Site{Def: own.def})
	}
	return w.sites
}
