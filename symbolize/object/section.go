package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/wherefrom/wherefrom/symbolize"
)

// Compression is how a section's bytes are stored.
type Compression uint8

// The kinds of compression.
const (
	Uncompressed Compression = iota
	Zlib
	Zstd
)

// A Section is a named part of a file.
type Section struct {
	Name    string
	Address symbolize.Address
	Size    uint64 // when inflated

	Loaded, Code, Writable bool

	// Data is the stored bytes, after any compression header. It is nil if the file only names the section.
	Data        []byte
	Compression Compression
	releaser    Releaser
}

// Range is the section's link-time addresses.
func (s *Section) Range() symbolize.Range {
	return symbolize.Range{Start: s.Address, End: s.Address + symbolize.Address(s.Size)}
}

// Bytes gives the section's content, inflated. A nil section has none.
func (s *Section) Bytes() ([]byte, error) {
	if s == nil {
		return nil, nil
	}
	if s.Compression == Uncompressed {
		return s.Data, nil
	}
	r, err := s.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.Extend(nil, s.Size)
}

// A SectionReader reads a section's content in order.
type SectionReader struct {
	section *Section
	stored  *bytes.Reader
	trail   Trail
	content io.ReadCloser
	left    uint64
}

// Open starts reading the section's content.
func (s *Section) Open() (*SectionReader, error) {
	stored := bytes.NewReader(s.Data)
	r := &SectionReader{section: s, stored: stored, trail: Trail{Releaser: s.releaser, Data: s.Data}, content: io.NopCloser(stored), left: s.Size}
	var err error
	switch s.Compression {
	case Uncompressed:
		r.left = uint64(len(s.Data))
	case Zlib:
		r.content, err = zlib.NewReader(stored)
	case Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(stored, zstd.WithDecoderConcurrency(1)); err == nil {
			r.content = decoder.IOReadCloser()
		}
	}
	// A header can claim any size, and readers allocate by it. Neither format packs tighter than this.
	const bestRatio = 1 << 15
	if err == nil && r.left/bestRatio > uint64(len(s.Data)) {
		err = fmt.Errorf("%d bytes cannot inflate to %d", len(s.Data), s.Size)
	}
	if err != nil {
		return nil, r.damaged(err)
	}
	return r, nil
}

// Left is the number of bytes not yet read.
func (r *SectionReader) Left() uint64 { return r.left }

// Fill reads exactly len(p) bytes. With the last of them it checks the stream's checksum.
func (r *SectionReader) Fill(p []byte) error {
	if uint64(len(p)) > r.left {
		return r.damaged(io.ErrUnexpectedEOF)
	}
	for some := range slices.Chunk(p, 2*stretchSize) {
		if _, err := io.ReadFull(r.content, some); err != nil {
			return r.damaged(err)
		}
		r.trail.Reach(len(r.section.Data) - r.stored.Len())
	}
	if r.left -= uint64(len(p)); r.left == 0 {
		if _, err := io.CopyN(io.Discard, r.content, 1); err == nil {
			return r.damaged(errors.New("it is longer than its header says"))
		} else if !errors.Is(err, io.EOF) {
			return r.damaged(err)
		}
	}
	return nil
}

// Extend appends the next n bytes to data, which is empty or what the last call gave. It copies nothing
// from a section that is not compressed.
func (r *SectionReader) Extend(data []byte, n uint64) ([]byte, error) {
	if n > r.left {
		return data, r.damaged(io.ErrUnexpectedEOF)
	}
	if stored := r.section.Data; r.section.Compression == Uncompressed {
		at, err := r.stored.Seek(int64(n), io.SeekCurrent)
		r.left -= n
		return stored[at-int64(n)-int64(len(data)) : at : at], err
	}
	for n > 0 {
		if room := uint64(cap(data) - len(data)); room < n && (room == 0 || n <= r.Plausible()) {
			const spare = 128 << 10
			data = append(make([]byte, 0, uint64(len(data))+min(n+n/8+spare, r.Plausible())), data...)
		}
		step := min(n, uint64(cap(data)-len(data)))
		data, n = data[:len(data)+int(step)], n-step
		if err := r.Fill(data[len(data)-int(step):]); err != nil {
			return data, err
		}
	}
	return data, nil
}

// Plausible is as much of what is left as may be allocated before it has been read, since a damaged header can claim any size.
func (r *SectionReader) Plausible() uint64 {
	const highRatio = 16
	return min(r.left, max(highRatio*uint64(len(r.section.Data)), r.section.Size-r.left))
}

// Close frees the decompressor.
func (r *SectionReader) Close() {
	_ = r.content.Close() // it only repeats an error that Fill has given
}

func (r *SectionReader) damaged(cause error) error {
	return fmt.Errorf("%w: section %s cannot be read (%w); upload the file again", symbolize.ErrDamaged, r.section.Name, cause)
}

// Skip reads all that is left, for the sake of the checksum.
func (r *SectionReader) Skip() (err error) {
	for buffer := make([]byte, min(r.left, 64<<10)); r.left > 0 && err == nil; {
		err = r.Fill(buffer[:min(r.left, uint64(len(buffer)))])
	}
	return err
}
