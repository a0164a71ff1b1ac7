package pdb

import (
	"encoding/binary"
	"math"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

const msfMagic = "Microsoft C/C++ MSF 7.00\r\n\x1aDS\x00\x00\x00"

// An msf is the container of a PDB: numbered streams, each scattered over blocks of one size.
type msf struct {
	data      []byte
	blockSize int
	streams   []stream
}

type stream struct {
	size   int
	blocks []byte // their numbers, 32 bits each
}

// openMSF reads the directory, which is itself a stream, as is the list of its blocks.
func openMSF(data []byte) *msf {
	c := cursor.Cursor{Data: data, Pos: len(msfMagic)}
	m := &msf{data: data, blockSize: int(c.U32())}
	c.U32()
	blocks, directorySize := int(c.U32()), int(c.U32())
	c.U32()
	if m.blockSize < 512 || m.blockSize > 1<<16 {
		cursor.Fail("its block size is %d", m.blockSize)
	}
	if size := blocks * m.blockSize; size > len(data) {
		cursor.Fail("it is cut off after %d of %d bytes; upload the whole file", len(data), size)
	}
	list := m.streamAt(&c, 4*m.blocksFor(directorySize))
	c = cursor.Cursor{Data: m.read(stream{directorySize, m.read(list, 0, list.size)}, 0, directorySize)}

	m.streams = make([]stream, c.Count(uint64(c.U32()), 4))
	sizes, total := c.Sub(4*len(m.streams)), 0
	for i := range m.streams {
		if size := sizes.U32(); size != math.MaxUint32 { // a deleted stream
			m.streams[i], total = m.streamAt(&c, int(size)), total+int(size)
		}
	}
	if total > len(data) {
		cursor.Fail("its streams hold more bytes than the file")
	}
	return m
}

func (m *msf) blocksFor(size int) int { return (size + m.blockSize - 1) / m.blockSize }

func (m *msf) streamAt(c *cursor.Cursor, size int) stream {
	return stream{size, c.Bytes(4 * m.blocksFor(size))}
}

// stream gives a stream by its number. One that the file lacks is empty.
func (m *msf) stream(n uint16) stream {
	if n == math.MaxUint16 || int(n) >= len(m.streams) {
		return stream{}
	}
	return m.streams[n]
}

// whole reads all of a stream.
func (m *msf) whole(n uint16) cursor.Cursor {
	s := m.stream(n)
	return cursor.Cursor{Data: m.read(s, 0, s.size)}
}

// read gives a part of a stream. It copies only if the blocks do not follow each other.
func (m *msf) read(s stream, offset, size int) []byte {
	if offset+size > min(s.size, len(m.data)) {
		cursor.Fail("a stream of %d bytes is said to hold %d", s.size, offset+size)
	}
	var joined []byte
	for size > 0 {
		n := offset / m.blockSize
		first := m.block(s, n)
		start, length := first*m.blockSize+offset%m.blockSize, m.blockSize-offset%m.blockSize
		for next := 1; length < size && m.block(s, n+next) == first+next; next++ {
			length += m.blockSize
		}
		length = min(length, size)
		part := m.data[start:len(m.data):len(m.data)][:length:length]
		if joined == nil {
			if length == size {
				return part
			}
			joined = make([]byte, 0, size)
		}
		joined, offset, size = append(joined, part...), offset+length, size-length
	}
	return joined
}

func (m *msf) block(s stream, n int) int { return int(binary.LittleEndian.Uint32(s.blocks[4*n:])) }
