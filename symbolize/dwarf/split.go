package dwarf

import (
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// splitUnits is the units of a build's .dwp and .dwo files, by the ID that their skeletons hold.
type splitUnits map[uint64]*unit

func loadSplitUnits(files []*object.File) (splitUnits, error) {
	splits := splitUnits{}
	for i, f := range files {
		if f.Section(".debug_info.dwo") == nil {
			continue
		}
		s := newSource(f, uint64(2+i)) // after the main file and its supplement
		if err := s.load(".dwo"); err != nil {
			return nil, err
		}
		if err := splits.add(s); err != nil {
			return nil, object.Blame(f, err)
		}
	}
	return splits, nil
}

// join makes a skeleton's split unit, or gives nil. It is a new one, so that its memory goes with the job.
func (splits splitUnits) join(skeleton *unit) *unit {
	found := splits[skeleton.signature]
	if found == nil {
		return nil
	}
	u := newUnit(found.source, found.data, found.offset, false)
	u.sections, u.isSplit, u.skeleton = found.sections, true, skeleton
	return u
}

func (splits splitUnits) add(s *source) (err error) {
	defer cursor.Catch(&err, "the split DWARF")
	read := func(section *object.Section) []byte {
		data, err := section.Bytes()
		cursor.Check(err)
		return data
	}
	if s.file.Section(".debug_cu_index") == nil {
		// A .dwo file may have a section for each type unit.
		for _, section := range s.file.Sections {
			if oldTypes := section.Name == ".debug_types.dwo"; oldTypes || section.Name == ".debug_info.dwo" {
				splits.addUnits(s, &s.sections, read(section), oldTypes, 0)
			}
		}
		return nil
	}
	info, types := read(s.file.Section(".debug_info.dwo")), read(s.file.Section(".debug_types.dwo"))
	for _, name := range [...]string{".debug_cu_index", ".debug_tu_index"} {
		if table := read(s.file.Section(name)); len(table) > 0 {
			splits.addPackage(s, s.cursor(table, 0), info, types)
		}
	}
	return nil
}

// addUnits files the units in some bytes. The ID of a compilation unit is 0 if no index gave it.
func (splits splitUnits) addUnits(s *source, part *sections, data []byte, oldTypes bool, id uint64) {
	units, err := s.cutUnits(data, 0, oldTypes)
	cursor.Check(err)
	for _, u := range units {
		u.sections, u.isSplit = part, true
		if u.typeOffset != 0 {
			u.oldTypes = true // no offset leads to it
			s.keep([]*unit{u})
			continue
		}
		if id != 0 {
			u.signature = id
		} else if u.version < 5 {
			u.open(new(abbrevParser))
		}
		if splits[u.signature] == nil {
			splits[u.signature] = u
		}
	}
}

// The columns of a package's index. Column 8 is another section before DWARF 5.
const (
	columnInfo       = 1
	columnTypes      = 2
	columnAbbrev     = 3
	columnStrOffsets = 6
	columnRngLists   = 8
)

// addPackage reads a .dwp index: a hash table from IDs to rows, then each row's offset and size in each section.
func (splits splitUnits) addPackage(s *source, c cursor.Cursor, info, types []byte) {
	isOld := c.U32() == 2
	columns, rows := c.Count(uint64(c.U32()), 4), c.Count(uint64(c.U32()), 4)
	slots := c.Count(uint64(c.U32()), 12)
	ids, rowNumbers := c.Sub(8*slots), c.Sub(4*slots)
	header, offsets, sizes := c.Sub(4*columns), c.Sub(4*columns*rows), c.Sub(4*columns*rows)
	for range slots {
		id, row := ids.U64(), int(rowNumbers.U32())
		if row == 0 {
			continue
		}
		part, data, oldTypes := s.sections, []byte(nil), false
		header.Pos, offsets.Pos, sizes.Pos = 0, 4*columns*(row-1), 4*columns*(row-1)
		for range columns {
			offset, size := offsets.U32(), sizes.U32()
			switch column := header.U32(); {
			case size == 0:
			case column == columnInfo:
				data = info[offset:][:size]
			case column == columnTypes:
				data, oldTypes = types[offset:][:size], true
			case column == columnAbbrev:
				part.abbrev = s.abbrev[offset:][:size]
			case column == columnStrOffsets:
				part.strOffsets = s.strOffsets[offset:][:size]
			case column == columnRngLists && !isOld:
				part.rngLists = s.rngLists[offset:][:size]
			}
		}
		splits.addUnits(s, &part, data, oldTypes, id)
	}
}
