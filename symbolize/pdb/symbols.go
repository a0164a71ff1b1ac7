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

type procedure struct {
	symbolize.Range
	name string
	typ  uint32
	// records are those inside its scope, and separated those of the code that profile-guided optimisation moved away.
	records, separated []byte
}

// A body is what a procedure's records hold.
type body struct {
	// chunks are its code. The first has its entry.
	chunks []symbolize.Range
	// sites lists each before those that were inlined into it.
	sites   []site
	statics []variable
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
}

// readOutline reads a module's outermost records, and steps over what is inside its procedures.
func (r *reader) readOutline(m *module) {
	var buildInfo uint32
	var byEntry map[symbolize.Address]int
	c, listed := r.modulePart(m, m.symbols), 0
	for c.Pos = 4; c.Left() > 0; {
		start := c.Pos
		switch kind, fields := nextRecord(&c); kind {
		case symLocalProc, symGlobalProc, symLocalProcID, symGlobalProcID, symThunk:
			// The static variables of a procedure that was discarded may live on.
			if end := scopeEnd(&fields); r.readProcedure(m, kind, &fields) {
				m.procedures[len(m.procedures)-1].records = c.Bytes(max(end-c.Pos, 0))
			}
		case symSeparatedCode:
			c.Bytes(max(scopeEnd(&fields)-c.Pos, 0))
			if byEntry == nil {
				byEntry = map[symbolize.Address]int{}
			}
			for ; listed < len(m.procedures); listed++ {
				byEntry[m.procedures[listed].Start] = cmp.Or(byEntry[m.procedures[listed].Start], listed+1)
			}
			if _, entry := r.readSeparated(&fields); byEntry[entry] > 0 {
				p := &m.procedures[byEntry[entry]-1]
				p.separated = append(p.separated, c.Data[start:c.Pos]...)
			}
		case symLocalData, symGlobalData:
			m.variables = r.appendVariable(m.variables, &fields)
		case symCompile2, symCompile3:
			const masm = 3
			m.assembly = fields.U8() == masm
		case symBuildInfo:
			buildInfo = fields.U32()
		}
	}
	m.source = cmp.Or(r.ids.sourceFile(buildInfo), m.name)
}

// scopeEnd reads the first two fields of a record that opens a scope: where its parent is, and its last record.
func scopeEnd(fields *cursor.Cursor) int { return int(fields.U64() >> 32) }

// readSeparated gives a stretch of code, which is empty if it was discarded, and the entry of its procedure.
func (r *reader) readSeparated(c *cursor.Cursor) (code symbolize.Range, entry symbolize.Address) {
	size, _, offset, entryOffset := c.U32(), c.U32(), c.U32(), c.U32()
	if start, placed := r.address(offset, c.U16()); placed {
		code = rangeOf(start, size)
	}
	entry, _ = r.address(entryOffset, c.U16())
	return code, entry
}

func (r *reader) readBody(b *body, p *procedure) {
	b.chunks, b.sites, b.statics = append(b.chunks[:0], p.Range), b.sites[:0], b.statics[:0]
	for _, records := range [...][]byte{p.records, p.separated} {
		open := 0
		for c := (cursor.Cursor{Data: records}); c.Left() > 0; {
			switch kind, fields := nextRecord(&c); kind {
			case symSeparatedCode:
				scopeEnd(&fields)
				code, _ := r.readSeparated(&fields)
				b.chunks, open = append(b.chunks, code), 0
			case symInlineSite, symInlineSite2:
				scopeEnd(&fields)
				inlinee := fields.U32()
				if kind == symInlineSite2 {
					fields.U32() // how often it ran
				}
				b.sites = append(b.sites, site{open, len(b.chunks) - 1, inlinee, fields.Bytes(fields.Left())})
				open = len(b.sites)
			case symInlineSiteEnd:
				if open > 0 {
					open = b.sites[open-1].parent
				}
			case symLocalData, symGlobalData:
				b.statics = r.appendVariable(b.statics, &fields)
			}
		}
	}
}

// readProcedure adds a procedure to its module, unless the linker discarded it.
func (r *reader) readProcedure(m *module, kind uint16, c *cursor.Cursor) (added bool) {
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
		return false
	}
	m.procedures = append(m.procedures, procedure{Range: rangeOf(start, size), name: c.CString(), typ: typ})
	return true
}

func (r *reader) appendVariable(list []variable, c *cursor.Cursor) []variable {
	typ := c.U32()
	address, placed := r.address(c.U32(), c.U16())
	if name := c.CString(); placed && name != "" {
		return append(list, variable{name, typ, address})
	}
	return list
}
