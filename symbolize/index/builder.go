package index

import (
	"slices"
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// A Builder merges the entries of all of a build's tables into one index.
//
// Its methods may be called from several goroutines, but the index depends on the order of calls to Add.
type Builder struct {
	// Summary is for readers to fill in, one at a time.
	Summary Summary

	compressor *compressor
	background sync.WaitGroup

	keyMutex  sync.RWMutex
	defsByKey map[DefKey]DefID
	taken     [rankCount]map[symbolize.Address]symbolize.Address // the end of the first range with each start

	mutex      sync.Mutex
	defsByHash map[uint64]DefID
	defOrigins []codedScope
	unlisted   []bool
	defs       recordWriter // text is compressed as it comes, so that it is never all in memory
	files      []string
	isSource   []bool // of each file: some span is in it
	fileIDs    map[string]FileID
	ranges     []piece
	keyed      [keyKinds][]piece
	records    []*Records
}

// A batch is the rows and scopes of one call to Add, with the builder's numbers for files and defs.
type batch struct {
	rows       []row
	scopes     []scope
	wholeSpans []Span
}

// A piece is a run, or what is left of one that others overlap. Its first row may begin before it.
type piece struct {
	run
	rank  Rank
	batch *batch
	base  symbolize.Address // what its rows' offsets count from
}

func (p *piece) address(r *row) symbolize.Address { return p.base + symbolize.Address(r.offset) }

// NewBuilder starts an empty index.
func NewBuilder() *Builder {
	b := &Builder{
		compressor: newCompressor(),
		defsByKey:  map[DefKey]DefID{},
		defsByHash: map[uint64]DefID{},
		files:      []string{""},
		isSource:   []bool{false},
		fileIDs:    map[string]FileID{"": 0},
	}
	for rank := range b.taken {
		b.taken[rank] = map[symbolize.Address]symbolize.Address{}
	}
	b.defs = recordWriter{table: b.compressor.table(tableDefs), blockSize: textBlockSize}
	return b
}

// Expect makes room for about this many functions and variables. Call it before anything is added.
func (b *Builder) Expect(count int) {
	count += count / 8
	b.ranges, b.defOrigins = make([]piece, 0, count), make([]codedScope, 0, count)
	b.defsByHash, b.taken[RankDebug] = make(map[uint64]DefID, count), make(map[symbolize.Address]symbolize.Address, count)
}

// Records is the table of this name, in which a reader leaves what its decoder will need at lookup. Name it
// after the package, as in "ghc.frames". Each table is for one goroutine to fill.
func (b *Builder) Records(name string) *Records {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	i := slices.IndexFunc(b.records, func(r *Records) bool { return r.name == name })
	if i < 0 {
		i, b.records = len(b.records), append(b.records, &Records{name: name})
	}
	return b.records[i]
}

// Go fills [Records] on another core, while other readers go on.
func (b *Builder) Go(fill func()) { b.background.Go(fill) }

// Wait waits for all that was given to Go. Finish does that too.
func (b *Builder) Wait() { b.background.Wait() }

func (b *Builder) defByKey(key DefKey) (DefID, bool) {
	b.keyMutex.RLock()
	id, known := b.defsByKey[key]
	b.keyMutex.RUnlock()
	return id, known
}

// Taken reports whether entries of this rank already have exactly this range, so that adding it again would do nothing.
func (e *Entries) Taken(r symbolize.Range) bool {
	e.builder.keyMutex.RLock()
	end := e.builder.taken[e.rank][r.Start]
	e.builder.keyMutex.RUnlock()
	return end == r.End
}

// Add takes over all that the entries hold, and resets them.
func (b *Builder) Add(e *Entries) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	m := merger{builder: b, entries: e, files: make([]FileID, len(e.files)), scopes: make([]ScopeID, len(e.scopes))}
	m.batch = &batch{rows: make([]row, 0, len(e.rows)), scopes: make([]scope, 0, len(e.scopes)), wholeSpans: e.wholeSpans}

	b.keyMutex.Lock()
	e.runs = slices.DeleteFunc(e.runs, func(r run) bool {
		end, taken := b.taken[e.rank][r.Start]
		if !taken {
			b.taken[e.rank][r.Start] = r.End
		}
		return end == r.End
	})
	b.keyMutex.Unlock()

	for key, runs := range e.keyed {
		b.keyed[key] = m.appendPieces(b.keyed[key], runs)
	}
	b.ranges = m.appendPieces(b.ranges, e.runs)

	b.keyMutex.Lock()
	for _, d := range m.newKeys {
		b.defsByKey[d.key] = d.stored - 1
	}
	b.keyMutex.Unlock()
	e.Reset()
}

