package object

import (
	"bytes"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// Memory is an executable as the loader would lay it out at its link-time addresses, less what is only zeros.
type Memory struct {
	Segments    []Segment
	BigEndian   bool
	PointerSize int

	copied []bool
}

// Load gives the file's segments, with pointers relocated. Only segments that relocations change are copied.
func (f *File) Load() (*Memory, error) {
	m := &Memory{slices.Clone(f.Segments), f.BigEndian, f.PointerSize, make([]bool, len(f.Segments))}
	if f.Relocate == nil {
		return m, nil
	}
	return m, f.Relocate(m)
}

func (m *Memory) segment(address symbolize.Address) int {
	for i := range m.Segments {
		if s := &m.Segments[i]; uint64(address-s.Address) < uint64(len(s.Data)) {
			return i
		}
	}
	return -1
}

// At gives the bytes from an address to the end of its segment, or none if the file has none there.
func (m *Memory) At(address symbolize.Address) []byte {
	if i := m.segment(address); i >= 0 {
		return slices.Clip(m.Segments[i].Data[address-m.Segments[i].Address:])
	}
	return nil
}

// IsCode reports whether an address is in an executable segment.
func (m *Memory) IsCode(address symbolize.Address) bool {
	i := m.segment(address)
	return i >= 0 && m.Segments[i].Code
}

// Cursor starts reading at an address.
func (m *Memory) Cursor(address symbolize.Address) cursor.Cursor {
	return cursor.Cursor{Data: m.At(address), BigEndian: m.BigEndian}
}

// Pointer reads the word at an address.
func (m *Memory) Pointer(address symbolize.Address) (value symbolize.Address, ok bool) {
	c := m.Cursor(address)
	if c.Left() < m.PointerSize {
		return 0, false
	}
	return symbolize.Address(c.Uint(m.PointerSize)), true
}

// CString reads the NUL-terminated string at an address, and shares its bytes.
func (m *Memory) CString(address symbolize.Address) (text string, ok bool) {
	before, _, ok := bytes.Cut(m.At(address), []byte{0})
	if !ok {
		return "", false
	}
	return cursor.String(before), true
}

// SetPointer writes the word at an address, if the file has bytes there.
func (m *Memory) SetPointer(address, value symbolize.Address) {
	if old, ok := m.Pointer(address); !ok || old == value {
		return
	}
	if i := m.segment(address); !m.copied[i] {
		m.Segments[i].Data, m.copied[i] = slices.Clone(m.Segments[i].Data), true
	}
	word := m.At(address)[:m.PointerSize]
	for i := range word {
		word[i] = byte(value >> (8 * i))
	}
	if m.BigEndian {
		slices.Reverse(word)
	}
}
