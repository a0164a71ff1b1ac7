package breakpad

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/internal/flatten"
	"github.com/wherefrom/wherefrom/symbolize/names"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/symtab"
)

// A label is a function's name, and the text that the file has for it.
type label struct{ name, signature string }

// A function is a FUNC record, and a scanner at the records that belong to it.
type function struct {
	symbolize.Range
	label
	records scanner
}

type public struct {
	address symbolize.Address
	label
}

type line struct {
	symbolize.Range
	span index.Span
}

// An inline is one range of an INLINE record. Its span is the call's.
type inline struct {
	line
	depth int
	def   index.DefID
}

// A reader turns a file into entries. Its tables hold offsets from the base.
type reader struct {
	base      symbolize.Address
	paths     map[int64]string
	origins   map[int64]label
	functions []function
	publics   []public
	// frames gives the end of each stretch of code that has unwind rules, by its start.
	frames map[symbolize.Address]symbolize.Address
	scopes names.ScopeSet

	entries    *index.Entries
	fileIDs    map[int64]index.FileID
	originDefs map[int64]index.DefID
	flat       flatten.Function
	lines      []line
	inlines    []inline
}

// functionsPerBatch bounds the memory that entries take before the builder has them.
const functionsPerBatch = 1024

func (f *file) addEntries(b *index.Builder, p *object.Program) (err error) {
	defer cursor.Catch(&err, "the Breakpad file")
	r := &reader{
		paths: map[int64]string{}, origins: map[int64]label{}, frames: map[symbolize.Address]symbolize.Address{}, scopes: names.ScopeSet{},
		entries: b.NewEntries(index.RankRuntime), // the file that it was made from says all this and more
	}
	r.readTables(scanner{text: f.text})
	r.findBase(&b.Summary)
	for batch := range slices.Chunk(r.functions, functionsPerBatch) {
		r.fileIDs, r.originDefs = map[int64]index.FileID{}, map[int64]index.DefID{}
		for i := range batch {
			r.addFunction(&batch[i])
		}
		b.Add(r.entries)
	}
	if !p.Symbols.Complete {
		r.addPublics(b, p.Symbols)
	}
	if b.Summary.AddTable(string(Origin)); !b.Summary.Lines && len(p.Files) == 1 {
		symtab.ExplainNoLines(&b.Summary, "run dump_syms on the file that has the debug information, or upload that file")
	}
	return nil
}

func (r *reader) readTables(s scanner) {
	for s.next() {
		if s.atLine() {
			continue
		}
		switch s.word() {
		case "FILE":
			number := s.decimal()
			r.paths[number] = s.rest
		case "INLINE_ORIGIN":
			number := s.decimal()
			r.origins[number] = r.label(s.rest)
		case "FUNC":
			s.skip("m ")
			stretch, _ := s.stretch(0), s.hex()
			r.functions = append(r.functions, function{stretch, r.label(s.rest), s})
		case "PUBLIC":
			s.skip("m ")
			address, _ := s.hex(), s.hex()
			r.publics = append(r.publics, public{address, r.label(s.rest)})
		case "STACK":
			if s.skip("CFI INIT ") || s.skip("WIN ") && s.word() != "" {
				frame := s.stretch(0)
				r.frames[frame.Start] = max(r.frames[frame.Start], frame.End)
			}
		case "MODULE":
			if s.number > 1 {
				cursor.Fail("line %d begins a second module; upload each in a file of its own", s.number)
			}
		}
	}
}

func (r *reader) label(signature string) label {
	if signature == "<name omitted>" || strings.HasPrefix(signature, "<unknown") {
		return label{}
	}
	l := label{names.FromSignature(signature), signature}
	r.scopes.Add(l.name, signature)
	return l
}

// findBase works out the link-time address that the file's offsets count from, which it does not hold.
// The build's other files know it. Failing those it is 0, as in every library and position-independent
// program but a 64-bit one of Apple's, whose linker keeps the first 4 GiB free.
func (r *reader) findBase(s *index.Summary) {
	isHeader := func(p public) bool { return p.address == 0 && strings.HasSuffix(p.signature, "_mh_execute_header") }
	switch {
	case len(s.Segments) > 0:
		r.base = s.Segments[0].Address
	case s.PointerSize == 8 && slices.ContainsFunc(r.publics, isHeader):
		r.base = 1 << 32
		s.Segments = []symbolize.Segment{{Address: r.base, Size: uint64(slices.Max(r.bounds())) + 1, Code: true}}
	}
}

func (r *reader) def(l label) index.Def {
	return index.Def{Name: l.name, Symbol: l.signature, Module: r.scopes.Namespace(l.name), Kind: symbolize.KindFunction, Origin: Origin}
}

