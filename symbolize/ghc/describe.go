package ghc

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A describer turns tables, closures and symbols into entries.
type describer struct {
	*image
	builder *index.Builder
	symbols *object.SymbolTable
	debug   *index.Coverage
	// unmappedHint is the hint of what lies in none of the map's modules.
	unmappedHint string
}

func newDescriber(b *index.Builder, p *object.Program, im *image, unmappedHint string) *describer {
	return &describer{im, b, p.Symbols, b.Coverage(), unmappedHint}
}

// addTables adds each table at its info pointer and at its start, and the code of those that the map describes.
// Code that adjoins is one range in parts, as a range for each table would be most of the cost.
func (d *describer) addTables() {
	const tablesPerBatch = 2048
	e := d.builder.NewEntries(index.RankLanguage)
	var keys, parts []index.KeyEntry
	for i := range d.tables {
		t := &d.tables[i]
		if t.entry == nil {
			site := d.unmappedSite(e, t, d.isAmidMapped(i))
			keys = append(keys, index.KeyEntry{Address: t.info, Scope: e.Scope(index.NoScope, site.Def, index.Span{}), Span: site.Span})
		} else {
			def := mappedDef(t)
			t.entry.stored = e.Store(&def, t.entry.span)
			d.builder.List(t.code(), t.entry.stored)
			key := index.KeyEntry{Address: t.info, Scope: e.Scope(index.NoScope, e.Use(t.entry.stored), index.Span{}), Span: e.Span(t.entry.span)}
			if keys = append(keys, key); len(parts) > 0 {
				key.Address = d.firstByte(t)
			}
			parts = d.appendLines(e, append(parts, key), t.code())
		}
		if i+1 < len(d.tables) && d.adjoins(i+1) {
			continue
		}
		e.AddParts(parts, t.code().End)
		if parts = parts[:0]; len(keys) >= tablesPerBatch || i+1 == len(d.tables) {
			d.addKeys(e, keys)
			d.builder.Add(e)
			keys = keys[:0]
		}
	}
}

func (d *describer) addKeys(e *index.Entries, keys []index.KeyEntry) {
	e.AddKeys(index.KeyAny, keys)
	for i := range keys {
		keys[i].Address -= d.tableSize()
	}
	e.AddKeys(index.KeyExact, keys)
}

// appendLines splits the last part, a table's code, wherever debug information has another line for it.
// A row that begins before the code may be left over from the code before, and does not count.
func (d *describer) appendLines(e *index.Entries, parts []index.KeyEntry, code symbolize.Range) []index.KeyEntry {
	for address, span := range d.debug.Spans(symbolize.Range{Start: code.Start + 1, End: code.End}) {
		if last := parts[len(parts)-1]; span.Line != 0 {
			parts = append(parts, index.KeyEntry{Address: address, Scope: last.Scope, Span: e.Span(span)})
		}
	}
	return parts
}

// mappedDef lacks the span, which is numbered by whoever uses it.
func mappedDef(t *table) index.Def {
	p := t.entry
	return index.Def{Name: p.label, Symbol: p.tableName, Module: p.module, Package: p.unit, Type: p.typeName,
		Kind: t.kind.String(), Origin: OriginMap, Keyed: true}
}

// unmappedSite describes a table by its symbol, or by that of the function that a return point is in, or by what
// the table says of itself.
func (d *describer) unmappedSite(e *index.Entries, t *table, moduleIsMapped bool) index.Site {
	symbol := d.infoSymbol(t.info)
	if symbol == nil && t.kind.isFrame() {
		symbol = d.symbols.Covering(t.info)
	} else if symbol == nil {
		symbol = d.infoSymbol(d.firstByte(t))
	}
	def := d.tableDef(t, symbol)
	def.Unlisted = true // if it has a symbol, that has a range
	if moduleIsMapped && def.Hint == hintNotMapped {
		def.Hint = hintNoEntry
	}
	if def.Module == "" && symbol == nil {
		def.Module, def.Package = d.moduleAround(t.info)
	}
	return d.withDebugInfo(e, def, t.info)
}

