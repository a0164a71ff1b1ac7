package index

import (
	"math"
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

	// Entries read these two while Add writes them.
	defsByKey bulk.Map[DefID]
	taken     [rankCount]bulk.Map[uint32] // the size of the first range with each start

	mutex      sync.Mutex
	merger     merger
	defsByHash bulk.Map[DefID]
	defOrigins []place
	unlisted   []bool
	defs       *SortedRecords // text is compressed as it comes, so that it is never all in memory
	files      []string
	isSource   []bool // of each file: some span is in it
	fileIDs    map[string]FileID
	encoder    rowEncoder
	code       rowCode
	ranges     []claim
	keyed      [keyKinds][]claim
	listings   []listing
}

// A claim is a run that has been added. Its rows are the builder's segments[first:end].
type claim struct {
	symbolize.Range
	first, end uint32
	unit       FileID
	rank       Rank
}

// NewBuilder starts an empty index.
func NewBuilder() *Builder {
	b := &Builder{compressor: newCompressor(), files: []string{""}, isSource: []bool{false}, fileIDs: map[string]FileID{"": 0}}
	b.defs = b.compressor.sortedRecords(tableDefs, textBlockSize)
	return b
}

// Expect makes room for about this many functions and variables. Call it before anything is added.
func (b *Builder) Expect(count int) {
	room := count + count/4
	b.ranges, b.code.segments, b.defOrigins = make([]claim, 0, room), make([]segment, 0, room), make([]place, 0, room)
	b.defsByHash.Reserve(count)
	b.taken[RankDebug].Reserve(count)
}

// Go fills records on another core, while other readers go on.
func (b *Builder) Go(fill func()) { b.background.Go(fill) }

// Wait waits for all that was given to Go. Finish does that too.
func (b *Builder) Wait() { b.background.Wait() }

// Taken reports whether entries of this rank already have exactly this range, so that adding it again would do nothing.
func (e *Entries) Taken(r symbolize.Range) bool {
	size, _ := e.builder.taken[e.rank].Get(uint64(r.Start))
	return size > 0 && uint64(size) == r.Size()
}

// take notes a range, and reports whether it is new.
func (b *Builder) take(rank Rank, r symbolize.Range) bool {
	if r.Size() > math.MaxUint32 {
		return true
	}
	size, added := b.taken[rank].Add(uint64(r.Start), uint32(r.Size()))
	return added || uint64(size) != r.Size()
}

// Add takes over all that the entries hold, and resets them. Their rows are encoded at once, in a fifth of the memory.
func (b *Builder) Add(e *Entries) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.merger.start(b, e)
	for i := range e.defs {
		b.defsByHash.Warm(e.defs[i].hash)
	}
	for i := range e.runs {
		b.taken[e.rank].Warm(uint64(e.runs[i].Start))
	}
	for key, runs := range e.keyed {
		for _, r := range runs {
			b.keyed[key] = bulk.Append(b.keyed[key], b.claim(e, r))
		}
	}
	for _, r := range e.runs {
		if b.take(e.rank, r.Range) {
			b.ranges = bulk.Append(b.ranges, b.claim(e, r))
		}
	}
	e.Reset()
}

func (b *Builder) claim(e *Entries, r run) claim {
	rows, first := e.rows[r.first:r.end], len(b.code.segments)
	if b.merger.renumber(rows) {
		b.Summary.Lines = true
	}
	b.encoder.scopes, b.encoder.wholeSpans, b.encoder.origins = e.scopes, e.wholeSpans, b.defOrigins
	for len(rows) > 0 {
		n := len(rows)
		if n > 2*rowsPerBlock {
			n = rowsPerBlock
		}
		b.code.segments = bulk.Append(b.code.segments, b.code.add(&b.encoder, r.Start+symbolize.Address(rows[0].offset), rows[:n]))
		rows = rows[n:]
	}
	return claim{r.Range, uint32(first), uint32(len(b.code.segments)), b.merger.unit(r.unit), e.rank}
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

// storeDef gives a def record the next number.
func (b *Builder) storeDef(record []byte, at place, unlisted bool) DefID {
	id := DefID(len(b.defOrigins))
	b.defOrigins, b.unlisted = bulk.Append(b.defOrigins, at), bulk.Append(b.unlisted, unlisted)
	b.defs.Add(uint64(id), record)
	return id
}
