package ocaml

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// A function is a stretch of OCaml code. One with an empty range stands for calls in no known function.
type function struct {
	symbolize.Range
	symbol      string // empty if the file has none
	unit        string
	identifier  string // of the symbol, or a wrapper's whole name
	debug       bool   // its unit was built with -g, so that inlined calls say so
	descriptors []descriptor
}

// listFunctions gives the OCaml functions in order, each with the descriptors inside it.
func listFunctions(p *object.Program, symbols *unitSymbols, tables *frameTables) []function {
	functions := symbolFunctions(p.Symbols, symbols)
	if tables == nil {
		return functions
	}
	strays := tables.distribute(functions)
	if len(strays) > 0 {
		functions = tables.addUnnamed(functions, p)
		strays = tables.distribute(functions)
	}
	return append(functions, strays...)
}

func symbolFunctions(table *object.SymbolTable, symbols *unitSymbols) []function {
	functions := make([]function, 0, len(table.All))
	for group := range table.Groups {
		s := &group[0]
		if s.Kind != object.Function || s.Size == 0 {
			continue
		}
		if unit, identifier, ok := symbols.split(s.Name); ok {
			functions = append(functions, function{Range: s.Range(), symbol: s.Name, unit: unit, identifier: identifier})
		} else if _, ok := startupHint(s.Name); ok {
			functions = append(functions, function{Range: s.Range(), symbol: s.Name, unit: startupUnit, identifier: s.Name})
		}
	}
	return functions
}

// endingFrom skips the sorted functions that end before an address.
func endingFrom(functions []function, address symbolize.Address) []function {
	return functions[sort.Search(len(functions), func(i int) bool { return functions[i].End >= address }):]
}

// distribute hands each descriptor to its function, and gives stand-ins for those that are in none.
// A function may end with a call, whose return address is then its end.
func (t *frameTables) distribute(functions []function) (strays []function) {
	for _, u := range t.units {
		debug := slices.ContainsFunc(u.descriptors, func(d descriptor) bool { return d.allocations > 0 })
		for rest := u.descriptors; len(rest) > 0; {
			n, next := 1, endingFrom(functions, rest[0].returnAddress)
			if len(next) == 0 || next[0].Start >= rest[0].returnAddress {
				strays = append(strays, function{unit: u.name, descriptors: rest[:n]})
			} else {
				for n < len(rest) && rest[n].returnAddress <= next[0].End {
					n++
				}
				next[0].descriptors, next[0].debug = rest[:n], debug
			}
			rest = rest[n:]
		}
	}
	return strays
}

// addUnnamed adds the functions that have no symbol. Each has call frame information of its exact range.
func (t *frameTables) addUnnamed(named []function, p *object.Program) []function {
	ranges, _ := unwind.Functions(p) // what could be read is of use, and the calls resolve without any
	whole := t.widenCode()
	wrappers := t.wrapperNames()
	units := slices.DeleteFunc(slices.Clone(t.units), func(u unit) bool { return u.code.Size() == 0 })
	slices.SortFunc(units, func(a, b unit) int { return cmp.Compare(a.code.Start, b.code.Start) })
	functions := named
	for i, r := range ranges {
		for len(units) > 0 && units[0].code.End <= r.Start {
			units = units[1:]
		}
		if next := endingFrom(named, r.Start+1); len(units) > 0 && units[0].code.Start < r.End && (len(next) == 0 || next[0].Start >= r.End) {
			f := function{Range: r, unit: units[0].name, identifier: wrappers[r.Start]}
			if whole && f.unit != startupUnit && (i == len(ranges)-1 || ranges[i+1].Start >= units[0].code.End) {
				f.identifier = topLevel // it ends a unit's code
			}
			functions = append(functions, f)
		}
	}
	slices.SortStableFunc(functions, func(a, b function) int { return cmp.Compare(a.Start, b.Start) })
	return functions
}

// moduleOf is the unit that a name from a frame table begins with.
func moduleOf(name string) string {
	module, _, _ := strings.Cut(name, ".")
	return module
}

// owns reports whether a name is from the function's unit. A packed unit's names lack the pack.
func (f *function) owns(name string) bool {
	pack, ok := strings.CutSuffix(f.unit, moduleOf(name))
	return name != "" && ok && (pack == "" || strings.HasSuffix(pack, "__") || strings.HasSuffix(pack, "."))
}

// nameFrom gives the function's name by one of its descriptors' outermost, or nothing if that is another's:
// a local function that was merged into it, or without -g, one that was inlined.
func (f *function) nameFrom(name string, allocates bool) string {
	if !f.owns(name) {
		return ""
	}
	if f.symbol == "" {
		if allocates || !f.debug { // making a closure has the name of the closure, not of its maker
			return ""
		}
		return name
	}
	for f.identifier != anonymous && strings.HasSuffix(name, "."+anonymous) {
		name = strings.TrimSuffix(name, "."+anonymous)
	}
	if endsIn(name, f.identifier) || endsIn(name, strings.TrimSuffix(f.identifier, innerSuffix)) || f.identifier == anonymous && strings.Contains(name, "#") {
		return name
	}
	return ""
}

// innerSuffix marks the body behind a function's optional parameters.
const innerSuffix = "_inner"

func endsIn(name, identifier string) bool {
	outer, ok := strings.CutSuffix(name, identifier)
	return ok && (strings.HasSuffix(outer, ".") || strings.HasSuffix(outer, "#"))
}
