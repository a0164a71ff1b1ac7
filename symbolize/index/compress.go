package index

import (
	"crypto/sha256"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxBlockSize bounds what a damaged block can make a reader allocate.
const maxBlockSize = 256 << 20

// Workers is how many cores indexing uses. Each has buffers of its own, and more would wait for the steps that go in order.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// Neither constructor fails when given these options.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
			zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true), zstd.WithEncoderConcurrency(Workers()))
		return encoder
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockSize), zstd.WithDecoderConcurrency(0))
		return decoder
	})
)

// A compressor compresses the blocks of all tables, on all cores.
type compressor struct {
	idle chan *scratch // one for each block that may be under way

	mutex  sync.Mutex
	tables []*tableWriter
}

// A scratch is the memory for making one block.
type scratch struct {
	raw, packed []byte
	parts       []part
	writer      blockWriter
}

func newCompressor() *compressor {
	c := &compressor{idle: make(chan *scratch, Workers()+1)}
	for range cap(c.idle) {
		c.idle <- new(scratch)
	}
	return c
}

// A tableWriter holds one table's blocks, in order. It is for one goroutine.
type tableWriter struct {
	compressor *compressor
	name       string
	firstKeys  []uint64
	blocks     []*packedBlock
	// complete adds the blocks that are still to come. It may be nil.
	complete func()
}

type packedBlock struct {
	bytes []byte
	hash  [sha256.Size]byte
	done  sync.WaitGroup
}

func (c *compressor) table(name string) *tableWriter {
	t := &tableWriter{compressor: c, name: name}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if slices.ContainsFunc(c.tables, func(other *tableWriter) bool { return other.name == name }) {
		panic("index: the table " + name + " was started twice")
	}
	c.tables = append(c.tables, t)
	return t
}

// next waits for the memory of a block, which must then be passed to add.
func (t *tableWriter) next() *scratch { return <-t.compressor.idle }

// add compresses s.raw as the table's next block. That is on another core, after fill unless that is nil.
func (t *tableWriter) add(firstKey uint64, s *scratch, fill func()) {
	block := new(packedBlock)
	t.firstKeys, t.blocks = append(t.firstKeys, firstKey), append(t.blocks, block)
	block.done.Go(func() {
		if fill != nil {
			fill()
		}
		s.packed = zstdEncoder().EncodeAll(s.raw, s.packed[:0])
		block.bytes, block.hash = slices.Clone(s.packed), sha256.Sum256(s.packed)
		t.compressor.idle <- s
	})
}

// block waits until a block is compressed.
func (t *tableWriter) block(i int) *packedBlock {
	t.blocks[i].done.Wait()
	return t.blocks[i]
}
