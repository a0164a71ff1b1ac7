package ghc

import (
	"math"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// code is the bytes that a table with an entry is known to own, from its info pointer on.
func (t *table) code() symbolize.Range {
	return symbolize.Range{Start: t.info, End: t.info + symbolize.Address(t.size)}
}

// measureCode bounds the code of each table with an entry, as the map holds no sizes. Where what follows may
// be the code of another module or language, only the first byte is known to be the table's own.
func (im *image) measureCode(initializers []initializer, symbols *object.SymbolTable) {
	stops := im.codeWithoutTables(initializers, symbols)
	for i := range im.tables {
		t := &im.tables[i]
		if t.entry == nil {
			continue
		}
		for len(stops) > 0 && stops[0] <= t.info {
			stops = stops[1:]
		}
		end := t.info
		if len(stops) > 0 {
			end = stops[0]
		}
		if i+1 < len(im.tables) && im.firstByte(&im.tables[i+1]) < end {
			if end = im.firstByte(&im.tables[i+1]); !im.isOfSameModule(i + 1) {
				end = t.info
			}
		}
		t.size = uint32(min(max(end, t.info+1)-t.info, math.MaxUint32))
	}
}

// isOfSameModule reports whether a table is of the same module as the one before it, which has an entry.
func (im *image) isOfSameModule(i int) bool {
	t := &im.tables[i]
	if t.entry != nil {
		return t.entry.module == im.tables[i-1].entry.module
	}
	return t.kind == RetSmall || t.kind == RetBig || im.isAmidMapped(i)
}

// adjoins reports whether a table with an entry begins where the code of another ends.
func (im *image) adjoins(i int) bool {
	t := &im.tables[i]
	return i > 0 && t.entry != nil && im.tables[i-1].entry != nil && im.tables[i-1].code().End == im.firstByte(t)
}

// isAmidMapped reports whether a table with no entry has near neighbours of one module on both sides.
func (im *image) isAmidMapped(i int) bool {
	const near = 16
	var before *provenance
	for j := i - 1; j >= max(i-near, 0) && before == nil; j-- {
		before = im.tables[j].entry
	}
	for j := i + 1; before != nil && j < min(i+near, len(im.tables)); j++ {
		if after := im.tables[j].entry; after != nil {
			return after.module == before.module
		}
	}
	return false
}

// codeWithoutTables lists, in order, the addresses at which other code is known to begin, or all code to end.
func (im *image) codeWithoutTables(initializers []initializer, symbols *object.SymbolTable) (stops []symbolize.Address) {
	for _, r := range im.code {
		stops = append(stops, r.End)
	}
	for _, i := range initializers {
		stops = append(stops, i.code)
	}
	for i := range symbols.All {
		if s := &symbols.All[i]; s.Size > 0 && im.code.Contains(s.Address) && !strings.HasSuffix(s.Name, suffixInfo) {
			stops = append(stops, s.Address)
		}
	}
	for i := range im.tables {
		if t := &im.tables[i]; t.kind.isFunction() && im.argumentPattern(t) < patternInterpreted {
			stops = append(stops, im.relative(t.info, im.firstByte(t))) // the entry that takes arguments from the stack
		}
	}
	slices.Sort(stops)
	return stops
}

// mappedModules lists the stretches of code that were built with the map.
func (im *image) mappedModules() (modules symbolize.Ranges) {
	const maxGap = 128 // more than the padding and the initializers between two modules
	var module string
	for i := range im.tables {
		t := &im.tables[i]
		if t.entry == nil {
			continue
		}
		if n := len(modules) - 1; n >= 0 && (module == t.entry.module || im.tables[i-1].entry != nil && t.info-modules[n].End < maxGap) {
			modules[n].End = t.code().End
		} else {
			modules = append(modules, symbolize.Range{Start: im.firstByte(t), End: t.code().End})
		}
		module = t.entry.module
	}
	return modules
}