// withDebugInfo completes a definition. GHC calls a procedure with no source by a number, such as L7133701809,
// and the line that it then seems to have is that of the procedure before.
func (d *describer) withDebugInfo(e *index.Entries, def index.Def, info symbolize.Address) index.Site {
	name, symbol := d.debug.FunctionAt(info)
	if def.Symbol == "" {
		def.Symbol = symbol
	}
	const shortestNumber = 8
	if isNumber := len(name) > shortestNumber && strings.TrimRight(name, "0123456789") == "L"; !isNumber && (name != symbol || isRuntimeSymbol(name)) {
		if def.At = e.Span(d.debug.SpanAt(info)); def.Name == "" || strings.HasSuffix(def.Symbol, suffixLocal) {
			def.Name = name // most local bindings are called sat
		}
	}
	return index.Site{Def: e.Define(def), Span: def.At}
}

// moduleAround is the module of the symbols on both sides of an address, if they agree. A module's code is in one piece.
func (d *describer) moduleAround(address symbolize.Address) (module, unit string) {
	all := d.symbols.All
	next := len(all) - len(d.symbols.From(address))
	if next == 0 || next == len(all) || !d.code.Contains(all[next].Address) {
		return "", ""
	}
	before, _ := parseSymbol(all[next-1].Name)
	after, _ := parseSymbol(all[next].Name)
	if before.module != after.module || before.unit != after.unit {
		return "", ""
	}
	return after.module, after.unit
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

// addSymbols adds the static closures, and the bytes of the Haskell symbols that the map does not describe.
func (d *describer) addSymbols(closures []staticClosure) {
	e := d.builder.NewEntries(index.RankLanguage)
	for group := range d.symbols.Groups {
		for len(closures) > 0 && closures[0].address < group[0].Address {
			d.addClosure(e, closures[0], nil)
			closures = closures[1:]
		}
		s := &group[0]
		if t := d.find(s.Address); t != nil && t.entry != nil {
			continue
		}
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
	var site index.Site
	switch t := d.find(s.Address); {
	case t != nil:
		site = d.unmappedSite(e, t, false)
	case d.Memory == nil && n.module != "" && d.code.Contains(s.Address):
		site = d.withDebugInfo(e, d.symbolDef(s, ""), s.Address)
		e.AddKey(index.KeyAny, s.Address, site)
	default:
		return
	}
	first := index.KeyEntry{Address: s.Address, Scope: e.Scope(index.NoScope, site.Def, index.Span{}), Span: site.Span}
	e.AddParts(d.appendLines(e, []index.KeyEntry{first}, s.Range()), s.Range().End)
}

// addClosure answers at a static closure, with any tag, as whereFrom would. Its symbol, which may be nil, gives
// it a name of its own, where its table may only have that of a constructor.
func (d *describer) addClosure(e *index.Entries, c staticClosure, symbol *object.Symbol) {
	var def index.Def
	var at symbolize.Span
	switch p := c.table.entry; {
	case p == nil:
		def = d.tableDef(c.table, d.infoSymbol(c.table.info))
	case symbol == nil:
		e.AddKey(index.KeyExact, c.address, index.Site{Def: e.Use(p.stored), Span: e.Span(p.span)})
		return
	default:
		def, at = mappedDef(c.table), p.span
	}
	if symbol == nil {
		def.Unlisted = true
		e.AddKey(index.KeyExact, c.address, index.Site{Def: e.Define(def)})
		return
	}
	own := d.symbolDef(symbol, def.Kind)
	if own.Package != "" || own.Module != def.Module { // a symbol leaves out the unit main
		def.Package = own.Package
	}
	def.Symbol, def.Name, def.Module, def.Keyed = own.Symbol, own.Name, own.Module, false
	e.AddRange(symbolize.Range{Start: c.address, End: c.address + wordSize}, index.Site{Def: e.Use(e.Store(&def, at)), Span: e.Span(at)})
}
