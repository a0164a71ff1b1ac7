package index

import (
	"context"
	"sync"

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
	wanting  sync.Mutex
	location symbolize.Location
}

type hit struct {
	block *rowBlock // nil if nothing is at the address
	decodedRow
	ranged bool
}

// queriesPerTask is how many queries are worth another core.
const queriesPerTask = 4096

// Resolve looks up addresses in at most two rounds of fetches: rows, then the text that they name.
func (ix *Index) Resolve(ctx context.Context, queries []Query) (*Results, error) {
	r := &Results{blocks: ix.newBlockSet(0, ix.Len()), queries: queries, hits: make([]hit, len(queries))}
	if err := r.fetchFor(ctx, (*task).wantRows); err != nil {
		return nil, err
	}
	if err := r.fetchFor(ctx, (*task).find); err != nil {
		return nil, err
	}
	return r, nil
}

// A task is some of the queries, on one core.
type task struct {
	results *Results
	blocks  blockSet // as it was before the step, so that it can be read while other tasks add to it
	queries []Query
	hits    []hit
}

// fetchFor runs a step on all queries, and fetches the blocks that it wants.
func (r *Results) fetchFor(ctx context.Context, step func(*task)) error {
	blocks := r.blocks
	err := inParallel((len(r.queries)+queriesPerTask-1)/queriesPerTask, func(i int) (err error) {
		defer cursor.Catch(&err, "the index")
		first, end := i*queriesPerTask, min((i+1)*queriesPerTask, len(r.queries))
		step(&task{r, blocks, r.queries[first:end], r.hits[first:end]})
		return nil
	})
	if err != nil {
		return err
	}
	return r.blocks.fetch(ctx)
}

func (t *task) want(in *table, key uint64) {
	if n, ok := in.blockFor(key); !ok {
		cursor.Fail("the table %q has no key %d", in.name, key)
	} else if !t.blocks.isWanted(n) {
		t.results.wanting.Lock()
		defer t.results.wanting.Unlock()
		t.results.blocks.want(n)
	}
}

func (t *task) wantRows() {
	for _, q := range t.queries {
		for _, p := range t.blocks.index.probes(q) {
			if p.table.Reaches(p.key) {
				t.want(p.table, p.key)
			}
		}
	}
}

func (t *task) find() {
	for first := 0; first < len(t.queries); first += groupSize {
		queries := t.queries[first:min(first+groupSize, len(t.queries))]
		hits := t.hits[first:][:len(queries)]
		t.blocks.warmRows(queries)
		for i, q := range queries {
			hits[i] = t.blocks.find(q)
		}
		warmScopes(hits)
		for _, h := range hits {
			if h.block != nil {
				t.wantText(h)
			}
		}
	}
}

func (t *task) wantText(h hit) {
	t.wantFile(h.at.file)
	for id := h.scope; id != NoScope; id = h.block.scopes[id].parent {
		s := &h.block.scopes[id]
		t.want(t.blocks.index.defs, uint64(s.def))
		t.wantFile(s.call.file)
	}
}

func (t *task) wantFile(id FileID) {
	if id != 0 && id < noSpan {
		t.want(t.blocks.index.files, uint64(id))
	}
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
	own := KeyExact
	if q.Return {
		own = KeyReturn
	}
	return [...]probe{{ix.keyed[own], uint64(q.Address)}, {ix.keyed[KeyAny], uint64(q.Address)}, {ix.ranges, ix.inside(q)}}
}

// inside is an address of the instruction that a query is about.
func (ix *Index) inside(q Query) uint64 {
	if q.Return {
		return uint64(ix.summary.StepBack(q.Address))
	}
	return uint64(q.Address)
}

func (s *blockSet) find(q Query) hit {
	ix := s.index
	for _, p := range ix.probes(q) {
		if p.table.Reaches(p.key) {
			n, _ := p.table.blockFor(p.key)
			b, ranged := s.rows(n), p.table == ix.ranges
			if i := b.Floor(p.key); b.rows[i].scope != NoScope && (ranged || b.Keys[i] == p.key) {
				return hit{b, b.rows[i], ranged}
			}
		}
	}
	return hit{}
}

func (s *blockSet) file(id FileID) string {
	if id == 0 {
		return ""
	}
	n, i := s.index.files.place(uint64(id))
	return cursor.String(s.records(n).value(i))
}

// Fork gives the same results to another goroutine.
func (r *Results) Fork() *Results {
	return &Results{blocks: r.blocks, queries: r.queries, hits: r.hits}
}

// Len is the number of queries.
func (r *Results) Len() int { return len(r.queries) }
