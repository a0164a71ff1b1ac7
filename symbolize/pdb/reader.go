package pdb

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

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
	first *procedure
	names []string
}

func (f *file) addEntries(b *index.Builder, p *object.Program) (err error) {
	defer cursor.Catch(&err, "the PDB")
	r := f.newReader()
	for _, m := range r.modules {
		r.readOutline(m)
		for i := range m.procedures {
			p := &m.procedures[i]
			at := r.entryPoints[p.Start]
			r.entryPoints[p.Start] = entryPoint{cmp.Or(at.first, p), append(at.names, p.name)}
		}
	}
	jobs := slices.Clone(r.modules)
	for globals := range slices.Chunk(r.readGlobals(), 1024) {
		jobs = append(jobs, &module{variables: globals})
	}
	if err := r.addModules(b, jobs); err != nil {
		return err
	}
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

// addModules decodes modules in parallel, and adds them in order so that the index is always the same.
func (r *reader) addModules(b *index.Builder, modules []*module) (failure error) {
	// A spare worker goes on while one waits for a larger module before it.
	idle := make(chan *worker, min(runtime.GOMAXPROCS(0), 8)+1)
	for range cap(idle) {
		idle <- r.newWorker(b)
	}
	turn := make(chan struct{})
	close(turn)
	for len(modules) > 0 {
		// Most modules are too small to be worth a handover.
		n := 0
		for items := 0; n < len(modules) && items < 200; n++ {
			items += len(modules[n].procedures) + len(modules[n].variables)
		}
		w, batch, mine, next := <-idle, modules[:n], turn, make(chan struct{})
		go func() {
			err := w.addModules(batch)
			<-mine
			failure = cmp.Or(failure, err)
			b.Add(w.entries)
			b.Add(w.variables)
			close(next)
			idle <- w
		}()
		modules, turn = modules[n:], next
	}
	<-turn
	return failure
}
