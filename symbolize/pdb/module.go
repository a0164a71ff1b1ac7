package pdb

import (
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// The kinds of subsection that follow a module's symbols.
const (
	subsectionLines    = 0xf2
	subsectionFiles    = 0xf4
	subsectionInlinees = 0xf6
	subsectionImports  = 0xf7
	subsectionExports  = 0xf8
)

// A module is one object file.
type module struct {
	name           string
	stream         stream
	symbols, lines part
	// source is its source file, or failing that, its name.
	source     string
	assembly   bool
	procedures []procedure
	variables  []variable
	// exports maps the IDs by which other modules know its records to those of the ID stream.
	exports func() map[uint32]uint32
}

func (f *file) readModules() (modules []*module) {
	for c := f.dbiPart(f.modules); c.Left() > 0; align(&c) {
		c.Pos += 34
		m := &module{stream: f.stream(c.U16())}
		m.symbols.size = int(c.U32())
		m.lines.offset = m.symbols.size + int(c.U32()) // past line tables of an older form
		m.lines.size = int(c.U32())
		c.Pos += 16
		m.name = c.CString()
		c.CString()
		if m.stream.size == 0 { // as in a stripped PDB
			m.symbols, m.lines = part{}, part{}
		}
		m.exports = sync.OnceValue(func() map[uint32]uint32 { return f.readExports(m) })
		modules = append(modules, m)
	}
	return modules
}

func (f *file) modulePart(m *module, p part) cursor.Cursor {
	return cursor.Cursor{Data: f.read(m.stream, p.offset, p.size)}
}

// subsections calls visit with each of a module's tables.
func (f *file) subsections(m *module, visit func(kind uint32, c cursor.Cursor)) {
	for c := f.modulePart(m, m.lines); c.Left() > 0; align(&c) {
		visit(c.U32(), c.Sub(int(c.U32())))
	}
}

// An importList is the IDs that a module uses of another's. With link-time code generation, that is how
// MSVC names a function that it inlined across modules.
type importList struct {
	from *module // nil if the PDB lacks it
	ids  []byte
}

func (r *reader) readImports(c cursor.Cursor) (imports []importList) {
	for c.Left() > 0 {
		from := r.modulesByName[strings.ToLower(r.name(c.U32()))]
		imports = append(imports, importList{from, c.Bytes(4 * int(c.U32()))})
	}
	return imports
}

// resolveID turns a reference to an import, which is a set top bit, 11 bits for the list and 20 for the
// place in it, into a number of the ID stream. It gives 0 for one that leads nowhere.
func resolveID(imports []importList, id uint32) uint32 {
	if id>>31 == 0 {
		return id
	}
	list, place := int(id>>20&0x7ff), 4*int(id&0xfffff)
	if list >= len(imports) || imports[list].from == nil || place >= len(imports[list].ids) {
		return 0
	}
	ids := cursor.Cursor{Data: imports[list].ids, Pos: place}
	return imports[list].from.exports()[ids.U32()]
}

func (f *file) readExports(m *module) map[uint32]uint32 {
	exports := map[uint32]uint32{}
	f.subsections(m, func(kind uint32, c cursor.Cursor) {
		for kind == subsectionExports && c.Left() > 0 {
			local, global := c.U32(), c.U32()
			exports[local] = global
		}
	})
	return exports
}
