// Package wasm opens WebAssembly modules. Their addresses are the offsets into the module that engines print.
//
// A module is a magic, a version and sections, each a byte for its kind, a size and its content. Sections of
// kind 0 begin with a name: build_id, name, external_debug_info and DWARF's are read. DWARF counts
// addresses from the start of the code section's content, which is a count and then each function's size and body.
package wasm

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// The kinds of section that are read.
const (
	sectionCustom = 0
	sectionImport = 2
	sectionCode   = 10
)

// maxSections bounds memory, as a section of three bytes takes far more once it is read.
const maxSections = 1 << 16

type file struct {
	*object.File
	imports []byte
	code    *object.Section
}

// Open reads a module's section headers. See [object.File].
func Open(in object.Input) (files []*object.File, err error) {
	if !bytes.HasPrefix(in.Data, []byte("\x00asm")) {
		return nil, nil
	}
	defer cursor.Catch(&err, "the WebAssembly module")
	c := cursor.Cursor{Data: in.Data, Pos: 4}
	if c.U32() != 1 {
		return nil, fmt.Errorf("%w: this is a WebAssembly component; upload the core modules in it, which wasm-tools component unbundle writes out", symbolize.ErrUnsupported)
	}
	f := &file{File: &object.File{PointerSize: 4}}
	f.Format, f.Arch, f.Read = "wasm", "wasm32", f.addNames
	for c.Left() > 0 {
		kind, size := c.U8(), c.Uleb()
		start := symbolize.Address(c.Pos)
		content := cursor.Cursor{Data: in.Part(uint64(start), size)}
		c.Pos += len(content.Data)
		switch kind {
		case sectionCustom:
			if len(f.Sections) == maxSections {
				return nil, fmt.Errorf("%w: a WebAssembly module may have %d custom sections", symbolize.ErrTooLarge, maxSections)
			}
			s := &object.Section{Name: readName(&content), Size: uint64(content.Left())}
			s.Store(in, uint64(start)+uint64(content.Pos), s.Size)
			f.Sections = append(f.Sections, s)
		case sectionImport:
			f.imports = content.Data
		case sectionCode:
			f.code = &object.Section{Name: ".text", Address: start, Size: size, Loaded: true, Code: true, Data: content.Data}
		}
	}
	f.CheckSizes(in)
	switch f.identify(); {
	case f.Section("linking") != nil && f.Section("name") == nil:
		return nil, fmt.Errorf("%w: this is a WebAssembly object file, whose addresses are not fixed yet; upload the module that it was linked into", symbolize.ErrUnsupported)
	case f.code == nil && f.DebugInfo:
		return nil, fmt.Errorf("%w: this WebAssembly file has DWARF but not the code section that places it; upload the module before it is split", symbolize.ErrUnsupported)
	case f.code != nil:
		f.Sections, f.Executable, f.TableBias = append(f.Sections, f.code), true, f.code.Address
		end := uint64(f.code.Range().End)
		f.Segments = []object.Segment{{Segment: symbolize.Segment{Size: end, FileSize: end, Code: true}, Data: in.Data[:end]}}
	}
	return []*object.File{f.File}, nil
}

func readName(c *cursor.Cursor) string { return cursor.String(c.Bytes(int(c.Uleb()))) }

func (f *file) identify() {
	f.DebugInfo = f.Section(".debug_info") != nil
	if s := f.Section("build_id"); s != nil {
		id := s.Data
		if int(id[0]) == len(id)-1 { // the convention has a length first; older tools wrote none
			id = id[1:]
		}
		if len(id) >= 4 && len(id) <= 64 {
			f.BuildID = symbolize.BuildID(hex.EncodeToString(id))
		}
	}
	if s := f.Section("external_debug_info"); s != nil {
		f.DebugLink = strings.Clone(path.Base(readName(&cursor.Cursor{Data: s.Data})))
	}
}
