// Package macho opens Mach-O programs and libraries, universal files, and the DWARF file in a .dSYM folder.
//
// A file is a header and load commands, of which these are read: segments with their sections, the UUID,
// a library's own name, the symbol table, the list of function starts, and chained fixups. A universal
// file is a big-endian list of such files, each a build of its own.
package macho

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/symtab"
)

// What debug/macho has no names for. That package is not used to read, as it loads all symbols with the headers.
const (
	magicFat64 = 0xcafebabf

	typeCore macho.Type = 4
	typeDSYM macho.Type = 10

	loadOwnName        macho.LoadCmd = 0xd
	loadUUID           macho.LoadCmd = 0x1b
	loadFunctionStarts macho.LoadCmd = 0x26
	loadChainedFixups  macho.LoadCmd = 0x80000034

	cpuArm64With32BitPointers macho.Cpu = 0x200000c
)

type file struct {
	*object.File
	input object.Input
	kind  macho.Type
	// start is where it begins in a universal file.
	start uint64
	// commands holds the fields of the last load command of each kind.
	commands map[macho.LoadCmd]cursor.Cursor
	// segmentAddresses lists all segments in order, loaded or not.
	segmentAddresses []symbolize.Address
}

// Open reads the headers of a Mach-O file, or of each one in a universal file. See [object.File].
func Open(in object.Input) (files []*object.File, err error) {
	if len(in.Data) < 8 {
		return nil, nil
	}
	defer cursor.Catch(&err, "the Mach-O file")
	if isMachO(in.Data) {
		return []*object.File{open(in, 0)}, nil
	}
	const firstJavaVersion = 45 // a class file has the same magic, and its version where the count is
	c := cursor.Cursor{Data: in.Data, BigEndian: true}
	magic, count := c.U32(), c.U32()
	if magic != macho.MagicFat && magic != magicFat64 || count >= firstJavaVersion {
		return nil, nil
	}
	word := 4
	if magic == magicFat64 {
		word = 8
	}
	var opened []*object.File
	for range count {
		c.Pos += 8
		offset, size := c.Uint(word), c.Uint(word)
		c.Pos += word
		part := in
		part.Data = in.Part(offset, size)
		if !isMachO(part.Data) {
			return nil, fmt.Errorf("%w: this is a universal static library, whose addresses are not fixed yet", symbolize.ErrUnsupported)
		}
		f := open(part, offset)
		if f.BuildID == "" && count > 1 {
			return nil, fmt.Errorf("%w: the %s part of this universal file has no UUID; link without -no_uuid, or upload the parts that lipo -thin gives", symbolize.ErrUnsupported, f.Arch)
		}
		opened = append(opened, f)
	}
	return opened, nil
}

func isMachO(data []byte) bool {
	return binary.LittleEndian.Uint32(data)&^1 == macho.Magic32 || binary.BigEndian.Uint32(data)&^1 == macho.Magic32
}

func open(in object.Input, start uint64) *object.File {
	f := &file{File: &object.File{BigEndian: in.Data[0] == 0xfe, PointerSize: 4}, input: in, start: start, commands: map[macho.LoadCmd]cursor.Cursor{}}
	c := f.cursor(in.Data)
	if c.U32() == macho.Magic64 {
		f.PointerSize = 8
	}
	f.Format, f.Arch = "macho", arch(macho.Cpu(c.U32()))
	c.U32()
	switch f.kind = macho.Type(c.U32()); f.kind {
	case macho.TypeObj:
		cursor.Check(fmt.Errorf("%w: this is a Mach-O object file, whose addresses are not fixed yet; upload the program that it was linked into, and its .dSYM", symbolize.ErrUnsupported))
	case typeCore:
		cursor.Check(fmt.Errorf("%w: this is a Mach-O core dump, not a program", symbolize.ErrUnsupported))
	}
	count, size := c.U32(), uint64(c.U32())
	c = f.cursor(in.Part(uint64(24+f.PointerSize), size))
	for range count {
		kind, fields := macho.LoadCmd(c.U32()), c.Sub(int(c.U32())-8)
		if f.commands[kind] = fields; kind == macho.LoadCmdSegment || kind == macho.LoadCmdSegment64 {
			f.readSegment(fields)
		}
	}
	f.CheckSizes(in)
	f.identify()
	f.Symbols, f.Relocate, f.Read = f.symbols, f.relocate, askForDSYM
	return f.File
}

