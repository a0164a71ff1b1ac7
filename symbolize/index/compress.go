package index

import (
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

// maxBlockSize bounds what a damaged block can make a reader allocate.
const maxBlockSize = 256 << 20

// Neither constructor fails when given these options.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
			zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true))
		return encoder
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockSize), zstd.WithDecoderConcurrency(0))
		return decoder
	})
)

// A compressor compresses the blocks of all tables, on all cores.
type compressor struct {
	group   errgroup.Group
	buffers sync.Pool
	tables  []*tableWriter
}

func newCompressor() *compressor {
	c := &compressor{buffers: sync.Pool{New: func() any { return new(make([]byte, 0, 64<<10)) }}}
	c.group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	return c
}

// A tableWriter holds one table's blocks, in order.
type tableWriter struct {
	compressor *compressor
	name       string
	firstKeys  []uint64
	blocks     []*[]byte // each is set by the time that the compressor's group has been waited for
}

func (c *compressor) table(name string) *tableWriter {
	t := &tableWriter{compressor: c, name: name}
	c.tables = append(c.tables, t)
	return t
}

// buffer is empty memory for a block that will be passed to add.
func (t *tableWriter) buffer() []byte { return (*t.compressor.buffers.Get().(*[]byte))[:0] }

// add takes over the bytes of the table's next block.
func (t *tableWriter) add(firstKey uint64, raw []byte) {
	t.addLater(firstKey, func() []byte { return raw })
}

// addLater is add for a block that is worth encoding on another core.
func (t *tableWriter) addLater(firstKey uint64, encode func() []byte) {
	block := new([]byte)
	t.firstKeys, t.blocks = append(t.firstKeys, firstKey), append(t.blocks, block)
	t.compressor.group.Go(func() error {
		raw := encode()
		packed := zstdEncoder().EncodeAll(raw, t.buffer())
		*block = slices.Clone(packed)
		t.compressor.buffers.Put(&raw)
		t.compressor.buffers.Put(&packed)
		return nil
	})
}
