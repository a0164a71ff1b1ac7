package index

import (
	"context"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A Query asks about one link-time address.
type Query struct {
	Address symbolize.Address
	// Return means that it is a return address, and that the question is about the call before it.
	Return bool
}

// Results holds all that is needed to answer some queries. It is for one goroutine.
type Results struct {
	blocks   blockSet
	queries  []Query
	hits     []hit
	location symbolize.Location
}

type hit struct {
	block  *rowBlock // nil if nothing is at the address
	row    int32
	ranged bool
}

// Resolve looks up addresses in at most two rounds of fetches: rows, then the text that they name.
func (ix *Index) Resolve(ctx context.Context, queries []Query) (results *Results, err error) {
	defer cursor.Catch(&err, "the index")
	r := &Results{blocks: ix.newBlockSet(0, ix.Len()), queries: queries, hits: make([]hit, len(queries))}
	for _, q := range queries {
		for _, p := range ix.probes(q) {
			if n, ok := p.table.blockFor(p.key); ok {
				r.blocks.want(n)
			}
		}
	}
	if err := r.blocks.fetch(ctx); err != nil {
		return nil, err
	}
	for i, q := range queries {
		r.hits[i] = r.find(q)
	}
	for _, h := range r.hits { // a loop of its own, in which the misses of the processor's cache overlap
		if h.block != nil {
			r.wantText(h)
		}
	}
	if err := r.blocks.fetch(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// Locate resolves one address.
func (ix *Index) Locate(ctx context.Context, q Query) (location *symbolize.Location, err error) {
	defer cursor.Catch(&err, "the index")
	results, err := ix.Resolve(ctx, []Query{q})
	if err != nil {
		return nil, err
	}
	return results.At(0), nil
}

type probe struct {
	table *table
	key   uint64
}

// probes lists where to look for an answer, best first.
func (ix *Index) probes(q Query) [3]probe {
	own, inside := KeyExact, q.Address
	if q.Return {
		own, inside = KeyReturn, ix.summary.StepBack(q.Address)
	}
	return [...]probe{{ix.keyed[own], uint64(q.Address)}, {ix.keyed[KeyAny], uint64(q.Address)}, {ix.ranges, uint64(inside)}}
}

func (r *Results) find(q Query) hit {
	ix := r.blocks.index
	for _, p := range ix.probes(q) {
		if n, ok := p.table.blockFor(p.key); ok {
			b, ranged := r.blocks.rows(n), p.table == ix.ranges
			if i := b.floor(p.key); b.rows[i].scope != NoScope && (ranged || b.addresses[i] == p.key) {
				return hit{b, int32(i), ranged}
			}
		}
	}
	return hit{}
}

func (r *Results) wantText(h hit) {
	row := &h.block.rows[h.row]
	r.blocks.wantFile(row.at.file)
	for id := row.scope; id != NoScope; id = h.block.scopes[id].parent {
		s := &h.block.scopes[id]
		r.blocks.wantDef(s.def)
		r.blocks.wantFile(s.call.file)
	}
}

func (s *blockSet) wantDef(id DefID) {
	n, _ := s.index.defs.blockFor(uint64(id))
	s.want(n)
}

func (s *blockSet) wantFile(id FileID) {
	if id != 0 && id < noSpan {
		n, _ := s.index.files.blockFor(uint64(id))
		s.want(n)
	}
}

func (s *blockSet) def(id DefID) *definition {
	n, _ := s.index.defs.blockFor(uint64(id))
	return s.records(n).def(id)
}

func (s *blockSet) file(id FileID) string {
	if id == 0 {
		return ""
	}
	n, _ := s.index.files.blockFor(uint64(id))
	b := s.records(n)
	return cursor.String(b.value(int(uint64(id) - b.keys[0])))
}

// Fork gives the same results to another goroutine.
func (r *Results) Fork() *Results {
	return &Results{blocks: r.blocks, queries: r.queries, hits: r.hits}
}

// Len is the number of queries.
func (r *Results) Len() int { return len(r.queries) }

// At is the answer to query i. The next call reuses the location and its slice of frames; the strings stay valid.
func (r *Results) At(i int) *symbolize.Location {
	summary, h, l := &r.blocks.index.summary, r.hits[i], &r.location
	*l = symbolize.Location{Address: r.queries[i].Address, Status: symbolize.StatusOK, Frames: l.Frames[:0]}
	if h.block == nil {
		l.Status, l.Hint = summary.explainMiss(r.queries[i])
		return l
	}

	row := &h.block.rows[h.row]
	at := row.at
	var d *definition
	for id := row.scope; id != NoScope; id = h.block.scopes[id].parent {
		s := &h.block.scopes[id]
		d = r.blocks.def(s.def)
		l.Frames = append(l.Frames, d.frame)
		f := &l.Frames[len(l.Frames)-1]
		f.Inlined = s.parent != NoScope
		f.Span = r.span(h.block, at, d)
		at = s.call
	}
	for j := range l.Frames {
		if f := &l.Frames[j]; f.Module == "" {
			f.Module = r.blocks.file(at.file)
		}
	}
	l.Inexact, l.Hint = d.keyed && h.ranged, d.hint
	for _, o := range summary.OriginHints {
		if l.Hint == "" && o.Origin == d.frame.Origin && d.frame.Kind != symbolize.KindVariable && (!o.IfNoLine || l.Frames[0].Span.Line == 0) {
			l.Hint = o.Hint
		}
	}
	return l
}

// span is a place in a definition.
func (r *Results) span(b *rowBlock, at point, d *definition) symbolize.Span {
	span := b.span(at, d.frame.Span.Line)
	switch at.file {
	case noSpan:
	case ownFile:
		span.File = d.frame.Span.File
	default:
		span.File = r.blocks.file(at.file)
	}
	return span
}

func (s *Summary) explainMiss(q Query) (symbolize.Status, string) {
	if q.Return {
		q.Address = s.StepBack(q.Address)
	}
	switch {
	case len(s.Tables) == 0 && len(s.Code) == 0:
		return symbolize.StatusNoTables, s.NoTablesHint
	case !s.Code.Contains(q.Address):
		return symbolize.StatusNotFound, ""
	case s.Described.Contains(q.Address):
		return symbolize.StatusNotFound, s.NotFoundHint
	}
	return symbolize.StatusNoTables, s.NoTablesHint
}