func (f *file) cursor(data []byte) cursor.Cursor {
	return cursor.Cursor{Data: data, BigEndian: f.BigEndian}
}

func arch(cpu macho.Cpu) string {
	switch cpu {
	case macho.CpuAmd64:
		return "x86_64"
	case macho.CpuArm64:
		return "aarch64"
	case macho.Cpu386:
		return "x86"
	case cpuArm64With32BitPointers:
		return "arm64_32"
	}
	return strings.ToLower(strings.TrimPrefix(cpu.String(), "Cpu"))
}

func (f *file) identify() {
	f.DebugInfo = f.Section(".debug_info") != nil
	if c, found := f.commands[loadUUID]; found && slices.Max(c.Data[:16]) != 0 {
		f.BuildID = symbolize.BuildID(hex.EncodeToString(c.Bytes(16)))
		f.Aliases = []string{string(f.BuildID) + "0"} // Breakpad adds an age
	}
	if c, found := f.commands[loadOwnName]; found {
		f.SOName = strings.Clone(path.Base(cursor.CString(c.Data, uint64(c.U32())-8)))
	}
	f.AddGoBuildID()
}

func fixedName(c *cursor.Cursor) string {
	name, _, _ := bytes.Cut(c.Bytes(16), []byte{0})
	return string(name)
}

func (f *file) readSegment(c cursor.Cursor) {
	const write, execute = 2, 4
	word := f.PointerSize
	name, address, size, offset, fileSize := fixedName(&c), symbolize.Address(c.Uint(word)), c.Uint(word), c.Uint(word), c.Uint(word)
	_, protection, sections, _ := c.U32(), c.U32(), c.U32(), c.U32()
	f.segmentAddresses = append(f.segmentAddresses, address)
	data := f.input.Part(offset, fileSize)

	loaded := protection != 0 && name != "__DWARF" && name != "__LINKEDIT"
	if loaded {
		segment := object.Segment{Segment: symbolize.Segment{
			Address: address, Size: size, Offset: symbolize.FileOffset(f.start + offset), FileSize: fileSize,
			Code: protection&execute != 0, Writable: protection&write != 0,
		}}
		if f.kind != typeDSYM {
			segment.Data = data
		}
		f.Segments = append(f.Segments, segment)
	}
	for range sections {
		const instructions = 0x80000400
		s := &object.Section{Name: elfName(fixedName(&c)), Loaded: loaded, Writable: protection&write != 0}
		c.Pos += 16
		s.Address, s.Size = symbolize.Address(c.Uint(word)), c.Uint(word)
		at := uint64(c.U32())
		c.Pos += 12
		s.Code = c.U32()&instructions != 0 && loaded
		c.Pos += 4 + word
		if offset+fileSize > math.MaxUint32 && !loaded { // a section's own offset has only 32 bits
			at = offset + uint64(s.Address-address)
		}
		if at != 0 && fileSize != 0 && (f.kind != typeDSYM || !s.Code) {
			s.Store(f.input, at, s.Size)
		}
		f.Sections, f.Executable = append(f.Sections, s), f.Executable || s.Code && s.Data != nil
	}
}

// elfName gives the name that a section has in ELF, where it is not cut to 16 bytes.
func elfName(name string) string {
	bare, found := strings.CutPrefix(name, "__")
	if !found {
		return name
	}
	if prefix, rest, _ := strings.Cut(bare, "debug_"); len(name) == 16 && rest != "" {
		for _, whole := range [...]string{"str_offsets", "line_str", "rnglists", "loclists"} {
			if strings.HasPrefix(whole, rest) {
				return "." + prefix + "debug_" + whole
			}
		}
	}
	return "." + bare
}

// askForDSYM explains a build that has no lines: Apple's linker leaves DWARF in the object files.
func askForDSYM(b *index.Builder, p *object.Program) error {
	if _, table := p.Section(".go_buildinfo"); table != nil || slices.ContainsFunc(p.Files, func(f *object.File) bool { return f.DebugInfo }) {
		return nil
	}
	symtab.ExplainNoLines(&b.Summary, "build with -g, and upload the .dSYM that Xcode or dsymutil makes")
	return nil
}
