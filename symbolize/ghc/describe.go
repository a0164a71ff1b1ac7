package ghc

import (
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A describer turns tables, closures and symbols into entries.
type describer struct {
	*image
	builder *index.Builder
	symbols *object.SymbolTable
	debug   index.Coverage
	// unmappedHint is the hint of what lies in none of the map's modules.
	unmappedHint string
}

func newDescriber(b *index.Builder, p *object.Program, im *image, unmappedHint string) *describer {
	return &describer{im, b, p.Symbols, b.Coverage(), unmappedHint}
}

// tablesPerBatch keeps the text of few entries in memory at once, and lets the builder compress beside us.
const tablesPerBatch = 2048

// addTables adds each table at its info pointer and at its start, and the code of those that the map describes.
// It gives the stretches of code that were built with the map.
func (d *describer) addTables(initializers []initializer) (modules symbolize.Ranges) {
	e, stops := d.builder.NewEntries(index.RankLanguage), d.codeWithoutTables(initializers)
	var lastMapped *provenance
	var keys []index.KeyEntry
	for i := range d.tables {
		t := &d.tables[i]
		for len(stops) > 0 && stops[0] <= t.info {
			stops = stops[1:]
		}
		var site index.Site
		if t.entry == nil {
			site = d.unmappedSite(e, t, d.isAmidMapped(i))
		} else {
			site = mappedSite(e, t)
			code := d.codeOf(i, stops)
			d.addCode(e, code, site)
			if n := len(modules) - 1; n >= 0 && (d.tables[i-1].entry != nil && d.firstByte(t)-modules[n].End < maxGap || lastMapped.module == t.entry.module) {
				modules[n].End = code.End
			} else {
				modules = append(modules, symbolize.Range{Start: d.firstByte(t), End: code.End})
			}
			lastMapped = t.entry
		}
		keys = append(keys, index.KeyEntry{Address: t.info, Scope: e.Scope(index.NoScope, site.Def, index.Span{}), Span: site.Span})
		if len(keys) == tablesPerBatch || i == len(d.tables)-1 {
			e.AddKeys(index.KeyAny, keys)
			for j := range keys {
				keys[j].Address -= d.tableSize()
			}
			e.AddKeys(index.KeyExact, keys)
			d.builder.Add(e)
			keys = keys[:0]
		}
	}
	return modules
}

// maxGap is more than lies between two modules: padding, and the functions that register their tables.
const maxGap = 128

// isAmidMapped reports whether a table with no entry has near neighbours of one module on both sides.
func (d *describer) isAmidMapped(i int) bool {
	const near = 16
	var before *provenance
	for j := i - 1; j >= max(i-near, 0) && before == nil; j-- {
		before = d.tables[j].entry
	}
	for j := i + 1; before != nil && j < min(i+near, len(d.tables)); j++ {
		if after := d.tables[j].entry; after != nil {
			return after.module == before.module
		}
	}
	return false
}

// codeWithoutTables lists, in order, the addresses at which other code is known to begin, or all code to end.
func (d *describer) codeWithoutTables(initializers []initializer) (stops []symbolize.Address) {
	for _, r := range d.code {
		stops = append(stops, r.End)
	}
	for _, i := range initializers {
		stops = append(stops, i.code)
	}
	for i := range d.symbols.All {
		if s := &d.symbols.All[i]; s.Size > 0 && d.code.Contains(s.Address) {
			stops = append(stops, s.Address, s.Range().End)
		}
	}
	for i := range d.tables {
		if t := &d.tables[i]; t.kind.isFunction() && d.argumentPattern(t) < patternInterpreted {
			stops = append(stops, d.relative(t.info, d.firstByte(t))) // the entry that takes arguments from the stack
		}
	}
	slices.Sort(stops)
	return stops
}

// codeOf bounds the code of a table with an entry, as the map holds no sizes. Where what follows may be another
// module's code, only the first byte is known to be its own.
func (d *describer) codeOf(i int, stops []symbolize.Address) symbolize.Range {
	t := &d.tables[i]
	code := symbolize.Range{Start: t.info, End: stops[0]}
	if i+1 < len(d.tables) {
		if next := &d.tables[i+1]; d.firstByte(next) < code.End {
			code.End = d.firstByte(next)
			if next.kind != RetSmall && next.kind != RetBig && (next.entry == nil && !d.isAmidMapped(i+1) || next.entry != nil && next.entry.module != t.entry.module) {
				code.End = code.Start
			}
		}
	}
	code.End = max(code.End, code.Start+1)
	return d.trimPadding(code)
}

// addCode describes the pcs in a table's code, each with the line that debug information has for it, if any.
// A row that begins before the code may be left over from the code before, and does not count.
func (d *describer) addCode(e *index.Entries, code symbolize.Range, site index.Site) {
	e.AddRange(code, site)
	for address, span := range d.debug.Spans(symbolize.Range{Start: code.Start + 1, End: code.End}) {
		if span.Line != 0 {
			e.Narrow(address, e.Span(span))
		}
	}
}

func mappedSite(e *index.Entries, t *table) index.Site {
	def := mappedDef(e, t)
	return index.Site{Def: e.Define(def), Span: def.At}
}

func mappedDef(e *index.Entries, t *table) index.Def {
	p := t.entry
	return index.Def{Name: p.label, Symbol: p.tableName, Module: p.module, Package: p.unit, Type: p.typeName,
		Kind: t.kind.String(), Origin: OriginMap, At: e.Span(p.span), Keyed: true}
}

// unmappedSite describes a table by its symbol, or by that of the function that a return point is in, or by what
// the table says of itself.
func (d *describer) unmappedSite(e *index.Entries, t *table, moduleIsMapped bool) index.Site {
	symbol := d.infoSymbol(t.info)
	if symbol == nil && t.kind.isFrame() {
		symbol = d.symbols.Covering(t.info)
	}
	def := d.tableDef(t, symbol)
	if moduleIsMapped && def.Hint == hintNotMapped {
		def.Hint = hintNoEntry
	}
	if !t.kind.isConstructor() {
		def.At = e.Span(d.debug.SpanAt(t.info))
	}
	return index.Site{Def: e.Define(def), Span: def.At}
}

// infoSymbol prefers, of the symbols at an address, one that names an info table.
func (d *describer) infoSymbol(address symbolize.Address) *object.Symbol {
	group := d.symbols.At(address)
	for i := range group {
		if _, suffix := parseSymbol(group[i].Name); suffix == suffixInfo || suffix == suffixConInfo {
			return &group[i]
		}
	}
	return nil
}

// tableDef describes a table that has no entry. The symbol may be nil.
func (d *describer) tableDef(t *table, symbol *object.Symbol) index.Def {
	def := d.symbolDef(symbol, t.kind.String())
	if def.Module == "" {
		if n := d.ownName(t); n.module != "" {
			def.Name, def.Module, def.Package = n.binding, n.module, n.unit
		}
	}
	if !t.kind.isCompiled() {
		def.Hint = ""
	}
	def.Keyed = true
	return def
}

func (d *describer) symbolDef(symbol *object.Symbol, kind string) index.Def {
	def := index.Def{Kind: kind, Origin: OriginTables, Hint: d.unmappedHint}
	if symbol == nil {
		return def
	}
	n, _ := parseSymbol(symbol.Name)
	def.Symbol, def.Name, def.Module, def.Package = symbol.Name, n.binding, n.module, n.unit
	if isRuntimeSymbol(symbol.Name) {
		def.Name, def.Hint = symbol.Name, ""
	}
	return def
}

// addSymbols adds the static closures, and the bytes of the Haskell symbols that nothing better describes.
func (d *describer) addSymbols(closures []staticClosure) {
	e := d.builder.NewEntries(index.RankRuntime)
	for group := range d.symbols.Groups {
		for len(closures) > 0 && closures[0].address < group[0].Address {
			d.addClosure(e, closures[0], nil)
			closures = closures[1:]
		}
		s := &group[0]
		n, suffix := parseSymbol(s.Name)
		switch {
		case suffix == suffixClosure && len(closures) > 0 && closures[0].address == s.Address:
			d.addClosure(e, closures[0], s)
			closures = closures[1:]
		case suffix == suffixInfo || suffix == suffixConInfo:
			d.addInfoSymbol(e, s, n)
		case n.module != "":
			def := d.symbolDef(s, symbolize.KindVariable)
			if def.Hint = ""; suffix == suffixSlow {
				def.Kind = symbolize.KindFunction
			}
			e.AddRange(s.Range(), index.Site{Def: e.Define(def)})
		}
	}
	for _, c := range closures {
		d.addClosure(e, c, nil)
	}
	d.builder.Add(e)
}

func (d *describer) addInfoSymbol(e *index.Entries, s *object.Symbol, n name) {
	switch t := d.find(s.Address); {
	case t != nil && t.entry != nil:
		// What the map's ranges leave of the symbol is padding and tables, which a plain symbol would claim undecoded.
		e.AddRange(s.Range(), mappedSite(e, t))
	case t != nil:
		e.AddRange(s.Range(), d.unmappedSite(e, t, false))
	case d.Memory == nil && n.module != "" && d.code.Contains(s.Address):
		def := d.symbolDef(s, "")
		def.At = e.Span(d.debug.SpanAt(s.Address))
		site := index.Site{Def: e.Define(def), Span: def.At}
		e.AddKey(index.KeyAny, s.Address, site)
		e.AddRange(s.Range(), index.Site{Def: site.Def})
	}
}

// addClosure answers at a static closure, with any tag, as whereFrom would. Its symbol, which may be nil, gives
// it a name of its own, where its table may only have that of a constructor.
func (d *describer) addClosure(e *index.Entries, c staticClosure, symbol *object.Symbol) {
	var def index.Def
	if c.table.entry != nil {
		def = mappedDef(e, c.table)
	} else {
		def = d.tableDef(c.table, d.infoSymbol(c.table.info))
	}
	if symbol == nil {
		e.AddKey(index.KeyExact, c.address, index.Site{Def: e.Define(def), Span: def.At})
		return
	}
	own := d.symbolDef(symbol, def.Kind)
	def.Symbol, def.Name, def.Module, def.Package, def.Keyed = own.Symbol, own.Name, own.Module, own.Package, false
	e.AddRange(symbolize.Range{Start: c.address, End: c.address + wordSize}, index.Site{Def: e.Define(def), Span: def.At})
}
