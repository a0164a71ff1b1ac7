package index

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/wherefrom/wherefrom/symbolize"
)

// An index file is this magic, a count of parts, each part's length, and the parts: the directory, then
// the blocks in order. The numbers are little-endian and of 32 bits.
const (
	fileMagic      = "\x89WHRFRM\n"
	fileHeaderSize = len(fileMagic) + 4
)

func writeFile(w io.Writer, directory []byte, blocks [][]byte) error {
	parts := append([][]byte{directory}, blocks...)
	header := binary.LittleEndian.AppendUint32([]byte(fileMagic), uint32(len(parts)))
	for _, part := range parts {
		header = binary.LittleEndian.AppendUint32(header, uint32(len(part)))
	}
	out := bufio.NewWriterSize(w, 64<<10)
	for _, part := range append([][]byte{header}, parts...) {
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	return out.Flush()
}

// IsFile reports whether r begins as an index file does.
func IsFile(r io.ReaderAt) bool {
	var magic [len(fileMagic)]byte
	n, _ := r.ReadAt(magic[:], 0)
	return string(magic[:n]) == fileMagic
}

// A File is a whole index in one file. It is a [Source].
type File struct {
	r         io.ReaderAt
	offsets   []int64 // of each block, and of the end
	directory []byte
}

// OpenFile reads an index file's directory.
func OpenFile(r io.ReaderAt, size int64) (*File, error) {
	if !IsFile(r) {
		return nil, fmt.Errorf("%w: it is not an index", symbolize.ErrUnsupported)
	}
	cutOff := fmt.Errorf("%w: the index file is cut off; write it again", symbolize.ErrDamaged)
	if size < int64(fileHeaderSize) {
		return nil, cutOff
	}
	f := &File{r: r}
	header, err := f.read(0, int64(fileHeaderSize))
	if err != nil {
		return nil, err
	}
	start := int64(fileHeaderSize) + 4*int64(binary.LittleEndian.Uint32(header[len(fileMagic):]))
	if start == int64(fileHeaderSize) || start > size {
		return nil, cutOff
	}
	lengths, err := f.read(int64(fileHeaderSize), start)
	if err != nil {
		return nil, err
	}
	end := start
	for ; len(lengths) > 0; lengths = lengths[4:] {
		end += int64(binary.LittleEndian.Uint32(lengths))
		f.offsets = append(f.offsets, end)
	}
	if end != size {
		return nil, cutOff
	}
	f.directory, err = f.read(start, f.offsets[0])
	return f, err
}

func (f *File) read(start, end int64) ([]byte, error) {
	data := make([]byte, end-start)
	if n, err := f.r.ReadAt(data, start); n < len(data) {
		return nil, fmt.Errorf("read the index file: %w", err)
	}
	return data, nil
}

// Directory is what [Open] needs.
func (f *File) Directory() []byte { return f.directory }

// Len is the number of blocks.
func (f *File) Len() int { return len(f.offsets) - 1 }

// Block reads one block, as it is stored.
func (f *File) Block(n int) ([]byte, error) {
	if n < 0 || n >= f.Len() {
		return nil, fmt.Errorf("%w: the index file has no block %d", symbolize.ErrDamaged, n)
	}
	return f.read(f.offsets[n], f.offsets[n+1])
}

// Blocks implements [Source].
func (f *File) Blocks(_ context.Context, numbers []uint32) (blocks [][]byte, err error) {
	blocks = make([][]byte, len(numbers))
	for i, n := range numbers {
		if blocks[i], err = f.Block(int(n)); err != nil {
			return nil, err
		}
	}
	return blocks, nil
}

// defaultCacheSize is the cache of an index that is opened on its own.
const defaultCacheSize = 512 << 20

// Load opens an index file for lookups, with a cache of its own.
func Load(r io.ReaderAt, size int64) (*Index, error) {
	f, err := OpenFile(r, size)
	if err != nil {
		return nil, err
	}
	return Open(f.directory, f, NewCache(defaultCacheSize))
}