// span reads a line and a file.
func (r *reader) span(s *scanner) index.Span {
	line, number := s.decimal(), s.decimal()
	file, known := r.fileIDs[number]
	if !known {
		file = r.entries.File(r.paths[number])
		r.fileIDs[number] = file
	}
	const hidden, stepOver = 0xfeefee, 0xf00f00 // MSVC's marks, which some converters pass on
	if line <= 0 || line > math.MaxUint32 || line == hidden || line == stepOver || file == 0 {
		return index.Span{}
	}
	return index.Span{File: file, Line: uint32(line)}
}

func (r *reader) readBody(s scanner) {
	r.lines, r.inlines = r.lines[:0], r.inlines[:0]
	for s.next() {
		switch {
		case s.skip("INLINE "):
			depth, call, origin := int(s.decimal()), r.span(&s), s.decimal()
			def, known := r.originDefs[origin]
			if !known {
				def = r.entries.Define(r.def(r.origins[origin]))
				r.originDefs[origin] = def
			}
			for s.rest != "" {
				r.inlines = append(r.inlines, inline{line{s.stretch(r.base), call}, depth, def})
			}
		case s.skip("FUNC "), s.skip("PUBLIC "):
			return
		case s.atLine() || strings.Trim(s.record[:1], "ABCDEF") == "" && !s.skip("FILE "):
			r.lines = append(r.lines, line{s.stretch(r.base), r.span(&s)})
		}
	}
}

func (r *reader) addFunction(f *function) {
	r.readBody(f.records)
	if f.Start == f.End || f.name == "" && len(r.lines) == 0 {
		return
	}
	// One record may stand for the same call in several copies of its caller, so only addresses say which holds which.
	slices.SortStableFunc(r.inlines, func(a, b inline) int { return cmp.Compare(a.depth, b.depth) })
	def := r.def(f.label)
	if len(r.lines) > 0 {
		def.At = r.lines[0].span
	}
	for _, in := range r.inlines {
		if in.depth == 0 && in.Contains(r.base+f.Start) {
			def.At = in.span
		}
	}
	scope := r.entries.Scope(index.NoScope, r.entries.Define(def), index.Span{})
	r.flat.Start(symbolize.Range{Start: r.base + f.Start, End: r.base + f.End}, scope, def.At.File)
	for _, l := range r.lines {
		r.flat.Cut(l.Range)
	}
	for _, in := range r.inlines {
		r.flat.Cut(in.Range)
	}
	r.flat.Divide()

	for _, l := range r.lines {
		for i, cells := 0, r.flat.Cells(l.Range); i < len(cells); i++ {
			cells[i].Span = l.span
		}
	}
	for _, in := range r.inlines {
		outer, inner := index.NoScope, index.NoScope
		for i, cells := 0, r.flat.Cells(in.Range); i < len(cells); i++ {
			if c := &cells[i]; c.Level == in.depth {
				if c.Scope != outer {
					outer, inner = c.Scope, r.entries.Scope(c.Scope, in.def, in.span)
				}
				c.Scope, c.Level = inner, c.Level+1
			}
		}
	}
	r.flat.AddTo(r.entries)
}

// bounds lists every offset at which something is known to begin or end.
func (r *reader) bounds() (bounds []symbolize.Address) {
	for _, f := range r.functions {
		bounds = append(bounds, f.Start, f.End)
	}
	for _, p := range r.publics {
		bounds = append(bounds, p.address)
	}
	for start, end := range r.frames {
		bounds = append(bounds, start, end)
	}
	return bounds
}

// addPublics adds the PUBLIC records that no function covers. They have no size, unless unwind rules give one.
func (r *reader) addPublics(b *index.Builder, symbols *object.SymbolTable) {
	covered, entries, bounds := b.Coverage(), b.NewEntries(index.RankSymbols), r.bounds()
	slices.Sort(bounds)
	for _, p := range r.publics {
		own := symbolize.Range{Start: r.base + p.address, End: r.base + p.address + 1}
		// Converters list a Mach-O header, and the start of each ELF section, as if they were functions.
		if p.address == 0 || p.name == "" || strings.HasPrefix(p.name, "<.") || covered.Covers(own) || symbols.Covering(own.Start) != nil {
			continue
		}
		def := r.def(p.label)
		def.Origin = symtab.Origin
		if end, sized := r.frames[p.address]; sized {
			entries.AddRange(symbolize.Range{Start: own.Start, End: r.base + end}, index.Site{Def: entries.Define(def)})
			continue
		}
		if next, _ := slices.BinarySearch(bounds, p.address+1); next < len(bounds) {
			own.End = r.base + bounds[next]
		}
		symtab.AddUnsized(entries, own, def)
	}
	b.Add(entries)
}
