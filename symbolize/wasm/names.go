package wasm

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/names"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/symtab"
)

// addNames adds the functions that the name section lists and DWARF does not cover.
func (f *file) addNames(b *index.Builder, p *object.Program) (err error) {
	defer cursor.Catch(&err, "the name section")
	symbols := f.functionNames()
	if f.code == nil || len(symbols) == 0 {
		return nil
	}
	defs, scopes := map[uint64]index.Def{}, names.ScopeSet{}
	for number, symbol := range symbols {
		defs[number] = index.Def{Name: names.FromSignature(symbol), Symbol: symbol, Kind: symbolize.KindFunction, Origin: symtab.Origin}
		scopes.Add(defs[number].Name, symbol)
	}
	covered, entries, complete := b.Coverage(), b.NewEntries(index.RankSymbols), true
	c, first := cursor.Cursor{Data: f.code.Data}, f.importedFunctions()
	for i := range c.Uleb() {
		size := len(c.Bytes(int(c.Uleb())))
		end := f.code.Address + symbolize.Address(c.Pos)
		def, named := defs[first+i]
		if body := (symbolize.Range{Start: end - symbolize.Address(size), End: end}); named && !covered.Covers(body) {
			def.Module = scopes.Namespace(def.Name)
			entries.AddRange(body, index.Site{Def: entries.Define(def)})
		}
		complete = complete && named
	}
	b.Add(entries)
	if b.Summary.AddTable("name"); complete {
		b.Summary.Described = p.Code
	}
	return nil
}

// functionNames reads the names by function number. Linkers write them demangled.
func (f *file) functionNames() map[uint64]string {
	const functions = 1
	byNumber, section := map[uint64]string{}, f.Section("name")
	if section == nil {
		return nil
	}
	for c := (cursor.Cursor{Data: section.Data}); c.Left() > 0; {
		if kind, list := c.U8(), c.Sub(int(c.Uleb())); kind == functions {
			for range list.Uleb() {
				number := list.Uleb()
				byNumber[number] = readName(&list)
			}
		}
	}
	return byNumber
}

// importedFunctions counts the functions that are numbered ahead of the module's own.
func (f *file) importedFunctions() (count uint64) {
	const function, table, memory, global, tag = 0, 1, 2, 3, 4
	c := cursor.Cursor{Data: f.imports}
	if c.Left() == 0 {
		return 0
	}
	for range c.Uleb() {
		readName(&c)
		readName(&c)
		switch kind := c.U8(); kind {
		case function:
			c.Uleb()
			count++
		case table:
			skipValueType(&c)
			skipLimits(&c)
		case memory:
			skipLimits(&c)
		case global:
			skipValueType(&c)
			c.U8()
		case tag:
			c.U8()
			c.Uleb()
		default:
			cursor.Fail("an import is of the unknown kind %d", kind)
		}
	}
	return count
}

func skipValueType(c *cursor.Cursor) {
	const nullableReference, reference = 0x63, 0x64
	if kind := c.U8(); kind == nullableReference || kind == reference {
		c.Sleb()
	}
}

func skipLimits(c *cursor.Cursor) {
	const hasMaximum, hasPageSize = 1, 8
	flags := c.U8()
	c.Uleb()
	if flags&hasMaximum != 0 {
		c.Uleb()
	}
	if flags&hasPageSize != 0 {
		c.Uleb()
	}
}
