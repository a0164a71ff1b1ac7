package index

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// A Rank decides which entry answers where several cover an address. The lowest wins; within a rank the
// innermost range wins, and then the one that was added first.
type Rank uint8

// The ranks, best first.
const (
	RankLanguage Rank = iota // a language's own table, where it knows more than debug information does
	RankDebug                // DWARF and its like
	RankRuntime              // a runtime's table, where debug information would say the same or more
	RankSymbols
	rankCount
)

// A Key says which questions an entry at an exact address answers. Such entries win over all ranges.
type Key uint8

// The kinds of key. A return address is matched as it is, without stepping back.
const (
	KeyExact  Key = iota // only an address that is not a return address
	KeyReturn            // only a return address
	KeyAny
	keyKinds
)

// These number the files, definitions and scopes of one [Entries].
type (
	// A FileID of 0 is no file.
	FileID uint32
	// A DefID names a [Def].
	DefID uint32
	// A ScopeID names a function's body, or one place where a function was inlined.
	ScopeID int32
)

// NoScope is the parent of a function that was not inlined.
const NoScope ScopeID = -1

// A Span is a [symbolize.Span] with a numbered file. One on line 0 is no span.
type Span struct {
	File                             FileID
	Line, Column, EndLine, EndColumn uint32
}

// A Site is one frame of an entry: a definition, and a place in it.
type Site struct {
	Def  DefID
	Span Span
}

// A point is a Span in three words, as a large program has millions and few of them have an end.
type point struct {
	file FileID
	line uint32
	// column, if it has the bit hasEnd, is instead a position in a list of whole spans.
	column uint32
}

const hasEnd = 1 << 31

// A wholeSpan is what a point has no room for.
type wholeSpan struct {
	column, endColumn uint32
	lines             uint32 // how many it touches, or 0 if its end line is unknown
}

func (e *Entries) point(s Span) point {
	if s.EndLine|s.EndColumn == 0 && s.Column < hasEnd {
		return point{s.File, s.Line, s.Column}
	}
	whole := wholeSpan{column: s.Column, endColumn: s.EndColumn}
	if s.EndLine >= s.Line {
		whole.lines = s.EndLine - s.Line + 1
	}
	e.wholeSpans = bulk.Append(e.wholeSpans, whole)
	return point{s.File, s.Line, hasEnd | uint32(len(e.wholeSpans)-1)}
}

type scope struct {
	parent ScopeID
	def    DefID
	call   point // where in the parent this was inlined
}

// A row holds from its offset in its run up to the next row's.
type row struct {
	offset uint32
	scope  ScopeID
	at     point
}

// A run is rows[first:end], which cover a range without gaps.
type run struct {
	symbolize.Range
	first, end uint32
	unit       FileID // stands in as the module of frames that have none
}

// Entries collects what a reader finds. It copies every string that it is given. Separate Entries can be
// filled at the same time, and one can be filled again once it has been added to its [Builder].
type Entries struct {
	builder *Builder
	rank    Rank

	files   []string
	fileIDs map[string]FileID
	defs    []pendingDef
	defText bulk.Arena
	scopes  []scope
	rows    []row
	runs    []run
	keyed   [keyKinds][]run

	wholeSpans []wholeSpan

	paint []ScopeID
}

// NewEntries starts entries whose ranges have this rank.
func (b *Builder) NewEntries(rank Rank) *Entries {
	return &Entries{builder: b, rank: rank, files: []string{""}, fileIDs: map[string]FileID{"": 0}}
}

// Reset drops all that was collected, and with it all IDs.
func (e *Entries) Reset() {
	clear(e.fileIDs)
	e.fileIDs[""] = 0
	clear(e.defs)
	e.defText.Reset()
	e.files, e.defs = e.files[:1], e.defs[:0]
	e.scopes, e.rows, e.runs = e.scopes[:0], e.rows[:0], e.runs[:0]
	e.keyed, e.wholeSpans = [keyKinds][]run{}, e.wholeSpans[:0]
}

// File numbers a path.
func (e *Entries) File(path string) FileID {
	id, known := e.fileIDs[path]
	if !known {
		id, path = FileID(len(e.files)), strings.Clone(path)
		e.files, e.fileIDs[path] = append(e.files, path), id
	}
	return id
}

// Span numbers a span's file.
func (e *Entries) Span(s symbolize.Span) Span {
	return Span{e.File(s.File), s.Line, s.Column, s.EndLine, s.EndColumn}
}

// Scope starts a function's body, or with a parent, its copy that was inlined at the span call.
func (e *Entries) Scope(parent ScopeID, def DefID, call Span) ScopeID {
	e.scopes = bulk.Append(e.scopes, scope{parent, def, e.point(call)})
	return ScopeID(len(e.scopes) - 1)
}

// AddRange says that a range of addresses has these frames, the most inlined first.
func (e *Entries) AddRange(r symbolize.Range, chain ...Site) {
	if r.Start < r.End {
		e.runs = bulk.Append(e.runs, e.chainRun(r, chain))
	}
}

// AddKey says that one exact address has these frames, the most inlined first. The first entry for a key wins.
func (e *Entries) AddKey(key Key, address symbolize.Address, chain ...Site) {
	e.keyed[key] = bulk.Append(e.keyed[key], e.chainRun(symbolize.Range{Start: address, End: address + 1}, chain))
}

func (e *Entries) chainRun(r symbolize.Range, chain []Site) run {
	inner, span := NoScope, Span{}
	for i := len(chain) - 1; i >= 0; i-- {
		inner, span = e.Scope(inner, chain[i].Def, span), chain[i].Span
	}
	e.rows = bulk.Append(e.rows, row{0, inner, e.point(span)})
	return run{Range: r, first: uint32(len(e.rows) - 1), end: uint32(len(e.rows))}
}
