package pdb

import (
	"cmp"
	"debug/pe"
	"slices"
	"sort"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/msvc"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/symtab"
)

// A contribution is one section of an object file, as it lies in the image.
type contribution struct {
	symbolize.Range
	module uint16
	// comdat means that it is the section of one function or variable.
	comdat bool
}

// A public is a name that the linker knew. It has no size.
type public struct {
	name    string
	address symbolize.Address
}

func (f *file) readContributions() (list []contribution) {
	const longVersion = 0xeffe0000 + 20140516
	c, size := f.dbiPart(f.contributions), 28
	if c.Left() > 0 && c.U32() == longVersion {
		size = 32
	}
	list = make([]contribution, 0, c.Left()/size)
	for c.Left() >= size {
		fields := c.Sub(size)
		section := uint16(fields.U32())
		start, placed := f.address(fields.U32(), section)
		if length, flags := fields.U32(), fields.U32(); placed && length > 0 {
			list = append(list, contribution{rangeOf(start, length), fields.U16(), flags&pe.IMAGE_SCN_LNK_COMDAT != 0})
		}
	}
	slices.SortFunc(list, func(a, b contribution) int { return cmp.Compare(a.Start, b.Start) })
	return list
}

func (r *reader) contributionAt(address symbolize.Address) (c contribution, ok bool) {
	i := sort.Search(len(r.contributions), func(i int) bool { return r.contributions[i].Start > address }) - 1
	if i < 0 || !r.contributions[i].Contains(address) {
		return c, false
	}
	return r.contributions[i], true
}

// sourceAt is the source file of the module that an address came from.
func (r *reader) sourceAt(address symbolize.Address) string {
	if c, ok := r.contributionAt(address); ok && int(c.module) < len(r.modules) {
		return r.modules[c.module].source
	}
	return ""
}

// hashed visits the symbols that a hash table lists. Their stream may also hold those of earlier incremental links.
func (r *reader) hashed(table cursor.Cursor, visit func(kind uint16, fields cursor.Cursor)) {
	if table.Left() <= 0 {
		return
	}
	records := r.globalRecords
	table.Pos += 8
	size, _ := table.U32(), table.U32()
	for table = table.Sub(int(size)); table.Left() > 0; table.U32() {
		records.Pos = int(table.U32()) - 1
		visit(nextRecord(&records))
	}
}

func (r *reader) readGlobals() (variables []variable) {
	r.hashed(r.whole(r.globalsStream), func(kind uint16, fields cursor.Cursor) {
		if kind == symLocalData || kind == symGlobalData {
			variables = r.appendVariable(variables, &fields)
		}
	})
	return variables
}

func (r *reader) readPublics() (publics []public) {
	table := r.whole(r.publicsStream)
	table.Pos = 28
	r.hashed(table, func(kind uint16, fields cursor.Cursor) {
		if kind == symPublic {
			fields.U32()
			if address, placed := r.address(fields.U32(), fields.U16()); placed {
				publics = append(publics, public{fields.CString(), address})
			}
		}
	})
	slices.SortFunc(publics, func(a, b public) int {
		if a.address != b.address {
			return cmp.Compare(a.address, b.address)
		}
		return strings.Compare(a.name, b.name)
	})
	return publics
}

func (r *reader) publicsAt(address symbolize.Address) []public {
	rest := r.publics[sort.Search(len(r.publics), func(i int) bool { return r.publics[i].address >= address }):]
	n := 0
	for n < len(rest) && rest[n].address == address {
		n++
	}
	return rest[:n]
}

func (r *reader) undecorate(symbol string) msvc.Declaration {
	if d, ok := msvc.Undecorate(symbol); ok {
		return d
	}
	return msvc.Declaration{Name: msvc.UndecorateC(symbol, r.Arch == "x86")}
}

// nameSymbol gives a definition its linkage name, which only the publics hold, and its aliases. Folded
// holds the names of all procedures at the address.
func (r *reader) nameSymbol(def *index.Def, address symbolize.Address, folded []string) {
	publics := r.publicsAt(address)
	if len(publics) == 0 && len(folded) <= 1 {
		return
	}
	if len(publics) == 1 && len(folded) == 1 {
		def.Symbol = publics[0].name
		return
	}
	var sameName, sameType []string
	name, typ := spellingFree(def.Name), spellingFree(def.Type)
	for _, p := range publics {
		switch d := r.undecorate(p.name); {
		case spellingFree(d.Name) != name:
			if len(folded) <= 1 && len(publics) > 1 {
				def.Aliases = append(def.Aliases, d.Name)
			}
		case spellingFree(d.Type) == typ:
			sameType = append(sameType, p.name)
		default:
			sameName = append(sameName, p.name)
		}
	}
	if len(sameType) > 0 {
		sameName = sameType
	}
	if len(sameName) == 1 {
		def.Symbol = sameName[0]
	}
	if len(folded) > 1 {
		def.Aliases = slices.Compact(slices.Sorted(slices.Values(folded[1:])))
	}
}

// spellingFree drops what compilers and decorated names spell differently.
func spellingFree(text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "const", ""), "__int64", "longlong")
	return strings.ReplaceAll(text, " ", "")
}

// addPublics adds the publics at addresses that nothing else describes, which in a stripped PDB is all of them.
func (r *reader) addPublics(b *index.Builder, symbols *object.SymbolTable) {
	covered, entries, code := b.Coverage(), b.NewEntries(index.RankSymbols), r.CodeRanges()
	for rest := r.publics; len(rest) > 0; {
		address := rest[0].address
		group := r.publicsAt(address)
		if rest = rest[len(group):]; covered.Covers(rangeOf(address, 1)) {
			continue
		}
		d := r.undecorate(group[0].name)
		def := index.Def{Name: d.Name, Symbol: group[0].name, Module: r.sourceAt(address), Type: d.Type, Kind: symbolize.KindVariable, Origin: symtab.Origin}
		if len(r.types.offsets) > 0 { // without the types, any scope may be a class
			def.Module = cmp.Or(r.types.namespace(d.Name), def.Module)
		}
		for _, other := range group[1:] {
			def.Aliases = append(def.Aliases, r.undecorate(other.name).Name)
		}
		if code.Contains(address) {
			def.Kind = symbolize.KindFunction
		}

		c, contributed := r.contributionAt(address)
		own := symbolize.Range{Start: address, End: max(c.End, address+1)}
		if len(rest) > 0 {
			own.End = min(own.End, rest[0].address)
		}
		switch sized := symbols.At(address); {
		case len(sized) > 0 && sized[0].Size > 0:
			own = sized[0].Range()
		case c.comdat, !contributed:
		case def.Kind == symbolize.KindFunction:
			symtab.AddUnsized(entries, own, def)
			continue
		case !strings.HasPrefix(def.Symbol, "__imp_"):
			own = rangeOf(address, 1)
		}
		entries.AddRange(own, index.Site{Def: entries.Define(def)})
	}
	b.Add(entries)
}
