// Package ghc reads the tables of programs that GHC compiled: info tables, the map of where each came from, and
// cost centres. It finds them all by their shape, so a stripped file gives as much as GHC's own whereFrom.
//
// # Info tables
//
// A closure or a stack frame begins with an info pointer P, the first byte of its code. The table lies before it:
//
//	P-4       i32  a constructor's tag, or the offset from P of the static references
//	P-8       u32  the closure type
//	P-16      a closure's u32 pointers and u32 other words; a frame's bitmap, or for RET_BIG its offset from P
//	P-32      with -prof only: the offsets of a type and, at P-24, of a description
//	start-8   a constructor's offset of unit:Module.Name; a function's u32 pattern of arguments and u32 arity
//
// The start, which eventlogs and heap profiles print, is P-16, or P-32 with -prof.
//
// # The map
//
// With -finfo-table-map, each module has a node in writable data. Strings are u32 offsets into the node's own table.
//
//	GHC    node                                                  entry
//	9.2    none                                                  P, then pointers: name, closure type, type, label, module, location
//	9.4    0, strings, count, the entries                        P, name, closure type, type, label, module, location
//	9.6    the same                                              P, name, closure type, type, label, module, file, span, 0
//	9.8    0, zstd, count, each P, entries, size, strings, size  name, closure type, type, label, module, file, span, 0
//	9.10   the same, then unit, module                           name, closure type as a number, type, label, file, span
//	next   one more 0 first, and a magic number before entries and before strings
//
// # Cost centres
//
// Each is eight words of writable data: id, label, module, location, two counts, a flag for CAFs, and a link.
// The runtime gives out the ids at start-up.
package ghc

