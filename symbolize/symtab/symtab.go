// Package symtab makes entries from symbol tables, for the addresses that nothing better describes.
package symtab

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/names"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Origin marks frames that come from a symbol table.
const Origin symbolize.Origin = "symtab"

// Read adds each symbol that has bytes which the entries so far do not cover.
func Read(b *index.Builder, p *object.Program) error {
	covered, entries := b.Coverage(), b.NewEntries(index.RankSymbols)
	var sized symbolize.Range
	for group := range p.Symbols.Groups {
		s := &group[0]
		isCode := p.Code.Contains(s.Address)
		if s.Size > 0 {
			sized = s.Range()
		} else if sized.Contains(s.Address) || !isCode && s.Kind == object.Label {
			continue // a label inside something else, or a linker's mark such as _edata
		}
		if s.Padded && covered.Covers(symbolize.Range{Start: s.Address, End: s.Address + 1}) {
			continue // a better table knows where it ends
		}
		if !covered.Covers(s.Range()) {
			entries.AddRange(s.Range(), index.Site{Def: entries.Define(Def(group, isCode))})
		}
	}
	b.Add(entries)
	for _, table := range p.Symbols.Tables {
		b.Summary.AddTable(table)
	}
	if p.Symbols.Complete {
		b.Summary.Described = p.Code
	}
	return nil
}

// Def describes the symbols of one address by the first of them.
func Def(group []object.Symbol, isCode bool) index.Def {
	s := &group[0]
	def := index.Def{Symbol: s.Name, Module: s.File, Kind: symbolize.KindVariable, Origin: Origin, Aliases: object.Aliases(group, s.Name)}
	if s.Kind == object.Function || s.Kind == object.Label && isCode {
		def.Kind = symbolize.KindFunction
	}
	if def.Mangled = names.IsMangled(s.Name); !def.Mangled {
		def.Name = names.TrimClone(s.Name)
	}
	return def
}
