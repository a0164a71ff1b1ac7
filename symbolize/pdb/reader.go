package pdb

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/internal/flatten"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A reader turns a PDB into entries.
type reader struct {
	*file
	entries *index.Entries

	names         []byte
	types         *typeTable
	ids           idTable
	modules       []*module
	modulesByName map[string]*module
	contributions []contribution
	publics       []public
	// folded holds the names of all procedures by their entry, where identical code folding puts several.
	folded   map[symbolize.Address][]string
	inlinees map[uint32]index.Def

	// These serve one module at a time.
	lines       *moduleLines
	inlineeDefs map[uint32]index.DefID
	flat        flatten.Function
	rows        []row
}

func (f *file) addEntries(b *index.Builder, p *object.Program) (err error) {
	defer cursor.Catch(&err, "the PDB")
	r := f.newReader(b)
	var variables []variable
	for _, m := range r.modules {
		procedures, statics := r.readSymbols(m)
		for _, p := range procedures {
			r.folded[p.chunks[0].Start] = append(r.folded[p.chunks[0].Start], p.name)
		}
		variables = append(variables, statics...)
	}
	for _, m := range r.modules { // reading them again costs less than holding all their records
		r.addModule(m)
		b.Add(r.entries)
	}
	r.entries = b.NewEntries(index.RankRuntime) // a data label inside a procedure must not hide it
	for _, v := range append(variables, r.readGlobals()...) {
		r.addVariable(v)
	}
	b.Add(r.entries)
	r.addPublics(b, p.Symbols)

	b.Summary.AddTable(string(Origin))
	if b.Summary.Lines {
		b.Summary.Described = p.Code
	} else {
		b.Summary.NoTablesHint = "the PDB has no source lines; compile with /Zi or /Z7, and upload the PDB before it is stripped"
		b.Summary.AddHint(b.Summary.NoTablesHint)
	}
	return nil
}

func (f *file) newReader(b *index.Builder) *reader {
	r := &reader{
		file: f, entries: b.NewEntries(index.RankDebug),
		types: readTypes(f.whole(streamTypes)), modules: f.readModules(), contributions: f.readContributions(),
		modulesByName: map[string]*module{}, folded: map[symbolize.Address][]string{}, inlinees: map[uint32]index.Def{},
	}
	r.ids, r.publics = idTable{readRecordTable(f.whole(streamIDs)), r.types}, f.readPublics()
	if c := f.whole(f.namesStream); c.Left() > 0 {
		c.Pos = 8
		r.names = c.Bytes(int(c.U32()))
	}
	for _, m := range slices.Backward(r.modules) {
		r.modulesByName[strings.ToLower(m.name)] = m
	}
	return r
}

func (r *reader) name(offset uint32) string { return cursor.CString(r.names, uint64(offset)) }

func (r *reader) addModule(m *module) {
	procedures, _ := r.readSymbols(m)
	if len(procedures) == 0 {
		return
	}
	r.lines, r.inlineeDefs = r.readLines(m), map[uint32]index.DefID{}
	for _, p := range procedures {
		entry := p.chunks[0].Start
		if folded, first := r.folded[entry]; first {
			delete(r.folded, entry)
			r.addProcedure(m, p, folded)
		}
	}
}

func (r *reader) span(from row) index.Span {
	if !isLine(from.line) {
		return index.Span{}
	}
	file, known := r.lines.fileIDs[from.file]
	if !known {
		c := cursor.Cursor{Data: r.lines.files, Pos: int(from.file)}
		file = r.entries.File(r.name(c.U32()))
		r.lines.fileIDs[from.file] = file
	}
	return index.Span{File: file, Line: from.line, Column: from.column}
}