// A merger copies from entries to the builder just what their runs use, and renumbers it.
type merger struct {
	builder  *Builder
	entries  *Entries
	batch    *batch
	files    []FileID  // the builder's number for each of the entries' files, or 0
	scopes   []ScopeID // the batch's number for each of the entries' scopes, plus one
	newKeys  []*pendingDef
	lastUnit [2]FileID // in the entries, and in the builder
}

func (m *merger) appendPieces(pieces []piece, runs []run) []piece {
	var anyLine uint32
	pieces = bulk.Grow(pieces, len(runs))
	for _, r := range runs {
		first := uint32(len(m.batch.rows))
		m.batch.rows = append(m.batch.rows, m.entries.rows[r.first:r.end]...)
		for rows, i := m.batch.rows[first:], 0; i < len(rows); i++ {
			row := &rows[i]
			if m.scopes[row.scope] == 0 {
				m.addScope(row.scope)
			}
			row.scope, row.at.file = m.scopes[row.scope]-1, m.file(row.at.file)
			anyLine |= row.at.line
		}
		r.first, r.end, r.unit = first, uint32(len(m.batch.rows)), m.unit(r.unit)
		pieces = append(pieces, piece{r, m.entries.rank, m.batch, r.Start})
	}
	if anyLine != 0 {
		m.builder.Summary.Lines = true
	}
	return pieces
}

func (m *merger) addScope(id ScopeID) {
	s := m.entries.scopes[id]
	if s.parent != NoScope {
		if m.scopes[s.parent] == 0 {
			m.addScope(s.parent)
		}
		s.parent = m.scopes[s.parent] - 1
	}
	s.def, s.call.file = m.def(s.def), m.file(s.call.file)
	m.batch.scopes = append(m.batch.scopes, s)
	m.scopes[id] = ScopeID(len(m.batch.scopes))
}

func (m *merger) file(id FileID) FileID {
	if m.files[id] == 0 && id != 0 {
		m.addFile(id)
	}
	return m.files[id]
}

func (m *merger) addFile(id FileID) {
	m.files[id] = m.builder.sourceFile(m.entries.files[id])
}

// unit numbers a compilation unit's file, which is a name and not always a path to a source.
func (m *merger) unit(id FileID) FileID {
	if id != m.lastUnit[0] {
		m.lastUnit = [2]FileID{id, m.builder.file(m.entries.files[id])}
	}
	return m.lastUnit[1]
}

func (b *Builder) file(path string) FileID {
	id, known := b.fileIDs[path]
	if !known {
		id, path = FileID(len(b.files)), strings.Clone(path)
		b.files, b.isSource, b.fileIDs[path] = append(b.files, path), append(b.isSource, false), id
	}
	return id
}

func (b *Builder) sourceFile(path string) FileID {
	id := b.file(path)
	b.isSource[id] = true
	return id
}

func (m *merger) def(id DefID) DefID {
	b, d := m.builder, &m.entries.defs[id]
	if d.stored != 0 {
		return d.stored - 1
	}
	// The key may have been added since the entries asked. Only Add writes the map, so no lock is needed.
	stored, known := b.defsByKey[d.key]
	if !known {
		if stored, known = b.defsByHash[d.hash]; !known {
			stored = DefID(len(b.defOrigins))
			b.defsByHash[d.hash] = stored
			b.defOrigins = bulk.Append(b.defOrigins, codedScope{m.file(d.at.file), d.at.line})
			b.unlisted = append(b.unlisted, d.text[0]&flagUnlisted != 0)
			b.defs.add(uint64(stored), d.text)
		}
		if d.key != 0 {
			m.newKeys = append(m.newKeys, d)
		}
	}
	d.stored = stored + 1
	return stored
}
