package object

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// Part gives bytes that a file's headers say are there. Like the rest of this file it is for a
// container's Open, and fails as a cursor does.
func (in Input) Part(offset, size uint64) []byte {
	total := uint64(len(in.Data))
	if size == 0 {
		return nil
	}
	if offset > total || size > total-offset {
		cursor.Fail("it is cut off after %d of at least %d bytes; upload the whole file", total, offset+size)
	}
	return in.Data[offset : offset+size : offset+size]
}

// Store gives a section its bytes. One that is named .zdebug_* gets its usual name, and its true size.
func (s *Section) Store(in Input, offset, size uint64) {
	const headerSize = 12
	s.Data = in.Part(offset, size)
	if suffix, old := strings.CutPrefix(s.Name, ".zdebug_"); old {
		if s.Name = ".debug_" + suffix; bytes.HasPrefix(s.Data, []byte("ZLIB")) {
			s.Compression, s.Size = Zlib, binary.BigEndian.Uint64(s.Data[4:])
			s.Data = s.Data[headerSize:]
		}
	}
	s.releaser = in.Releaser
}

// CheckSizes refuses a file whose sections inflate past the input's limit, or whose code sections, which
// are hashed for its identity, claim the same bytes over and over.
func (f *File) CheckSizes(in Input) {
	var inflated uint64
	codeRoom := 2 * len(in.Data)
	for _, s := range f.Sections {
		if s.Code {
			if codeRoom -= len(s.Data); codeRoom < 0 {
				cursor.Fail("its code sections overlap")
			}
		}
		if s.Compression != Uncompressed {
			inflated += min(s.Size, math.MaxInt64>>16)
		}
	}
	if in.MaxInflated > 0 && inflated > uint64(in.MaxInflated) {
		cursor.Check(fmt.Errorf("%w: its sections inflate to %d bytes, and the limit on inflated size is %d", symbolize.ErrTooLarge, inflated, in.MaxInflated))
	}
}
