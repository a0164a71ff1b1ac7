package pdb

import (
	"cmp"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// The kinds of symbol record that are read.
const (
	symThunk         = 0x1102
	symLocalData     = 0x110c
	symGlobalData    = 0x110d
	symPublic        = 0x110e
	symLocalProc     = 0x110f
	symGlobalProc    = 0x1110
	symCompile2      = 0x1116
	symSeparatedCode = 0x1132
	symCompile3      = 0x113c
	symLocalProcID   = 0x1146
	symGlobalProcID  = 0x1147
	symBuildInfo     = 0x114c
	symInlineSite    = 0x114d
	symInlineSiteEnd = 0x114e
	symInlineSite2   = 0x115d
)

// A procedure is a function's code. The first chunk has its entry, and the others are what profile-guided
// optimisation moved away from it.
type procedure struct {
	record int // where its record ends in the module's stream
	name   string
	typ    uint32
	chunks []symbolize.Range
	// sites lists each before those that were inlined into it.
	sites []site
}

// A site is one place where a function was inlined.
type site struct {
	parent      int // counted from 1; 0 is the procedure itself
	chunk       int // which its offsets count from, until its annotations name another
	inlinee     uint32
	annotations []byte
}

type variable struct {
	name    string
	typ     uint32
	address symbolize.Address
	// owner is the function that it is a static variable of.
	owner string
}

type moduleSymbols struct {
	procedures []*procedure
	variables  []variable
	buildInfo  uint32
	assembly   bool
}

// readSymbols reads a module's procedures, and either their inline sites or the variables.
func (r *reader) readSymbols(m *module, withSites bool) (s moduleSymbols) {
	var current *procedure // nil in one that the linker discarded
	byEntry := map[symbolize.Address]*procedure{}
	openSite, chunk, scopeEnd := 0, 0, 0
	c := r.modulePart(m, m.symbols)
	for c.Pos = 4; c.Left() > 0; {
		switch kind, fields := nextRecord(&c); kind {
		case symLocalProc, symGlobalProc, symLocalProcID, symGlobalProcID, symThunk:
			fields.U32()
			scopeEnd, openSite, chunk = int(fields.U32()), 0, 0
			if current = r.readProcedure(kind, &fields); current != nil {
				s.procedures, current.record = append(s.procedures, current), c.Pos
				byEntry[current.chunks[0].Start] = cmp.Or(byEntry[current.chunks[0].Start], current)
			}
		case symSeparatedCode:
			fields.Pos += 8
			size, _, offset, entryOffset := fields.U32(), fields.U32(), fields.U32(), fields.U32()
			start, placed := r.address(offset, fields.U16())
			entry, _ := r.address(entryOffset, fields.U16())
			if current == nil || current.chunks[0].Start != entry {
				current = byEntry[entry]
			}
			if current != nil && placed {
				openSite, chunk, current.chunks = 0, len(current.chunks), append(current.chunks, rangeOf(start, size))
			}
		case symInlineSite, symInlineSite2:
			if withSites && current != nil {
				fields.Pos += 8
				inlinee := fields.U32()
				if kind == symInlineSite2 {
					fields.U32() // how often it ran
				}
				current.sites = append(current.sites, site{openSite, chunk, inlinee, fields.Bytes(fields.Left())})
				openSite = len(current.sites)
			}
		case symInlineSiteEnd:
			if openSite > 0 && current != nil {
				openSite = current.sites[openSite-1].parent
			}
		case symLocalData, symGlobalData:
			if withSites {
				continue
			}
			if v, ok := r.readVariable(&fields); ok {
				if current != nil && c.Pos <= scopeEnd {
					v.owner = current.name
				}
				s.variables = append(s.variables, v)
			}
		case symCompile2, symCompile3:
			const masm = 3
			s.assembly = fields.U8() == masm
		case symBuildInfo:
			s.buildInfo = fields.U32()
		}
	}
	return s
}

func (r *reader) readProcedure(kind uint16, c *cursor.Cursor) *procedure {
	var size, typ uint32
	c.U32()
	if kind != symThunk {
		size, _, typ = c.U32(), c.U64(), c.U32()
	}
	start, placed := r.address(c.U32(), c.U16())
	switch kind {
	case symThunk:
		size = uint32(c.U16())
	case symLocalProcID, symGlobalProcID:
		_, typ = r.ids.function(typ)
	}
	if c.U8(); !placed || size == 0 {
		return nil
	}
	return &procedure{name: c.CString(), typ: typ, chunks: []symbolize.Range{rangeOf(start, size)}}
}

func (r *reader) readVariable(c *cursor.Cursor) (v variable, ok bool) {
	v.typ = c.U32()
	v.address, ok = r.address(c.U32(), c.U16())
	v.name = c.CString()
	return v, ok && v.name != ""
}
