package perfdata

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/klauspost/compress/zstd"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// The types of record. Those from 64 on are perf's own, not the kernel's.
const (
	recordMap         = 1
	recordLost        = 2
	recordName        = 3
	recordFork        = 7
	recordSample      = 9
	recordMap2        = 10
	recordEvent       = 64
	recordTracingData = 66
	recordBuildID     = 67
	recordRoundEnd    = 68
	recordAuxTrace    = 71
	recordFeature     = 80
	recordCompressed  = 81
	recordCompressed2 = 83
)

const recordHeaderSize = 8

type record struct {
	kind  uint32
	flags uint16
	body  []byte
	time  uint64
}

func readRecord(c *cursor.Cursor) record {
	return record{kind: c.U32(), flags: c.U16(), body: c.Bytes(int(c.U16()) - recordHeaderSize)}
}

// storedRecords yields the records as they lie in the file.
func (r *Recording) storedRecords(yield func(record) bool) {
	for c := (cursor.Cursor{Data: r.records}); c.Left() > 0; {
		if c.Left() < recordHeaderSize || recordSize(c.Data[c.Pos:]) < recordHeaderSize || recordSize(c.Data[c.Pos:]) > c.Left() {
			r.CutOff = true
			return
		}
		rec := readRecord(&c)
		// These two are followed by bytes that their size does not count.
		switch rec.kind {
		case recordTracingData:
			c.Pos += min(int(binary.LittleEndian.Uint32(rec.body)), c.Left())
		case recordAuxTrace:
			c.Pos += int(min(binary.LittleEndian.Uint64(rec.body), uint64(c.Left())))
		}
		if !yield(rec) {
			return
		}
	}
}

func recordSize(header []byte) int { return int(binary.LittleEndian.Uint16(header[6:])) }

// maxInflated bounds the records of a compressed recording, as the limit on a profile's size does those of a plain one.
const maxInflated = 16 << 30

// allRecords yields the records, and in place of the compressed ones those that they hold. These make up one
// zstd stream, which is flushed but never ended, and a record may span two of them.
func (r *Recording) allRecords(yield func(record) bool) {
	next, stop := iter.Pull(r.storedRecords)
	defer stop()
	packed := &packedStream{next: next, yield: yield}
	if !packed.fill() {
		return
	}
	decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	cursor.Check(err)
	defer decoder.Close()
	// Plain records pass when the decoder asks for more, which it does only once all before them has been read.
	stream := bufio.NewReader(decoder)
	for total := 0; ; {
		var data []byte
		header, err := stream.Peek(recordHeaderSize)
		if err == nil {
			data = make([]byte, recordSize(header))
			_, err = io.ReadFull(stream, data)
		}
		switch total += len(data); {
		case packed.stopped, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return
		case err != nil:
			cursor.Fail("its compressed records cannot be read: %v", err)
		case total > maxInflated:
			cursor.Check(fmt.Errorf("%w: its records inflate to more than %d GiB; record for a shorter time", symbolize.ErrTooLarge, maxInflated>>30))
		case !yield(readRecord(&cursor.Cursor{Data: data})):
			return
		}
	}
}

// A packedStream reads the content of compressed records, and yields the plain ones between them.
type packedStream struct {
	next    func() (record, bool)
	yield   func(record) bool
	rest    []byte
	stopped bool
}

// fill reports whether there is more content.
func (s *packedStream) fill() bool {
	for len(s.rest) == 0 && !s.stopped {
		switch rec, ok := s.next(); {
		case !ok:
			return false
		case rec.kind == recordCompressed:
			s.rest = rec.body
		case rec.kind == recordCompressed2:
			c := cursor.Cursor{Data: rec.body}
			s.rest = c.Bytes(int(c.U64()))
		default:
			s.stopped = !s.yield(rec)
		}
	}
	return !s.stopped
}

func (s *packedStream) Read(p []byte) (int, error) {
	if !s.fill() {
		return 0, io.EOF
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}