import (
	"fmt"
	"slices"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// The origins of frames.
const (
	OriginMap         symbolize.Origin = "ghc-ipe"
	OriginTables      symbolize.Origin = "ghc-tables" // an info table or a closure, and its symbol if it has one
	OriginCostCentres symbolize.Origin = "ghc-cost-centres"
)

const (
	hintNoMap      = "this program has no info-table map; build it with -finfo-table-map -fdistinct-constructor-tables"
	hintNotMapped  = "the program has an info-table map, but this code is from a library or module that was built without -finfo-table-map"
	hintNoEntry    = "this module was built with -finfo-table-map, and the map has no entry for this address"
	hintDebugOnly  = "GHC's tables are in the executable and not in its debug file; upload the executable too, stripped or not"
	hintDamaged    = "a part of the info-table map is damaged, and this address may have been in it; upload the file again"
	hintOtherArchs = "GHC's tables are read only in 64-bit ELF files for x86-64 and aarch64; only names are decoded here"
)

// Tables are what GHC left in a program.
type Tables struct {
	image        *image // nil if there are no tables to read
	found        infoMap
	initializers []initializer
	symbolsAlone bool
}

// Find looks for the tables, and is quick to find none in a program that is not Haskell.
func Find(p *object.Program) (*Tables, error) {
	if !suspect(p) {
		return &Tables{}, nil
	}
	if p.Executable == nil || p.Executable.BigEndian || p.Arch != "x86_64" && p.Arch != "aarch64" {
		return &Tables{symbolsAlone: bearsSignature(p)}, nil
	}
	memory, err := p.Memory()
	if err != nil {
		return nil, err
	}
	im := &image{Memory: memory, code: p.Code, aarch64: p.Arch == "aarch64"}
	if im.findTables(p.Symbols); !im.isHaskell() {
		return &Tables{}, nil
	}
	t := &Tables{image: im, initializers: im.initializers(p.Executable)}
	t.found = im.readMap(t.initializers, p.Symbols)
	im.measureCode(t.initializers, p.Symbols)
	return t, nil
}

// Named is the code, in order, for every byte of which the map has an entry.
func (t *Tables) Named() (named symbolize.Ranges) {
	for i := 0; t.image != nil && i < len(t.image.tables); i++ {
		switch table := &t.image.tables[i]; {
		case table.entry == nil:
		case t.image.adjoins(i):
			named[len(named)-1].End = table.code().End
		default:
			named = append(named, table.code())
		}
	}
	return named
}

// Read adds the entries of the program that the tables were found in.
func (t *Tables) Read(b *index.Builder, p *object.Program) error {
	im := t.image
	if t.symbolsAlone {
		readSymbolsAlone(b, p)
	}
	if im == nil {
		return nil
	}
	closures := sync.OnceValue(func() []staticClosure { return im.findStaticClosures(p.Executable, t.found.pointers) })
	var records sync.WaitGroup
	records.Go(func() {
		im.addLayouts(b, closures())
		im.addBands(b)
	})
	d := newDescriber(b, p, im, t.found.unmappedHint())
	d.addTables()
	d.addSymbols(closures())
	records.Wait()
	if im.profiled {
		im.addCostCentres(b, t.initializers)
	}
	im.summarize(&b.Summary, p, &t.found)
	t.image = nil // so that its memory is free for the readers to come
	return nil
}

// isHaskell asks for a constructor, a function or a thunk, whose tables are too particular to occur by chance.
func (im *image) isHaskell() bool {
	return slices.ContainsFunc(im.tables, func(t table) bool { return t.kind <= thunkSelector })
}

func (m *infoMap) isDamaged() bool { return m.damaged > 0 || m.lostModules > 0 }

// unmappedHint says why code that lies in none of the map's modules has no entry.
func (m *infoMap) unmappedHint() string {
	switch {
	case m.isDamaged():
		return hintDamaged
	case m.entries == 0:
		return hintNoMap
	}
	return hintNotMapped
}

func (im *image) summarize(s *index.Summary, p *object.Program, found *infoMap) {
	s.AddTable(string(OriginTables))
	if s.NoTablesHint = found.unmappedHint(); !p.Symbols.Complete {
		s.NoTablesHint += "; the file from before it was stripped may have a name for this code"
	}
	if found.entries > 0 {
		s.AddTable(string(OriginMap))
	}
	switch {
	case found.isDamaged():
		s.AddHint(fmt.Sprintf("the info-table map is damaged: %d entries and %d whole modules were left out; upload the file again", found.damaged, found.lostModules))
	case found.entries == 0 && !im.isRuntimeAlone():
		s.AddHint(hintNoMap)
	case found.entries > 0 && !p.Symbols.Complete:
		s.NotFoundHint = hintNoEntry
	}

	// GHC gives most of its code no symbol, so a symbol table lists every function only outside that code.
	s.Described = im.mappedModules()
	if p.Symbols.Complete {
		first, last := im.firstByte(&im.tables[0]), im.tables[len(im.tables)-1].info
		s.Described = append(s.Described, symbolize.Range{End: first}, symbolize.Range{Start: last, End: ^symbolize.Address(0)})
	}
	p.Symbols.Complete = false
}

// isRuntimeAlone reports whether the file is the runtime's library, which holds no module to build a map of.
func (im *image) isRuntimeAlone() bool {
	return slices.ContainsFunc(im.tables, func(t table) bool { return t.kind == StopFrame }) &&
		!slices.ContainsFunc(im.tables, func(t table) bool { return t.kind.isConstructor() && im.ownName(&t).module != "" })
}

// readSymbolsAlone decodes names where there are no tables to read.
func readSymbolsAlone(b *index.Builder, p *object.Program) {
	hint := hintOtherArchs
	if p.Executable == nil {
		hint = hintDebugOnly
	}
	newDescriber(b, p, &image{code: p.Code}, hint).addSymbols(nil)
	b.Summary.AddHint(hint)
	b.Summary.NoTablesHint, b.Summary.Described, p.Symbols.Complete = hint, nil, false
	if p.Executable == nil {
		b.Summary.OriginHints = append(b.Summary.OriginHints, index.OriginHint{Origin: dwarf.Origin, Hint: hint})
	}
}
