package index

import "github.com/wherefrom/wherefrom/symbolize/internal/bulk"

// A merger gives entries the builder's numbers for files and defs, in place, and stores just those that rows use.
type merger struct {
	builder  *Builder
	entries  *Entries
	files    []FileID  // the builder's number for each of the entries' files, or 0
	done     []bool    // of each of the entries' scopes
	lastUnit [2]FileID // in the entries, and in the builder
}

func (m *merger) start(b *Builder, e *Entries) {
	*m = merger{builder: b, entries: e, files: bulk.Zeroed(m.files, len(e.files)), done: bulk.Zeroed(m.done, len(e.scopes))}
}

// renumber reports whether any of the rows has a line.
func (m *merger) renumber(rows []row) bool {
	var anyLine uint32
	for i := range rows {
		r := &rows[i]
		if !m.done[r.scope] {
			m.renumberScope(r.scope)
		}
		r.at.file = m.pointFile(r.at)
		anyLine |= r.at.line
	}
	return anyLine != 0
}

func (m *merger) renumberScope(id ScopeID) {
	s := &m.entries.scopes[id]
	if s.parent != NoScope && !m.done[s.parent] {
		m.renumberScope(s.parent)
	}
	s.def, s.call.file, m.done[id] = m.def(s.def), m.pointFile(s.call), true
}

func (m *merger) pointFile(at point) FileID {
	if at.line == 0 {
		return noSpan
	}
	return m.file(at.file)
}

func (m *merger) file(id FileID) FileID {
	if m.files[id] == 0 {
		m.addFile(id)
	}
	return m.files[id]
}

func (m *merger) addFile(id FileID) {
	if id != 0 {
		m.files[id] = m.builder.sourceFile(m.entries.files[id])
	}
}

// unit numbers a compilation unit's file, which is a name and not always a path to a source.
func (m *merger) unit(id FileID) FileID {
	if id != m.lastUnit[0] {
		m.lastUnit = [2]FileID{id, m.builder.file(m.entries.files[id])}
	}
	return m.lastUnit[1]
}

func (m *merger) def(id DefID) DefID {
	b, d := m.builder, &m.entries.defs[id]
	if d.stored != 0 {
		return d.stored - 1
	}
	var stored DefID
	known := false
	if d.key != 0 { // it may have been added since the entries asked
		stored, known = b.defsByKey.Get(uint64(d.key))
	}
	if !known {
		var isNew bool
		if stored, isNew = b.defsByHash.Add(d.hash, DefID(len(b.defOrigins))); isNew {
			b.storeDef(d.text, place{m.file(d.at.file), d.at.line}, d.text[0]&flagUnlisted != 0)
		}
		if d.key != 0 {
			b.defsByKey.Add(uint64(d.key), stored)
		}
	}
	d.stored = stored + 1
	return stored
}
