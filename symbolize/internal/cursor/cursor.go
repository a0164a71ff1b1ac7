// Package cursor reads numbers and strings from bytes, in order.
//
// Reading past the end panics, as indexing a slice does, so that decoders stay short and fast. Each
// decoder's entry point defers [Catch], which turns that panic into an error.
package cursor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"runtime"
	"strings"
	"unsafe"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A Cursor is a position in some bytes. It is little-endian unless told otherwise.
type Cursor struct {
	Data      []byte
	Pos       int
	BigEndian bool
}

type failure struct{ error }

// Fail stops decoding with an error that wraps [symbolize.ErrDamaged], for [Catch] to return.
func Fail(format string, args ...any) {
	panic(failure{fmt.Errorf("%w: %s", symbolize.ErrDamaged, fmt.Sprintf(format, args...))})
}

// Check stops decoding with err, unless that is nil.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Catch, deferred, turns a [Fail], a [Check] or a read out of bounds into *err. What names the thing being read.
func Catch(err *error, what string) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("read %s: %w", what, cause.error)
	case runtime.Error:
		if !strings.Contains(cause.Error(), "out of range") {
			panic(cause)
		}
		*err = fmt.Errorf("%w: %s is cut off or points outside itself", symbolize.ErrDamaged, what)
	default:
		panic(cause)
	}
}

// Left is the number of bytes after the position.
func (c *Cursor) Left() int { return len(c.Data) - c.Pos }

// U8 reads a byte.
func (c *Cursor) U8() uint8 {
	c.Pos++
	return c.Data[c.Pos-1]
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 {
	v := binary.LittleEndian.Uint16(c.Data[c.Pos:])
	c.Pos += 2
	if c.BigEndian {
		return bits.ReverseBytes16(v)
	}
	return v
}

// U32 reads four bytes.
func (c *Cursor) U32() uint32 {
	v := binary.LittleEndian.Uint32(c.Data[c.Pos:])
	c.Pos += 4
	if c.BigEndian {
		return bits.ReverseBytes32(v)
	}
	return v
}

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 {
	v := binary.LittleEndian.Uint64(c.Data[c.Pos:])
	c.Pos += 8
	if c.BigEndian {
		return bits.ReverseBytes64(v)
	}
	return v
}

// Uint reads a number of up to eight bytes.
func (c *Cursor) Uint(size int) uint64 {
	switch size {
	case 4:
		return uint64(c.U32())
	case 8:
		return c.U64()
	}
	var v uint64
	for i, b := range c.Bytes(size) {
		if c.BigEndian {
			v = v<<8 | uint64(b)
		} else {
			v |= uint64(b) << (8 * i)
		}
	}
	return v
}

// Uleb reads an unsigned LEB128 number, which is also the form of [binary.AppendUvarint].
func (c *Cursor) Uleb() (v uint64) {
	for shift := uint(0); ; shift += 7 {
		b := c.Data[c.Pos]
		c.Pos++
		v |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return v
		}
	}
}

// UlebAt is [Cursor.Uleb] for a loop that keeps its position in a register.
func UlebAt(data []byte, pos int) (v uint64, next int) {
	for shift := uint(0); ; shift += 7 {
		b := data[pos]
		pos++
		if v |= uint64(b&0x7f) << shift; b < 0x80 {
			return v, pos
		}
	}
}

// Sleb reads a signed LEB128 number.
func (c *Cursor) Sleb() int64 {
	start := c.Pos
	v := c.Uleb()
	unused := max(64-7*(c.Pos-start), 0)
	return int64(v<<unused) >> unused
}

// Varint reads the zig-zag form of [binary.AppendVarint].
func (c *Cursor) Varint() int64 {
	v := c.Uleb()
	return int64(v>>1) ^ -int64(v&1)
}

// Count checks a number of items, each of at least size bytes, against what is left, so that it is safe to allocate.
func (c *Cursor) Count(n uint64, size int) int {
	if n > uint64(max(c.Left(), 0)/size) {
		Fail("%d items cannot fit in %d bytes", n, c.Left())
	}
	return int(n)
}

// Bytes reads n bytes without copying them.
func (c *Cursor) Bytes(n int) []byte {
	b := c.Data[c.Pos:len(c.Data):len(c.Data)][:n:n]
	c.Pos += n
	return b
}

// Sub reads n bytes as a cursor of their own.
func (c *Cursor) Sub(n int) Cursor { return Cursor{Data: c.Bytes(n), BigEndian: c.BigEndian} }

// CString reads a NUL-terminated string, which shares the cursor's bytes.
func (c *Cursor) CString() string {
	s := String(c.Bytes(bytes.IndexByte(c.Data[c.Pos:], 0)))
	c.Pos++
	return s
}

// CString is the NUL-terminated string at an offset of data, whose bytes it shares.
func CString(data []byte, offset uint64) string {
	data = data[offset:]
	return String(data[:bytes.IndexByte(data, 0)])
}

// String views bytes as a string without copying. They must not change while it is in use.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
