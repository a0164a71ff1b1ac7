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

// A blockSet holds the blocks that one question needs, so that the cache cannot drop them midway.
type blockSet struct {
	index   *Index
	first   uint32
	held    []block // by number, less first
	missing []uint32
	hits    uint64
}

// newBlockSet is for some of the count blocks from first on.
func (ix *Index) newBlockSet(first uint32, count int) blockSet {
	return blockSet{index: ix, first: first, held: make([]block, count)}
}

// awaited holds the place of a block that the next fetch will get.
type awaited struct{ block }

// want takes a block from the cache, or notes it for the next fetch.
func (s *blockSet) want(n uint32) {
	if s.held[n-s.first] != nil {
		return
	}
	if b, cached := s.index.cache.blocks.GetIfPresent(cacheKey{s.index.id, n}); cached {
		s.held[n-s.first], s.hits = b, s.hits+1
	} else {
		s.held[n-s.first], s.missing = (*awaited)(nil), append(s.missing, n)
	}
}

// fetch gets all missing blocks, and decodes them on all cores.
func (s *blockSet) fetch(ctx context.Context) error {
	ix, missing := s.index, s.missing
	if s.hits > 0 {
		ix.cache.hits.Add(s.hits)
	}
	if s.hits, s.missing = 0, nil; len(missing) == 0 {
		return nil
	}
	ix.cache.misses.Add(uint64(len(missing)))
	slices.Sort(missing)
	for _, n := range missing {
		s.held[n-s.first] = nil
	}
	for numbers := range slices.Chunk(missing, blocksPerFetch) {
		packed, err := ix.source.Blocks(ctx, numbers)
		if err != nil {
			return err
		}
		decoded := make([]block, len(numbers))
		err = inParallel(len(numbers), func(i int) (err error) {
			decoded[i], err = ix.decode(numbers[i], packed[i])
			return err
		})
		if err != nil {
			return err
		}
		for i, n := range numbers {
			s.held[n-s.first] = decoded[i]
			ix.cache.blocks.Set(cacheKey{ix.id, n}, decoded[i])
		}
	}
	return nil
}

// inParallel calls do for each number below count, on all cores.
func inParallel(count int, do func(i int) error) error {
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

func (s *blockSet) rows(n uint32) *rowBlock       { return s.held[n-s.first].(*rowBlock) }
func (s *blockSet) records(n uint32) *recordBlock { return s.held[n-s.first].(*recordBlock) }
