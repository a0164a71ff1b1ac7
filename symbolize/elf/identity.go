package elf

import (
	"debug/elf"
	"encoding/hex"
	"iter"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// The note types that name a build.
const (
	NoteGNUBuildID = 3
	noteGoBuildID  = 4
)

// A Note is one entry of a note section or segment.
type Note struct {
	Owner string
	Type  uint32
	Data  []byte
}

// Notes yields the notes in some bytes, up to any that is cut off. Align is that of their section or segment.
func Notes(data []byte, bigEndian bool, align uint64) iter.Seq[Note] {
	if align != 8 {
		align = 4
	}
	pad := func(n uint64) uint64 { return (n + align - 1) &^ (align - 1) }
	return func(yield func(Note) bool) {
		const headerSize = 12
		for rest := data; len(rest) >= headerSize; {
			c := cursor.Cursor{Data: rest, BigEndian: bigEndian}
			ownerSize, size, kind := uint64(c.U32()), uint64(c.U32()), c.U32()
			start := pad(headerSize + ownerSize)
			if start+size > uint64(len(rest)) {
				return
			}
			if !yield(Note{strings.TrimRight(string(c.Bytes(int(ownerSize))), "\x00"), kind, rest[start : start+size]}) {
				return
			}
			rest = rest[min(pad(start+size), uint64(len(rest))):]
		}
	}
}

// notes reads through section headers, which stay true in a debug file, and failing those, program headers.
func (f *file) notes(yield func(Note) bool) {
	room := 4 * len(f.input.Data) // bounds the work on headers that all claim the same bytes
	read := func(data []byte, align uint64) bool {
		if room -= len(data); room < 0 {
			cursor.Fail("its notes overlap")
		}
		for note := range Notes(data, f.BigEndian, align) {
			if !yield(note) {
				return false
			}
		}
		return true
	}
	for i, s := range f.header.Sections {
		if s.Type == elf.SHT_NOTE && !read(f.Sections[i].Data, s.Addralign) {
			return
		}
	}
	for _, p := range f.header.Progs {
		if p.Type == elf.PT_NOTE && f.Executable && !read(f.input.Part(p.Off, p.Filesz), p.Align) {
			return
		}
	}
}

func (f *file) identify() {
	const maxAliases = 16
	for note := range f.notes {
		switch {
		case note.Owner == "GNU" && note.Type == NoteGNUBuildID && f.BuildID == "" && isBuildID(note.Data):
			f.BuildID = symbolize.BuildID(hex.EncodeToString(note.Data))
			f.Aliases = append(f.Aliases, Aliases(note.Data)...)
		case note.Owner == "Go" && note.Type == noteGoBuildID && len(f.Aliases) < maxAliases &&
			object.IsGoBuildID(string(note.Data)) && !slices.Contains(f.Aliases, string(note.Data)):
			f.Aliases = append(f.Aliases, string(note.Data))
		}
	}
	if link := f.Section(".gnu_debuglink"); link != nil {
		f.DebugLink = strings.Clone(cursor.CString(link.Data, 0))
	}
	f.findSupplement()
	if f.Executable {
		dynamic := f.dynamic()
		if offset, named := dynamic[elf.DT_SONAME]; named {
			f.SOName = strings.Clone(cursor.CString(f.loaded(dynamic[elf.DT_STRTAB]), offset))
		}
	}
}

func isBuildID(id []byte) bool {
	return len(id) >= 4 && len(id) <= 64 && slices.Max(id) != 0
}

// Aliases gives the other spellings of a GNU build ID: padded to 20 bytes, as profilers do, and
// Breakpad's, which is 16 bytes read as a GUID, with and without an age of 0.
func Aliases(id []byte) (aliases []string) {
	var padded [20]byte
	if copy(padded[:], id) < len(padded) {
		aliases = append(aliases, hex.EncodeToString(padded[:]))
	}
	slices.Reverse(padded[0:4])
	slices.Reverse(padded[4:6])
	slices.Reverse(padded[6:8])
	guid := hex.EncodeToString(padded[:16])
	return append(aliases, guid, guid+"0")
}

// findSupplement reads the link to a dwz file, in GNU's form or DWARF 5's. In the latter the dwz file
// has no build ID, and goes by the checksum that both files hold.
func (f *file) findSupplement() {
	var id []byte
	isSupplement := false
	if link := f.Section(".gnu_debugaltlink"); link != nil {
		id = link.Data[len(cursor.CString(link.Data, 0))+1:]
	} else if sup := f.Section(".debug_sup"); sup != nil {
		const maxSize = 64 << 10 // it holds a path and a checksum
		if sup.Size > maxSize {
			cursor.Fail("section .debug_sup is said to hold %d bytes", sup.Size)
		}
		data, err := sup.Bytes()
		cursor.Check(err)
		c := f.cursor(data)
		c.U16()
		isSupplement = c.U8() == 1
		c.CString()
		id = c.Bytes(int(c.Uleb()))
	}
	switch {
	case !isBuildID(id):
	case isSupplement:
		f.BuildID = symbolize.BuildID(hex.EncodeToString(id))
	default:
		f.Needs = []symbolize.BuildID{symbolize.BuildID(hex.EncodeToString(id))}
	}
}
