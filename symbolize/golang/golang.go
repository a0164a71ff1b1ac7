// Package golang reads the table with which Go's runtime names its own frames, from Go 1.18 on. No stripping removes it.
//
// The table (pclntab) is a header with the offsets of its parts: function names, each compilation unit's
// file numbers, file names, pc-value tables, and the functions in order of address. A function points at
// pc-value tables that give each instruction's file, line and place in the function's inline tree. The
// trees lie elsewhere, counted from a base that only the runtime's module data holds.
package golang

import (
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/names"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Origin marks frames that come from Go's table.
const Origin symbolize.Origin = "go-pclntab"

// Read adds the Go functions that DWARF has not described. It says the same of them, and knows types too.
func Read(b *index.Builder, p *object.Program) (err error) {
	if p.Executable == nil || !mayBeGo(p.Executable) {
		return nil
	}
	memory, err := p.Memory()
	if err != nil {
		return err
	}
	defer func() { err = object.Blame(p.Executable, err) }()
	defer cursor.Catch(&err, "Go's function table")
	t := findTable(p.Executable, memory)
	if t == nil {
		if p.Executable.Section(".gopclntab") != nil {
			b.Summary.AddHint("the Go function table is of a release before 1.18, or of one that is not known yet; upload a file with DWARF")
		}
		return nil
	}

	r := reader{table: t, entries: b.NewEntries(index.RankRuntime), defs: map[uint32]index.DefID{}, fileIDs: map[uint32]index.FileID{}}
	covered, hadLines := b.Coverage(), b.Summary.Lines
	for i := range t.count {
		if f := t.function(i); f.Start < f.End && !covered.Covers(f.Range) {
			r.add(&f)
		}
	}
	b.Add(r.entries)
	b.Summary.AddTable(string(Origin))
	b.Summary.Described = append(b.Summary.Described[:len(b.Summary.Described):len(b.Summary.Described)], t.text)
	if !hadLines {
		b.Summary.AddHint("Go's own table has no types or variables; for those, link without -s and -w")
	}
	return nil
}

type reader struct {
	*table
	entries *index.Entries
	defs    map[uint32]index.DefID  // by the offset of the name
	fileIDs map[uint32]index.FileID // likewise

	// Of the current function:
	fileRuns, lineRuns, inlineRuns []run
	lines                          []index.Line
	inlined                        []index.Inlined
	scopes                         map[int32]index.ScopeID // by place in the inline tree
}

func (r *reader) add(f *function) {
	r.fileRuns, r.lineRuns = r.runs(r.fileRuns, f, f.files), r.runs(r.lineRuns, f, f.lines)
	r.inlineRuns = r.runs(r.inlineRuns, f, f.inlineIndex)
	r.crossLines(f)

	at := r.spanAt(f.Start)
	root := r.entries.Scope(index.NoScope, r.define(f.name, at), index.Span{})
	r.inlined, r.scopes = r.inlined[:0], nil
	for _, in := range r.inlineRuns {
		if in.value >= 0 {
			r.inlined = append(r.inlined, index.Inlined{Range: in.Range, Scope: r.scope(f, in, root, 0)})
		}
	}
	r.entries.AddFunction(index.Function{Range: f.Range, Scope: root, Inlined: r.inlined, Lines: r.lines})
}

// crossLines merges the tables of files and of lines.
func (r *reader) crossLines(f *function) {
	r.lines = r.lines[:0]
	for files, lines := r.fileRuns, r.lineRuns; len(files) > 0 && len(lines) > 0; {
		file, line := files[0], lines[0]
		r.lines = append(r.lines, index.Line{Address: max(file.Start, line.Start), File: r.file(f, file.value), Line: uint32(max(line.value, 0))})
		if file.End <= line.End {
			files = files[1:]
		}
		if line.End <= file.End {
			lines = lines[1:]
		}
	}
}

func (r *reader) spanAt(address symbolize.Address) index.Span {
	i := sort.Search(len(r.lines), func(i int) bool { return r.lines[i].Address > address })
	if i == 0 {
		return index.Span{}
	}
	return index.Span{File: r.lines[i-1].File, Line: r.lines[i-1].Line}
}

// scope makes the scope of an inlined call. As in the runtime, its caller and call site are whatever the
// tables say of an instruction that the compiler kept for that purpose.
func (r *reader) scope(f *function, in run, root index.ScopeID, depth int) index.ScopeID {
	const maxDepth = 1000
	if id, known := r.scopes[in.value]; known {
		return id
	}
	if depth > maxDepth {
		cursor.Fail("an inline tree is circular")
	}
	name, parentOffset := r.inlinedCall(r.inlineTree(f), in.value)
	site, parent := f.Start+symbolize.Address(parentOffset), root
	if i := sort.Search(len(r.inlineRuns), func(i int) bool { return r.inlineRuns[i].End > site }); i < len(r.inlineRuns) && r.inlineRuns[i].value >= 0 {
		parent = r.scope(f, r.inlineRuns[i], root, depth+1)
	}
	if r.scopes == nil {
		r.scopes = map[int32]index.ScopeID{}
	}
	r.scopes[in.value] = r.entries.Scope(parent, r.define(name, r.spanAt(in.Start)), r.spanAt(site))
	return r.scopes[in.value]
}

func (r *reader) define(nameOffset uint32, at index.Span) index.DefID {
	id, known := r.defs[nameOffset]
	if !known {
		name := cursor.CString(r.names, uint64(nameOffset))
		id = r.entries.Define(index.Def{Name: name, Symbol: name, Module: names.GoPackage(name), Kind: symbolize.KindFunction, Origin: Origin, At: at})
		r.defs[nameOffset] = id
	}
	return id
}

func (r *reader) file(f *function, number int32) index.FileID {
	if number < 0 {
		return 0
	}
	offset := r.u32(r.units, 4*(int(f.unit)+int(number)))
	id, known := r.fileIDs[offset]
	if !known && offset != absent {
		id = r.entries.File(cursor.CString(r.files, uint64(offset)))
		r.fileIDs[offset] = id
	}
	return id
}
