// Package pe opens Windows programs, libraries and drivers. Their addresses are offsets from the image's base.
//
// A file is a DOS stub that points at the mark PE, a COFF header, an optional header that ends in a list
// of directories, and section headers. The directories that are read are the debug directory, whose
// CodeView record holds the GUID and age of the PDB, the exports, and the function table. MinGW and Go
// also write DWARF sections and a COFF symbol table, whose strings hold the section names that are long.
package pe

import (
	"bytes"
	"debug/pe"
	"fmt"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

type file struct {
	*object.File
	input       object.Input
	memory      object.Memory
	base        uint64
	directories [16]pe.DataDirectory
	// symbolTable and stringTable are COFF's, and empty in what MSVC links.
	symbolTable, stringTable []byte
}

// Open reads a PE file's headers. See [object.File].
func Open(in object.Input) (files []*object.File, err error) {
	const headerPointer = 0x3c
	if len(in.Data) < headerPointer+4 || !bytes.HasPrefix(in.Data, []byte("MZ")) {
		return nil, nil
	}
	defer cursor.Catch(&err, "the PE file")
	c := cursor.Cursor{Data: in.Data, Pos: headerPointer}
	if c.Pos = int(c.U32()); c.Left() < 4 || string(c.Bytes(4)) != "PE\x00\x00" {
		return nil, nil
	}
	f := &file{File: &object.File{}, input: in}
	f.readHeaders(&c)
	if f.isPureIL() {
		return nil, fmt.Errorf("%w: this is a .NET assembly, which holds IL and not machine code", symbolize.ErrUnsupported)
	}
	f.readCodeView()
	f.AddGoBuildID()
	f.DebugInfo, f.Symbols = f.Section(".debug_info") != nil, f.symbols
	return []*object.File{f.File}, nil
}

func (f *file) readHeaders(c *cursor.Cursor) {
	f.Format = "pe"
	f.Arch, _ = Machine(c.U16())
	sections, timestamp, symbolsAt, symbols, optionalSize := int(c.U16()), c.U32(), uint64(c.U32()), uint64(c.U32()), int(c.U16())
	c.U16()
	size := f.readOptionalHeader(c.Sub(optionalSize))
	if timestamp != 0 { // without one, the key would be shared by all images of this size
		f.Aliases = []string{fmt.Sprintf("%08x%x", timestamp, size)}
	}
	if stringsAt := symbolsAt + symbols*symbolSize; symbolsAt != 0 && stringsAt+4 <= uint64(len(c.Data)) {
		f.symbolTable, f.stringTable = c.Data[symbolsAt:stringsAt], c.Data[stringsAt:]
	}

	table := cursor.Cursor{Data: c.Bytes(sections * sectionHeaderSize)}
	f.Sections, f.Segments = Layout(table.Data)
	for _, s := range f.Sections {
		if offset, err := strconv.ParseUint(strings.TrimPrefix(s.Name, "/"), 10, 32); err == nil && s.Name[0] == '/' && f.stringTable != nil {
			const maxName = 4096
			s.Name = cursor.CString(f.stringTable[:min(uint64(len(f.stringTable)), offset+maxName)], offset)
		}
		_, stored := readSection(table.Sub(sectionHeaderSize))
		s.Store(f.input, uint64(stored.Offset), stored.FileSize)
		f.Executable = f.Executable || s.Code && s.Data != nil
	}
	f.CheckSizes(f.input)
	for i := range f.Segments {
		s := &f.Segments[i]
		s.Data = f.input.Part(uint64(s.Offset), s.FileSize)
	}
	f.memory = object.Memory{Segments: f.Segments, PointerSize: f.PointerSize}
}

func (f *file) readOptionalHeader(c cursor.Cursor) (imageSize uint32) {
	switch magic := c.U16(); magic {
	case 0x10b:
		f.PointerSize = 4
	case 0x20b:
		f.PointerSize = 8
	default:
		cursor.Fail("its optional header begins with %#x", magic)
	}
	c.Pos = 32 - f.PointerSize
	f.base = c.Uint(f.PointerSize)
	f.TableBias = -symbolize.Address(f.base)
	c.Pos = 56
	imageSize = c.U32()
	c.Pos = 76 + 4*f.PointerSize
	for i := range min(int(c.U32()), len(f.directories)) {
		f.directories[i] = pe.DataDirectory{VirtualAddress: c.U32(), Size: c.U32()}
	}
	return imageSize
}

// directory gives as much of a directory as the file has.
func (f *file) directory(n int) cursor.Cursor {
	data := f.memory.At(symbolize.Address(f.directories[n].VirtualAddress))
	return cursor.Cursor{Data: data[:min(len(data), int(f.directories[n].Size))]}
}

func (f *file) isPureIL() bool {
	const onlyIL = 1
	c := f.directory(pe.IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR)
	c.Pos = 16
	return c.Left() >= 4 && c.U32()&onlyIL != 0
}

func (f *file) readCodeView() {
	const entrySize, maxEntries, codeView = 28, 256, 2
	for c := f.directory(pe.IMAGE_DIRECTORY_ENTRY_DEBUG); c.Left() >= entrySize && c.Pos < maxEntries*entrySize; {
		c.Pos += 12
		kind, size, address, offset := c.U32(), uint64(c.U32()), symbolize.Address(c.U32()), uint64(c.U32())
		if kind != codeView {
			continue
		}
		record := f.memory.Cursor(address) // tools that rewrite an image can leave the offset stale
		if record.Left() == 0 {
			record.Data = f.input.Part(offset, size)
		}
		if size < 24 || string(record.Bytes(4)) != "RSDS" {
			continue
		}
		id, aliases := Identify(record.Bytes(16), record.U32())
		path, _, _ := strings.Cut(string(record.Bytes(int(size)-24)), "\x00")
		f.BuildID, f.Aliases, f.DebugLink = id, append(f.Aliases, aliases...), path[strings.LastIndexAny(path, `\/`)+1:]
		return
	}
}
