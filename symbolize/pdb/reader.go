package pdb

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/symtab"
)

// A reader holds the tables that all modules refer to.
type reader struct {
	*file
	names         []byte
	types         *typeTable
	ids           idTable
	modules       []*module
	modulesByName map[string]*module
	contributions []contribution
	globalRecords cursor.Cursor
	publics       []public
	entryPoints   map[symbolize.Address]entryPoint
}

// An entryPoint is the procedures that begin at one address. Identical code folding puts several there,
// and the first in the file answers for them.
type entryPoint struct {
	module *module
	record int
	names  []string
}

func (f *file) addEntries(b *index.Builder, p *object.Program) (err error) {
	defer cursor.Catch(&err, "the PDB")
	r := f.newReader()
	var withCode []*module
	var statics []variable
	for _, m := range r.modules { // reading each twice costs less than holding all their records
		symbols := r.readSymbols(m, false)
		for _, p := range symbols.procedures {
			at, taken := r.entryPoints[p.chunks[0].Start]
			if !taken {
				at = entryPoint{module: m, record: p.record}
			}
			at.names = append(at.names, p.name)
			r.entryPoints[p.chunks[0].Start] = at
		}
		if len(symbols.procedures) > 0 {
			withCode = append(withCode, m)
		}
		m.source, m.assembly = cmp.Or(r.ids.sourceFile(symbols.buildInfo), m.name), symbols.assembly
		statics = append(statics, symbols.variables...)
	}

	wait := r.startModules(b, withCode)
	variables, err := r.describeVariables(b, statics)
	if err := cmp.Or(wait(), err); err != nil {
		return err
	}
	b.Add(variables)
	r.addPublics(b, p.Symbols)

	b.Summary.AddTable(string(Origin))
	if b.Summary.Lines {
		b.Summary.Described = p.Code
	} else {
		symtab.ExplainNoLines(&b.Summary, "compile with /Zi or /Z7, and upload the PDB before it is stripped")
	}
	return nil
}

func (f *file) newReader() *reader {
	r := &reader{
		file: f, types: readTypes(f.whole(streamTypes)), modules: f.readModules(), contributions: f.readContributions(), globalRecords: f.whole(f.recordsStream),
		modulesByName: map[string]*module{}, entryPoints: map[symbolize.Address]entryPoint{},
	}
	r.ids, r.publics = idTable{readRecordTable(f.whole(streamIDs)), r.types}, r.readPublics()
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

// startModules decodes modules in parallel, and adds them in order so that the index is always the same.
func (r *reader) startModules(b *index.Builder, modules []*module) (wait func() error) {
	// Spare workers go on while one waits for a larger module before it.
	idle := make(chan *worker, 2*min(runtime.GOMAXPROCS(0), 4))
	for range cap(idle) {
		idle <- r.newWorker(b)
	}
	var running sync.WaitGroup
	var failure error
	running.Go(func() {
		turn := make(chan struct{})
		close(turn)
		for _, m := range modules {
			w, mine, next := <-idle, turn, make(chan struct{})
			running.Go(func() {
				err := w.addModule(m)
				<-mine
				if failure = cmp.Or(failure, err); failure == nil {
					b.Add(w.entries)
				}
				w.entries.Reset()
				close(next)
				idle <- w
			})
			turn = next
		}
	})
	return func() error {
		running.Wait()
		return failure
	}
}

func (r *reader) describeVariables(b *index.Builder, statics []variable) (entries *index.Entries, err error) {
	defer cursor.Catch(&err, "the PDB's variables")
	entries = b.NewEntries(index.RankRuntime) // a data label inside a procedure must not hide it
	for _, v := range append(statics, r.readGlobals()...) {
		def := index.Def{Name: v.name, Type: r.types.text(v.typ), Kind: symbolize.KindVariable, Origin: Origin}
		def.Module = cmp.Or(r.types.namespace(cmp.Or(v.owner, v.name)), r.sourceAt(v.address))
		r.nameSymbol(&def, v.address, nil)
		size := symbolize.Address(min(max(r.types.size(v.typ), 1), 1<<32))
		entries.AddRange(symbolize.Range{Start: v.address, End: v.address + size}, index.Site{Def: entries.Define(def)})
	}
	return entries, nil
}
