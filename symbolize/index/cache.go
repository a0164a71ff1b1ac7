package index

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/errgroup"
)

// A block is anything decoded that is worth caching.
type block interface {
	// weight is the most memory that it holds, in bytes.
	weight() int
}

type cacheKey struct {
	index [16]byte
	block uint32
}

// A Cache keeps decoded blocks of any number of indexes, up to a number of bytes.
type Cache struct {
	blocks       *otter.Cache[cacheKey, block]
	hits, misses atomic.Uint64
}

// NewCache makes an empty cache.
func NewCache(maxBytes int64) *Cache {
	const overhead = 256
	return &Cache{blocks: otter.Must(&otter.Options[cacheKey, block]{
		MaximumWeight: uint64(max(maxBytes, 1)),
		Weigher:       func(_ cacheKey, b block) uint32 { return uint32(min(uint64(b.weight())+overhead, math.MaxUint32)) },
	})}
}

// CacheStats are a cache's size, and its counts since it was made.
type CacheStats struct{ Hits, Misses, Bytes uint64 }

// Stats reads the cache's counters.
func (c *Cache) Stats() CacheStats {
	return CacheStats{c.hits.Load(), c.misses.Load(), c.blocks.WeightedSize()}
}

// blocksPerFetch keeps one answer from a source to some megabytes.
const blocksPerFetch = 512

// reweigh tells the cache that a block has grown.
func (c *Cache) reweigh(key cacheKey, grown block) {
	c.blocks.ComputeIfPresent(key, func(cached block) (block, otter.ComputeOp) {
		if cached != grown {
			return cached, otter.CancelOp
		}
		return cached, otter.WriteOp
	})
}

// A blockSet holds the blocks that one question needs, so that the cache cannot drop them midway.
type blockSet struct {
	index   *Index
	first   uint32
	places  []atomic.Uint32 // by number less first: the place in held plus one, or 0
	held    []block
	missing []uint32
	hits    uint64
}

// newBlockSet is for some of the count blocks from first on.
func (ix *Index) newBlockSet(first uint32, count int) blockSet {
	const usual = 64
	return blockSet{index: ix, first: first, places: make([]atomic.Uint32, count), held: make([]block, 0, min(count, usual))}
}

func (s *blockSet) isWanted(n uint32) bool { return s.places[n-s.first].Load() != 0 }

// want takes a block from the cache, or notes it for the next fetch.
func (s *blockSet) want(n uint32) {
	if s.isWanted(n) {
		return
	}
	s.places[n-s.first].Store(uint32(len(s.held) + 1))
	b, cached := s.index.cache.blocks.GetIfPresent(cacheKey{s.index.id, n})
	s.held = append(s.held, b)
	if cached {
		s.hits++
	} else {
		s.missing = append(s.missing, n)
	}
}

// fetch gets all missing blocks, and decodes them on all cores.
func (s *blockSet) fetch(ctx context.Context) error {
	ix := s.index
	if s.hits > 0 {
		ix.cache.hits.Add(s.hits)
		s.hits = 0
	}
	if len(s.missing) == 0 {
		return nil
	}
	ix.cache.misses.Add(uint64(len(s.missing)))
	slices.Sort(s.missing)
	for numbers := range slices.Chunk(s.missing, blocksPerFetch) {
		packed, err := ix.source.Blocks(ctx, numbers)
		if err != nil {
			return err
		}
		err = inParallel(len(numbers), func(i int) error {
			b, err := ix.decode(numbers[i], packed[i])
			if err == nil {
				*s.slot(numbers[i]) = b
				ix.cache.blocks.Set(cacheKey{ix.id, numbers[i]}, b)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	s.missing = nil
	return nil
}

// inParallel calls do for each number below count, on all cores.
func inParallel(count int, do func(i int) error) error {
	if count == 1 {
		return do(0)
	}
	var group errgroup.Group
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), count) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *blockSet) slot(n uint32) *block { return &s.held[s.places[n-s.first].Load()-1] }

func (s *blockSet) rows(n uint32) *rowBlock       { return (*s.slot(n)).(*rowBlock) }
func (s *blockSet) records(n uint32) *recordBlock { return (*s.slot(n)).(*recordBlock) }
func (s *blockSet) defs(n uint32) *defBlock       { return (*s.slot(n)).(*defBlock) }