func (r *reader) addProcedure(m *module, p *procedure, folded []string) {
	// The rows of level n end at ends[n]. Level 0 is the procedure, and the others are its sites.
	r.rows = r.rows[:0]
	for _, chunk := range p.chunks {
		r.rows = r.lines.appendRows(r.rows, chunk)
	}
	ends := append(make([]int, 0, 1+len(p.sites)), len(r.rows))
	for i := range p.sites {
		start, known := r.lines.starts[p.sites[i].inlinee]
		r.rows = p.sites[i].appendRows(r.rows, start, p.chunks)
		for j := ends[i]; !known && j < len(r.rows); j++ {
			r.rows[j].line = 0 // only its distance from an unknown line is known
		}
		ends = append(ends, len(r.rows))
	}

	def := index.Def{Name: p.name, Module: cmp.Or(r.types.namespace(p.name), m.source), Kind: symbolize.KindFunction, Origin: Origin}
	if !m.assembly {
		def.Type = r.types.text(p.typ)
	}
	entry := rangeOf(p.chunks[0].Start, 1)
	opening := r.opening(entry.Start, r.rows[:ends[0]])
	def.At = index.Span{File: opening.File, Line: opening.Line, Column: opening.Column}
	r.nameSymbol(&def, entry.Start, folded)
	defID := r.entries.Define(def)
	scope := r.entries.Scope(index.NoScope, defID, index.Span{})

	for _, chunk := range p.chunks {
		r.flat.Start(chunk, scope, r.entries.File(m.source))
		for _, row := range r.rows {
			r.flat.Cut(row.Range)
		}
		r.flat.Cut(entry)
		r.flat.Divide()
		for _, row := range r.rows[:ends[0]] {
			for i, cells, span := 0, r.flat.Cells(row.Range), r.span(row); i < len(cells); i++ {
				cells[i].Span = span
			}
		}
		first := r.flat.Cells(entry)
		if opening.EndLine != 0 && len(first) > 0 {
			first[0].Span = opening
		}
		for i := range p.sites {
			r.addSite(p.sites, i+1, r.rows[ends[i]:ends[i+1]])
		}
		if len(first) > 0 && first[0].Span.EndLine != 0 { // a function's lines cannot hold an end
			r.entries.AddRange(entry, index.Site{Def: defID, Span: opening})
		}
		r.flat.AddTo(r.entries)
	}
}

// opening is the span at a function's entry. With no prologue, compilers give that address both the line
// that opens the function and that of its first statement, and the span runs from one to the other.
func (r *reader) opening(entry symbolize.Address, rows []row) (opening index.Span) {
	for _, row := range rows {
		if row.Start != entry {
			continue
		}
		if span := r.span(row); span.File == opening.File && span.Line > opening.Line {
			opening.EndLine = span.Line
		} else {
			opening = span
		}
	}
	return opening
}

// addSite moves the cells of a site's rows one level in. The line that a cell had becomes that of the call.
func (r *reader) addSite(sites []site, level int, rows []row) {
	var before, after flatten.Cell
	for _, row := range rows {
		cells, span := r.flat.Cells(row.Range), r.span(row)
		for i := range cells {
			if cells[i] != before || after.Level == 0 {
				before, after = cells[i], r.enter(sites, level, cells[i])
			}
			if after.Level == level {
				cells[i], cells[i].Span = after, span
			}
		}
	}
}

// enter takes a cell into a site, through any sites around it whose own rows left the cell out, and
// which therefore have no line there. A cell that another site has claimed stays as it is.
func (r *reader) enter(sites []site, level int, cell flatten.Cell) flatten.Cell {
	if level <= cell.Level {
		return cell
	}
	s := &sites[level-1]
	if cell = r.enter(sites, s.parent, cell); cell.Level != s.parent {
		return cell
	}
	return flatten.Cell{Scope: r.entries.Scope(cell.Scope, r.inlinee(s.inlinee), cell.Span), Level: level}
}

func (r *reader) inlinee(local uint32) index.DefID {
	defID, known := r.inlineeDefs[local]
	if known {
		return defID
	}
	id := r.resolveID(r.lines.imports, local)
	def, known := r.inlinees[id]
	if !known {
		name, typ := r.ids.function(id)
		def = index.Def{Name: name, Module: r.types.namespace(name), Type: r.types.text(typ), Kind: symbolize.KindFunction, Origin: Origin}
		r.inlinees[id] = def
	}
	def.At = r.span(r.lines.starts[local])
	r.inlineeDefs[local] = r.entries.Define(def)
	return r.inlineeDefs[local]
}

func (r *reader) addVariable(v variable) {
	def := index.Def{Name: v.name, Type: r.types.text(v.typ), Kind: symbolize.KindVariable, Origin: Origin}
	def.Module = cmp.Or(r.types.namespace(cmp.Or(v.owner, v.name)), r.sourceAt(v.address))
	r.nameSymbol(&def, v.address, nil)
	size := symbolize.Address(min(max(r.types.size(v.typ), 1), 1<<32))
	r.entries.AddRange(symbolize.Range{Start: v.address, End: v.address + size}, index.Site{Def: r.entries.Define(def)})
}
