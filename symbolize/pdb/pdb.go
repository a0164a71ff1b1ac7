// Package pdb reads the program databases that Microsoft's linker and lld-link write. Its addresses are
// offsets from the image's base.
//
// A PDB is a set of streams (msf.go). These have fixed numbers, and name the others:
//
//	1  information   the GUID, the named streams (file names are in /names) and feature marks
//	2  types         CodeView type records, numbered from 0x1000 (types.go)
//	3  DBI           the age, the machine, the modules, which module gave which bytes, and the numbers
//	                 of the streams of global symbols, public symbols and section headers (globals.go)
//	4  IDs           records like the types, which name inlined functions and source files
//
// Each module, which is one object file, has a stream of symbol records (symbols.go) followed by line
// tables (lines.go). A record is a 16-bit length, a 16-bit kind and its fields, all little-endian.
package pdb

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/pe"
)

// Origin marks frames that come from a PDB.
const Origin symbolize.Origin = "pdb"

const (
	streamInfo = 1 + iota
	streamTypes
	streamDBI
	streamIDs
)

// lookalikes are files that go by the name of a PDB, and are not read.
var lookalikes = []struct{ magic, what string }{
	{"BSJB", "a portable .NET PDB, which describes IL and not machine code"},
	{"Microsoft C/C++ program database 2.00", "a PDB of the format before Visual C++ 7"},
	{"Microsoft MSFZ Container", "a compressed PDB (MSFZ); upload the PDB that it was made from"},
	{"MSCF\x00\x00\x00\x00", "a cabinet, such as a .pd_ or .dl_; unpack it with expand or cabextract and upload what it holds"},
}

type file struct {
	*object.File
	*msf
	namesStream, globalsStream, publicsStream, recordsStream uint16
	// modules and contributions are parts of the DBI stream.
	modules, contributions part
}

type part struct{ offset, size int }

// Open reads a PDB's headers. See [object.File].
func Open(in object.Input) (files []*object.File, err error) {
	for _, other := range lookalikes {
		if bytes.HasPrefix(in.Data, []byte(other.magic)) {
			return nil, unsupported(other.what)
		}
	}
	if !bytes.HasPrefix(in.Data, []byte(msfMagic)) {
		return nil, nil
	}
	defer cursor.Catch(&err, "the PDB")
	f := &file{File: &object.File{}, msf: openMSF(in.Data)}
	f.Format, f.DebugInfo, f.Read = "pdb", true, f.addEntries
	guid := f.readInfo()
	f.BuildID, f.Aliases = pe.Identify(guid, f.readDBI())
	return []*object.File{f.File}, nil
}

func unsupported(what string) error {
	return fmt.Errorf("%w: this is %s", symbolize.ErrUnsupported, what)
}

func (f *file) readInfo() (guid []byte) {
	c := f.whole(streamInfo)
	c.Pos = 12
	guid = c.Bytes(16)

	// The named streams are a hash table: keys, a count, a capacity, bit sets of used and deleted slots, and pairs.
	keys := c.Bytes(int(c.U32()))
	c.Pos += 8
	used := 0
	for _, b := range c.Bytes(4 * int(c.U32())) {
		used += bits.OnesCount8(b)
	}
	c.Bytes(4 * int(c.U32()))
	f.namesStream = math.MaxUint16
	for range used {
		if name, number := keys[c.U32():], c.U32(); bytes.HasPrefix(name, []byte("/names\x00")) {
			f.namesStream = uint16(number)
		}
	}
	for c.Left() >= 4 {
		if string(c.Bytes(4)) == "MINI" {
			cursor.Check(unsupported("a partial PDB from /DEBUG:FASTLINK, which leaves its content in the object files; link with /DEBUG:FULL"))
		}
	}
	return guid
}

// readDBI gives the age that the image knows. The one in the information stream grows whenever a tool edits the PDB.
func (f *file) readDBI() (age uint32) {
	const headerSize = 64
	dbi := f.stream(streamDBI)
	if dbi.size == 0 {
		cursor.Check(unsupported("a compiler's PDB, such as vc140.pdb, which holds only types; upload the one that the linker wrote"))
	}
	c := cursor.Cursor{Data: f.read(dbi, 0, headerSize), Pos: 8}
	age = c.U32()
	f.globalsStream, f.publicsStream, f.recordsStream = uint16(c.U32()), uint16(c.U32()), uint16(c.U32())
	f.modules = part{headerSize, int(c.U32())}
	f.contributions = part{headerSize + f.modules.size, int(c.U32())}
	extras := part{offset: f.contributions.offset + f.contributions.size + int(c.U32()) + int(c.U32()) + int(c.U32())}
	c.U32()
	extras.size = int(c.U32())
	extras.offset += int(c.U32())
	c.U16()
	f.Arch, f.PointerSize = pe.Machine(c.U16())

	const addressMapSlot, sectionHeadersSlot = 4, 5
	if c = f.dbiPart(extras); c.Left() >= 2*(sectionHeadersSlot+1) {
		c.Pos = 2 * addressMapSlot
		if f.stream(c.U16()).size > 0 {
			cursor.Check(unsupported("the PDB of an image that was rearranged after linking (it has an OMAP table); upload a Breakpad file made from it"))
		}
		f.Sections, f.Segments = pe.Layout(f.whole(c.U16()).Data)
	}
	if len(f.Sections) == 0 {
		cursor.Check(unsupported("a PDB that describes no machine code, such as that of a .NET assembly"))
	}
	return age
}

func (f *file) dbiPart(p part) cursor.Cursor {
	return cursor.Cursor{Data: f.read(f.stream(streamDBI), p.offset, p.size)}
}

// address turns an offset in a section, counted from 1, into one from the image's base. What the linker
// discarded is in section 0, and absolute symbols are in a section past the last.
func (f *file) address(offset uint32, section uint16) (address symbolize.Address, ok bool) {
	if section == 0 || int(section) > len(f.Sections) || uint64(offset) >= f.Sections[section-1].Size {
		return 0, false
	}
	return f.Sections[section-1].Address + symbolize.Address(offset), true
}

// nextRecord reads a symbol or type record.
func nextRecord(c *cursor.Cursor) (kind uint16, fields cursor.Cursor) {
	rest := c.Data[c.Pos:len(c.Data):len(c.Data)]
	head := binary.LittleEndian.Uint32(rest)
	end := 2 + int(head&0xffff)
	c.Pos += end
	return uint16(head >> 16), cursor.Cursor{Data: rest[4:end]}
}

func align(c *cursor.Cursor) { c.Pos = (c.Pos + 3) &^ 3 }

func rangeOf(start symbolize.Address, size uint32) symbolize.Range {
	return symbolize.Range{Start: start, End: start + symbolize.Address(size)}
}
