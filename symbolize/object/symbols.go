package object

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// A SymbolKind is what a symbol table says that a symbol is.
type SymbolKind uint8

// The kinds of symbol, the most telling first.
const (
	Function SymbolKind = iota
	Variable
	Label // it has no type
)

// A Binding says how public a symbol is.
type Binding uint8

// The bindings, the most public first.
const (
	Global Binding = iota
	Weak
	Superseded // an old version that is kept for old programs
	Local
)

// A Symbol is a defined name with an address.
type Symbol struct {
	Name    string // as the linker spells it, less any version
	File    string // the source file of a local symbol, if the table says
	Address symbolize.Address
	Size    uint64 // 0 if unknown
	Kind    SymbolKind
	Binding Binding
	Padded  bool // the size is only the distance to what comes next
}

// Range is the symbol's own bytes. Without a size, only its first byte is known to be its own.
func (s *Symbol) Range() symbolize.Range {
	return symbolize.Range{Start: s.Address, End: s.Address + symbolize.Address(max(s.Size, 1))}
}

// A SymbolList is the symbols of one file, in any order.
type SymbolList struct {
	Symbols []Symbol
	// Tables names the tables that they came from.
	Tables []string
	// Complete means that every function is listed, and not just those that are exported.
	Complete bool
}

// A SymbolTable is the symbols of all of a build's files.
type SymbolTable struct {
	// All is sorted by address and, at one address, by which name people would rather see.
	All      []Symbol
	Tables   []string
	Complete bool

	addresses bulk.Finder // of All
	byName    func() map[string]*Symbol
}

// NewSymbolTable merges lists, whose memory it takes over.
func NewSymbolTable(lists ...SymbolList) *SymbolTable {
	t := &SymbolTable{}
	for _, list := range lists {
		if t.All == nil {
			t.All = list.Symbols
		} else {
			t.All = append(t.All, list.Symbols...)
		}
		t.Tables, t.Complete = append(t.Tables, list.Tables...), t.Complete || list.Complete
	}
	bulk.Sort(t.All, func(s *Symbol) uint64 { return uint64(s.Address) }, func(a, b Symbol) int { return compareAliases(&a, &b) })
	t.All = slices.CompactFunc(t.All, func(a, b Symbol) bool { return a.Address == b.Address && a.Name == b.Name })
	const window = 4
	addresses := make([]uint64, len(t.All))
	for i := range t.All {
		addresses[i] = uint64(t.All[i].Address)
	}
	t.addresses = bulk.NewFinder(addresses, window)
	t.byName = sync.OnceValue(t.indexNames)
	return t
}

func compareAliases(a, b *Symbol) int {
	underscores := func(s *Symbol) int { return len(s.Name) - len(strings.TrimLeft(s.Name, "_")) }
	return cmp.Or(
		cmp.Compare(min(b.Size, 1), min(a.Size, 1)),
		cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(max(a.Binding, Weak), max(b.Binding, Weak)), // a library's public name is often the weak one
		cmp.Compare(underscores(a), underscores(b)),
		cmp.Compare(a.Binding, b.Binding),
		cmp.Compare(len(a.Name), len(b.Name)),
		strings.Compare(a.Name, b.Name),
		strings.Compare(b.File, a.File),
	)
}

// From lists the symbols at or above an address.
func (t *SymbolTable) From(address symbolize.Address) []Symbol {
	if address == 0 {
		return t.All
	}
	return t.All[t.addresses.Floor(uint64(address-1))+1:]
}

// At lists the symbols at exactly this address, the preferred one first.
func (t *SymbolTable) At(address symbolize.Address) []Symbol {
	return leading(t.From(address), address)
}

func leading(symbols []Symbol, address symbolize.Address) []Symbol {
	n := 0
	for n < len(symbols) && symbols[n].Address == address {
		n++
	}
	return symbols[:n]
}

// Covering is the preferred one of the nearest sized symbols at or below an address, if its bytes hold the address.
func (t *SymbolTable) Covering(address symbolize.Address) *Symbol {
	for i := len(t.All) - len(t.From(address+1)) - 1; i >= 0; i-- {
		if t.All[i].Size == 0 {
			continue
		}
		if s := &t.At(t.All[i].Address)[0]; s.Range().Contains(address) {
			return s
		}
		break
	}
	return nil
}

// Groups yields the symbols of each address in turn, as [SymbolTable.At] would.
func (t *SymbolTable) Groups(yield func([]Symbol) bool) {
	for rest := t.All; len(rest) > 0; {
		group := leading(rest, rest[0].Address)
		if rest = rest[len(group):]; !yield(group) {
			return
		}
	}
}

// Callee finds code by its name. It is nil if there is none, or if local symbols share the name and no public one has it.
func (t *SymbolTable) Callee(name string) *Symbol { return t.byName()[name] }

func (t *SymbolTable) indexNames() map[string]*Symbol {
	count := 0
	for i := range t.All {
		if t.All[i].Kind != Variable {
			count++
		}
	}
	byName := make(map[string]*Symbol, count)
	for i := range t.All {
		s := &t.All[i]
		if s.Kind == Variable {
			continue
		}
		switch other, seen := byName[s.Name]; {
		case !seen, s.Binding < Local && (other == nil || s.Binding < other.Binding):
			byName[s.Name] = s
		case other != nil && other.Binding == Local:
			byName[s.Name] = nil
		}
	}
	return byName
}

// Aliases names the symbols of a group that span the same bytes as its first, apart from the one called own.
func Aliases(group []Symbol, own string) (aliases []string) {
	for i := range group {
		if s := &group[i]; s.Name != own && s.Size > 0 && s.Size == group[0].Size && (s.Binding < Local || !isInternalAlias(s.Name)) {
			aliases = append(aliases, s.Name)
		}
	}
	return aliases
}

// isInternalAlias recognises the second names that toolchains give a function so that calls to it skip the PLT.
func isInternalAlias(name string) bool {
	return strings.HasPrefix(name, "__GI_") || strings.HasSuffix(name, ".localalias")
}
