// Package symtab makes entries from symbol tables, for the addresses that nothing better describes.
package symtab

import (
	"strings"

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
		for len(group) > 0 && isBoundary(&group[0]) {
			group = group[1:]
		}
		if len(group) == 0 {
			continue
		}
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

// isBoundary recognises the labels that mark where a stretch of code begins or ends. The byte at one is padding, or
// belongs to something else. Only the name tells them from a routine in assembly, as a debug file has no code to look at.
func isBoundary(s *object.Symbol) bool {
	if s.Kind != object.Label || s.Size > 0 {
		return false
	}
	return strings.HasSuffix(s.Name, "_end") || strings.HasSuffix(s.Name, "code_begin") ||
		strings.HasPrefix(s.Name, "__stop_") || strings.TrimLeft(s.Name, "_") == "etext"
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
