package dwarf

import (
	"maps"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A Skeleton is a unit whose entries are in a .dwo or .dwp file.
type Skeleton struct {
	ID uint64
	// Name is the path of the .dwo file when it was written, absolute or from Directory.
	Name, Directory string
}

// Skeletons lists the split units that a file refers to. They share no memory with it.
func Skeletons(f *object.File) (skeletons []Skeleton, err error) {
	if f.Section(".debug_addr") == nil { // where every skeleton keeps its addresses
		return nil, nil
	}
	defer cursor.Catch(&err, "the skeleton units")
	s := newSource(f, 0)
	read := func(name string) []byte {
		data, err := f.Section(name).Bytes()
		cursor.Check(err)
		return data
	}
	units, err := s.cutUnits(read(".debug_info"), 0, false)
	cursor.Check(err)
	// Only before DWARF 5 does it take the first entry to tell.
	if units = slices.DeleteFunc(units, func(u *unit) bool { return u.version == 5 && !u.isSkeleton }); len(units) == 0 {
		return nil, nil
	}
	s.abbrev, s.str, s.lineStr = read(".debug_abbrev"), read(".debug_str"), read(".debug_line_str")
	s.strOffsets, s.addr = read(".debug_str_offsets"), read(".debug_addr")
	var parser abbrevParser
	for _, u := range units {
		if u.err != nil || u.readRoot(&parser) != nil || !u.isSkeleton {
			continue
		}
		var root entry
		u.ref(uint64(u.first)).read(&root)
		skeletons = append(skeletons, Skeleton{u.signature, copyPath(root.text(atSplitName)), copyPath(u.root.compDir)})
	}
	return skeletons, nil
}

// copyPath drops what is too long to be a path, since any number of units can share one string.
func copyPath(text string) string {
	if len(text) > 4096 {
		return ""
	}
	return strings.Clone(text)
}

// SplitIDs lists the units that a .dwo or .dwp file holds.
func SplitIDs(f *object.File) (ids []uint64, err error) {
	table := f.Section(".debug_cu_index")
	if table == nil {
		splits, err := loadSplitUnits([]*object.File{f})
		return slices.Collect(maps.Keys(splits)), err
	}
	defer cursor.Catch(&err, "the index of split units")
	data, err := table.Bytes()
	cursor.Check(err)
	c := cursor.Cursor{Data: data, Pos: 12, BigEndian: f.BigEndian}
	for range c.Count(uint64(c.U32()), 12) {
		if id := c.U64(); id != 0 { // else the slot is free
			ids = append(ids, id)
		}
	}
	return ids, nil
}
