// Package elf opens ELF files of either size and byte order: executables, shared libraries, separate
// debug files, dwz files and split DWARF.
package elf

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

type file struct {
	*object.File
	input  object.Input
	header *elf.File
}

// Open reads an ELF file's headers. See [object.File].
func Open(in object.Input) (files []*object.File, err error) {
	if !bytes.HasPrefix(in.Data, []byte(elf.ELFMAG)) {
		return nil, nil
	}
	defer cursor.Catch(&err, "the ELF file")
	f := parse(in)
	split := f.Section(".debug_info.dwo") != nil
	f.DebugInfo = f.Section(".debug_info") != nil || f.Section(".debug_str") != nil
	f.Companion = split && !f.DebugInfo
	switch {
	case f.header.Type == elf.ET_CORE:
		return nil, fmt.Errorf("%w: this is a core dump, not a program; send it as a report", symbolize.ErrUnsupported)
	case f.header.Type == elf.ET_REL && (len(f.CodeRanges()) > 0 || !f.DebugInfo && !split):
		return nil, fmt.Errorf("%w: this is a relocatable object, whose addresses are not fixed yet; upload the program or library that it was linked into", symbolize.ErrUnsupported)
	}
	f.identify()
	f.Symbols, f.Relocate = f.symbols, f.relocate
	return []*object.File{f.File}, nil
}

func parse(in object.Input) *file {
	checkHeaders(in.Data)
	header, err := elf.NewFile(bytes.NewReader(in.Data))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		cursor.Fail("it is cut off after %d bytes; upload the whole file", len(in.Data))
	} else if err != nil {
		cursor.Fail("%v", err)
	}
	f := &file{&object.File{BigEndian: header.Data == elf.ELFDATA2MSB, PointerSize: 4}, in, header}
	if header.Class == elf.ELFCLASS64 {
		f.PointerSize = 8
	}
	f.Format, f.Arch = "elf", Arch(header.FileHeader)

	for _, s := range header.Sections {
		section := f.section(s)
		f.Sections = append(f.Sections, section)
		f.Executable = f.Executable || section.Code && len(section.Data) > 0
	}
	f.CheckSizes(in)
	f.Executable = f.Executable || len(header.Sections) == 0
	for _, p := range header.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		segment := object.Segment{Segment: symbolize.Segment{
			Address: symbolize.Address(p.Vaddr), Size: p.Memsz, Offset: symbolize.FileOffset(p.Off), FileSize: p.Filesz,
			Code: p.Flags&elf.PF_X != 0, Writable: p.Flags&elf.PF_W != 0,
		}}
		if f.Executable { // a debug file's segments point at bytes that it does not have
			segment.Data = f.input.Part(p.Off, p.Filesz)
		}
		f.Segments = append(f.Segments, segment)
	}
	return f
}

// checkHeaders refuses section names that are compressed or overlap, which debug/elf would inflate or copy to any size.
func checkHeaders(data []byte) {
	const headerSize = 52
	if len(data) < headerSize {
		cursor.Fail("it is cut off after %d bytes; upload the whole file", len(data))
	}
	c := cursor.Cursor{Data: data, BigEndian: elf.Data(data[elf.EI_DATA]) == elf.ELFDATA2MSB}
	word := 4 * int(data[elf.EI_CLASS])
	if word != 4 && word != 8 {
		cursor.Fail("it is neither a 32-bit nor a 64-bit file")
	}
	c.Pos = 24 + 2*word
	table := c.Uint(word)
	c.Pos += 10
	size, count, names := uint64(c.U16()), uint64(c.U16()), uint64(c.U16())
	if table == 0 {
		return
	}
	if table > uint64(len(data)) || table+size*count > uint64(len(data)) {
		cursor.Fail("it is cut off after %d of %d bytes; upload the whole file", len(data), table+size*count)
	}
	if names == uint64(elf.SHN_XINDEX) {
		c.Pos = int(table) + 8 + 4*word
		names = uint64(c.U32())
	}
	if c.Pos = int(table+names*size) + 8; elf.SectionFlag(c.Uint(word))&elf.SHF_COMPRESSED != 0 {
		cursor.Fail("its section names are compressed")
	}
	if names == uint64(elf.SHN_UNDEF) {
		return
	}
	c.Pos += word
	text := object.Input{Data: data}.Part(c.Uint(word), c.Uint(word))
	if count == 0 { // it is too large for the header, and stands as the first section's size
		c.Pos = int(table) + 8 + 3*word
		count = c.Uint(word)
	}
	room := 4 * len(data) // one name may be the end of another
	for i := range count {
		c.Pos = int(table + i*size)
		name, _, _ := bytes.Cut(text[c.U32():], []byte{0})
		if room -= len(name) + 1; room < 0 {
			cursor.Fail("its section names overlap")
		}
	}
}

func (f *file) cursor(data []byte) cursor.Cursor {
	return cursor.Cursor{Data: data, BigEndian: f.BigEndian}
}

func (f *file) section(s *elf.Section) *object.Section {
	section := &object.Section{
		Name: s.Name, Address: symbolize.Address(s.Addr), Size: s.Size,
		Loaded: s.Flags&elf.SHF_ALLOC != 0, Writable: s.Flags&elf.SHF_WRITE != 0,
	}
	section.Code = section.Loaded && s.Flags&elf.SHF_EXECINSTR != 0
	if s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_NULL || s.FileSize == 0 {
		return section
	}
	var headerSize uint64
	if s.Flags&elf.SHF_COMPRESSED != 0 {
		c := f.cursor(f.input.Part(s.Offset, s.FileSize))
		switch method := elf.CompressionType(c.U32()); method {
		case elf.COMPRESS_ZLIB:
			section.Compression = object.Zlib
		case elf.COMPRESS_ZSTD:
			section.Compression = object.Zstd
		default:
			cursor.Fail("section %s is compressed by the unknown method %d", s.Name, method)
		}
		headerSize = 3 * uint64(f.PointerSize)
	}
	section.Store(f.input, s.Offset+headerSize, s.FileSize-headerSize)
	return section
}

// Arch is the name that builds give to an ELF file's architecture.
func Arch(h elf.FileHeader) string {
	name := strings.ToLower(strings.TrimPrefix(h.Machine.String(), "EM_"))
	switch h.Machine {
	case elf.EM_386:
		return "x86"
	case elf.EM_S390:
		return "s390x"
	case elf.EM_RISCV, elf.EM_MIPS, elf.EM_LOONGARCH:
		if h.Class == elf.ELFCLASS64 {
			return name + "64"
		}
	case elf.EM_PPC64:
		if h.Data == elf.ELFDATA2LSB {
			return "ppc64le"
		}
	}
	return name
}
