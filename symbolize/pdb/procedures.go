package pdb

import (
	"cmp"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/internal/flatten"
)

// A worker turns modules into entries, one at a time.
type worker struct {
	reader
	entries *index.Entries
	// variables rank lower, as a data label inside a procedure must not hide it.
	variables *index.Entries
	placed    map[symbolize.Range]bool
	inlinees  map[uint32]index.Def

	lines       *moduleLines
	inlineeDefs map[uint32]index.DefID
	body        body
	flat        flatten.Function
	rows        []row
}

// newWorker shares all that the reader has but the spelled types, which grow.
func (r *reader) newWorker(b *index.Builder) *worker {
	w := &worker{reader: *r, entries: b.NewEntries(index.RankDebug), variables: b.NewEntries(index.RankRuntime)}
	w.placed, w.inlinees, w.inlineeDefs = map[symbolize.Range]bool{}, map[uint32]index.Def{}, map[uint32]index.DefID{}
	w.types = r.types.clone()
	w.ids.types = w.types
	return w
}

func (w *worker) addModules(modules []*module) (err error) {
	defer cursor.Catch(&err, "a module of the PDB")
	for _, m := range modules {
		w.addVariables(m.variables, "")
		if len(m.procedures) == 0 {
			continue
		}
		w.lines = w.readLines(m)
		clear(w.inlineeDefs)
		for i := range m.procedures {
			if p, at := &m.procedures[i], w.entryPoints[m.procedures[i].Start]; at.first == p {
				w.readBody(&w.body, p)
				w.addProcedure(m, p, at.names)
				w.addVariables(w.body.statics, p.name)
			}
		}
	}
	return nil
}

// addVariables adds the static variables of a function, or with no such owner, those of a module.
func (w *worker) addVariables(list []variable, owner string) {
	for _, v := range list {
		r := symbolize.Range{Start: v.address, End: v.address + symbolize.Address(min(max(w.types.size(v.typ), 1), 1<<32))}
		if w.placed[r] { // thousands of constants can be folded into one
			continue
		}
		w.placed[r] = true
		def := index.Def{Name: v.name, Type: w.types.text(v.typ), Kind: symbolize.KindVariable, Origin: Origin}
		def.Module = cmp.Or(w.types.namespace(cmp.Or(owner, v.name)), w.sourceAt(v.address))
		w.nameSymbol(&def, v.address, nil)
		w.variables.AddRange(r, index.Site{Def: w.variables.Define(def)})
	}
}

func (w *worker) span(from row) index.Span {
	if !isLine(from.line) {
		return index.Span{}
	}
	file, known := w.lines.fileIDs[from.file]
	if !known {
		c := cursor.Cursor{Data: w.lines.files, Pos: int(from.file)}
		file = w.entries.File(w.name(c.U32()))
		w.lines.fileIDs[from.file] = file
	}
	return index.Span{File: file, Line: from.line, Column: from.column}
}

func (w *worker) addProcedure(m *module, p *procedure, folded []string) {
	chunks, sites := w.body.chunks, w.body.sites
	// The rows of level n end at ends[n]. Level 0 is the procedure, and the others are its sites.
	w.rows = w.rows[:0]
	for _, chunk := range chunks {
		w.rows = w.lines.appendRows(w.rows, chunk)
	}
	ends := append(make([]int, 0, 1+len(sites)), len(w.rows))
	for i := range sites {
		start, known := w.lines.starts[sites[i].inlinee]
		w.rows = sites[i].appendRows(w.rows, start, chunks)
		for j := ends[i]; !known && j < len(w.rows); j++ {
			w.rows[j].line = 0 // only its distance from an unknown line is known
		}
		ends = append(ends, len(w.rows))
	}

	def := index.Def{Name: p.name, Module: cmp.Or(w.types.namespace(p.name), m.source), Kind: symbolize.KindFunction, Origin: Origin}
	if !m.assembly {
		def.Type = w.types.text(p.typ)
	}
	entry := rangeOf(p.Start, 1)
	opening := w.opening(entry.Start, w.rows[:ends[0]])
	def.At = index.Span{File: opening.File, Line: opening.Line, Column: opening.Column}
	w.nameSymbol(&def, entry.Start, folded)
	defID := w.entries.Define(def)
	scope := w.entries.Scope(index.NoScope, defID, index.Span{})

	for _, chunk := range chunks {
		w.flat.Start(chunk, scope, w.entries.File(m.source))
		for _, row := range w.rows {
			w.flat.Cut(row.Range)
		}
		w.flat.Cut(entry)
		w.flat.Divide()
		for _, row := range w.rows[:ends[0]] {
			for i, cells, span := 0, w.flat.Cells(row.Range), w.span(row); i < len(cells); i++ {
				cells[i].Span = span
			}
		}
		first := w.flat.Cells(entry)
		if opening.EndLine != 0 && len(first) > 0 {
			first[0].Span = opening
		}
		for i := range sites {
			w.addSite(sites, i+1, w.rows[ends[i]:ends[i+1]])
		}
		if len(first) > 0 && first[0].Span.EndLine != 0 { // a function's lines cannot hold an end
			w.entries.AddRange(entry, index.Site{Def: defID, Span: opening})
		}
		w.flat.AddTo(w.entries)
	}
}

// opening is the span at a function's entry. With no prologue, compilers give that address both the line
// that opens the function and that of its first statement, and the span runs from one to the other.
func (w *worker) opening(entry symbolize.Address, rows []row) (opening index.Span) {
	for _, row := range rows {
		if row.Start != entry {
			continue
		}
		if span := w.span(row); span.File == opening.File && span.Line > opening.Line {
			opening.EndLine = span.Line
		} else {
			opening = span
		}
	}
	return opening
}

// addSite moves the cells of a site's rows one level in. The line that a cell had becomes that of the call.
func (w *worker) addSite(sites []site, level int, rows []row) {
	var before, after flatten.Cell
	for _, row := range rows {
		cells, span := w.flat.Cells(row.Range), w.span(row)
		for i := range cells {
			if cells[i] != before || after.Level == 0 {
				before, after = cells[i], w.enter(sites, level, cells[i])
			}
			if after.Level == level {
				cells[i], cells[i].Span = after, span
			}
		}
	}
}

// enter takes a cell into a site, through any sites around it whose own rows left the cell out, and
// which therefore have no line there. A cell that another site has claimed stays as it is.
func (w *worker) enter(sites []site, level int, cell flatten.Cell) flatten.Cell {
	if level <= cell.Level {
		return cell
	}
	s := &sites[level-1]
	if cell = w.enter(sites, s.parent, cell); cell.Level != s.parent {
		return cell
	}
	return flatten.Cell{Scope: w.entries.Scope(cell.Scope, w.inlinee(s.inlinee), cell.Span), Level: level}
}

func (w *worker) inlinee(local uint32) index.DefID {
	defID, known := w.inlineeDefs[local]
	if known {
		return defID
	}
	id := resolveID(w.lines.imports, local)
	def, known := w.inlinees[id]
	if !known {
		name, typ := w.ids.function(id)
		def = index.Def{Name: name, Module: w.types.namespace(name), Type: w.types.text(typ), Kind: symbolize.KindFunction, Origin: Origin}
		w.inlinees[id] = def
	}
	def.At = w.span(w.lines.starts[local])
	w.inlineeDefs[local] = w.entries.Define(def)
	return w.inlineeDefs[local]
}
