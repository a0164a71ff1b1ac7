// Package marshal decodes what OCaml's Marshal module writes, as a graph that keeps its sharing and cycles.
//
// A message is a 20-byte header (84 95 A6 BE, the data's length, the number of objects, two sizes) and then
// one value. Numbers are big-endian. Each value begins with a code:
//
//	0x80 and up   a block: tag in the low 4 bits, size in the next 3; its fields follow
//	0x40 and up   an integer in the low 6 bits
//	0x20 and up   a string, its length in the low 5 bits
//	below that    see the code constants
//
// Strings, floats, custom blocks and blocks with fields are numbered as they appear, and a back-reference
// counts back from the next number. All functions panic as package cursor does.
package marshal

import (
	"iter"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// Magic begins a message.
const Magic = "\x84\x95\xa6\xbe"

const (
	codeInt8, codeInt16, codeInt32, codeInt64   = 0x00, 0x01, 0x02, 0x03
	codeShared8, codeShared16, codeShared32     = 0x04, 0x05, 0x06
	codeBlock32, codeBlock64                    = 0x08, 0x13
	codeString8, codeString32                   = 0x09, 0x0a
	codeFloatBig, codeFloatLittle               = 0x0b, 0x0c
	codeFloats8Big, codeFloats8Little           = 0x0d, 0x0e
	codeFloats32Big, codeFloats32Little         = 0x0f, 0x07
	codeCustom, codeCustomFixed                 = 0x12, 0x19
	smallString, smallInt, smallBlock           = 0x20, 0x40, 0x80
	firstOpaqueTag, tagString, tagFloat, tagAny = 251, 252, 253, 255
)

// A ref is an integer shifted left with its low bit set, or an object's number shifted left.
type ref int64

type object struct {
	start, size uint32 // in Message.fields, or for a string in Message.data
	tag         uint8
}

// A Message holds one decoded value. It can be used again, which ends the life of its values.
type Message struct {
	data    []byte
	objects []object // the first stands for every block with no fields
	fields  []ref
}

// A Value is an integer or an object of a [Message]. Values are equal if they are physically equal.
type Value struct {
	message *Message
	ref     ref
}

// Decode reads the message at the cursor, whose bytes its strings share.
func (m *Message) Decode(outer *cursor.Cursor) Value {
	header := cursor.Cursor{Data: outer.Bytes(20), BigEndian: true}
	if magic := header.Bytes(4); string(magic) != Magic {
		cursor.Fail("a marshalled value begins % x, not % x", magic, Magic)
	}
	c := cursor.Cursor{Data: outer.Bytes(int(header.U32())), BigEndian: true}
	m.data = c.Data
	m.objects = append(slices.Grow(m.objects[:0], c.Count(uint64(header.U32()), 1)+1), object{})
	m.fields = append(m.fields[:0], 0)

	// Lists nest through their last field, so a block leaves the stack before that field is read.
	type unread struct{ next, end int }
	for stack := []unread{{0, 1}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		slot, first := top.next, len(m.fields)
		if top.next++; top.next == top.end {
			stack = stack[:len(stack)-1]
		}
		value := m.read(&c)
		if m.fields[slot] = value; len(m.fields) > first {
			stack = append(stack, unread{first, len(m.fields)})
		}
	}
	return Value{m, m.fields[0]}
}

// read decodes one item. For a block it only makes room for the fields.
func (m *Message) read(c *cursor.Cursor) ref {
	code := c.U8()
	switch {
	case code >= smallBlock:
		return m.block(code&0xf, uint64(code>>4&7))
	case code >= smallInt:
		return integer(int64(code & 0x3f))
	case code >= smallString:
		return m.opaque(c, tagString, int(code&0x1f))
	}
	switch code {
	case codeInt8, codeInt16, codeInt32, codeInt64:
		unused := 64 - 8<<code
		return integer(int64(c.Uint(1<<code)<<unused) >> unused)
	case codeShared8, codeShared16, codeShared32:
		back := c.Uint(1 << (code - codeShared8))
		if back == 0 || back >= uint64(len(m.objects)) {
			cursor.Fail("a marshalled value refers to an object that it does not hold")
		}
		return ref(len(m.objects)-int(back)) << 1
	case codeBlock32:
		header := c.U32()
		return m.block(uint8(header), uint64(header>>10))
	case codeBlock64:
		header := c.U64()
		return m.block(uint8(header), header>>10)
	case codeString8:
		return m.opaque(c, tagString, int(c.U8()))
	case codeString32:
		return m.opaque(c, tagString, int(c.U32()))
	case codeFloatBig, codeFloatLittle:
		return m.opaque(c, tagFloat, 8)
	case codeFloats8Big, codeFloats8Little:
		return m.opaque(c, tagFloat, 8*int(c.U8()))
	case codeFloats32Big, codeFloats32Little:
		return m.opaque(c, tagFloat, 8*int(c.U32()))
	case codeCustom, codeCustomFixed:
		return m.opaque(c, tagAny, customSize(c))
	}
	cursor.Fail("a marshalled value has the unknown code %#x", code)
	return 0
}

// customSize knows the boxed integers, the only custom blocks that a compiler writes.
func customSize(c *cursor.Cursor) int {
	switch name := c.CString(); name {
	case "_i":
		return 4
	case "_j":
		return 8
	case "_n":
		return 4 * int(c.U8())
	default:
		cursor.Fail("a marshalled value has the unknown custom block %.20q", name)
		return 0
	}
}

func integer(n int64) ref { return ref(n<<1 | 1) }

func (m *Message) block(tag uint8, size uint64) ref {
	if size == 0 {
		return 0
	}
	if tag >= firstOpaqueTag || uint64(len(m.fields))+size > uint64(len(m.data)) { // a field takes at least a byte
		cursor.Fail("a marshalled block of tag %d cannot have %d fields", tag, size)
	}
	m.objects = append(m.objects, object{uint32(len(m.fields)), uint32(size), tag})
	m.fields = slices.Grow(m.fields, int(size))[:len(m.fields)+int(size)]
	return ref(len(m.objects)-1) << 1
}

func (m *Message) opaque(c *cursor.Cursor, tag uint8, size int) ref {
	m.objects = append(m.objects, object{uint32(c.Pos), uint32(size), tag})
	c.Bytes(size)
	return ref(len(m.objects)-1) << 1
}

// IsInt reports whether the value is an integer, as a constructor with no arguments is.
func (v Value) IsInt() bool { return v.ref&1 != 0 }

// Int is the value of an integer.
func (v Value) Int() int64 {
	if !v.IsInt() {
		cursor.Fail("a marshalled value has a block where an integer belongs")
	}
	return int64(v.ref >> 1)
}

// Tag says which constructor with arguments a block is. It is -1 for an integer.
func (v Value) Tag() int {
	if v.IsInt() {
		return -1
	}
	return int(v.message.objects[v.ref>>1].tag)
}

// Len is the number of fields, which only a block has.
func (v Value) Len() int {
	if v.IsInt() || v.Tag() >= firstOpaqueTag {
		return 0
	}
	return int(v.message.objects[v.ref>>1].size)
}

// Field is one of a block's fields.
func (v Value) Field(i int) Value {
	if i >= v.Len() {
		cursor.Fail("a marshalled value has no field %d", i)
	}
	return Value{v.message, v.message.fields[int(v.message.objects[v.ref>>1].start)+i]}
}

// Text is the value of a string.
func (v Value) Text() string {
	if v.Tag() != tagString {
		cursor.Fail("a marshalled value has no string where one belongs")
	}
	o := v.message.objects[v.ref>>1]
	return cursor.String(v.message.data[o.start:][:o.size])
}

// Items yields the elements of a list.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for cell, n := v, 0; !cell.IsInt() && yield(cell.Field(0)); cell = cell.Field(1) {
			if n++; n > len(v.message.objects) {
				cursor.Fail("a marshalled list has no end")
			}
		}
	}
}
