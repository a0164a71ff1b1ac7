package dwarf

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// sections is the inflated sections that units point into.
type sections struct {
	abbrev, str, lineStr, strOffsets, addr, line, ranges, rngLists []byte
}

// A source is one file's DWARF.
type source struct {
	sections
	file       *object.File
	id         uint64 // tells its offsets from those of other sources
	supplement *source

	loadAbbrev func() ([]byte, error)
	goCopies   func() map[uint64]ref

	// Units that others may refer to. A lookup waits for those that are still being inflated.
	units   atomic.Pointer[unitList]
	mutex   sync.Mutex
	arrived *sync.Cond
	feeding bool
	types   map[uint64]*unit // by signature

	abbrevTables map[abbrevKey]*abbrevTable // of those units, which often share one
}

type unitList struct {
	units []*unit
	ends  []uint64 // of each, for searches that stay in the processor's cache
}

func (l *unitList) reaches(offset uint64) bool {
	return len(l.ends) > 0 && l.ends[len(l.ends)-1] > offset
}

func newSource(f *object.File, id uint64) *source {
	s := &source{file: f, id: id, types: map[uint64]*unit{}, abbrevTables: map[abbrevKey]*abbrevTable{}}
	s.arrived = sync.NewCond(&s.mutex)
	s.loadAbbrev = sync.OnceValues(f.Section(".debug_abbrev").Bytes)
	s.goCopies = sync.OnceValue(s.findGoCopies)
	s.units.Store(new(unitList))
	return s
}

// load inflates the sections whose names have this suffix, all at once.
func (s *source) load(suffix string) error {
	parts := []struct {
		name string
		data *[]byte
	}{
		{"abbrev", &s.abbrev}, {"str", &s.str}, {"line_str", &s.lineStr}, {"str_offsets", &s.strOffsets},
		{"addr", &s.addr}, {"line", &s.line}, {"ranges", &s.ranges}, {"rnglists", &s.rngLists},
	}
	errs := make([]error, len(parts))
	var group sync.WaitGroup
	for i, part := range parts {
		read := s.file.Section(".debug_" + part.name + suffix).Bytes
		if part.name+suffix == "abbrev" {
			read = s.loadAbbrev
		}
		group.Go(func() { *part.data, errs[i] = read() })
	}
	group.Wait()
	return object.Blame(s.file, errors.Join(errs...))
}

func (s *source) cursor(data []byte, offset uint64) cursor.Cursor {
	return cursor.Cursor{Data: data, Pos: len(data[:offset:len(data)]), BigEndian: s.file.BigEndian}
}

// loadUnits keeps all the units of a section, which may be nil. Those after a damaged length are lost.
func (s *source) loadUnits(section *object.Section, oldTypes bool) error {
	data, err := section.Bytes()
	if err != nil {
		return object.Blame(s.file, err)
	}
	units, _ := s.cutUnits(data, 0, oldTypes)
	s.keep(units)
	return nil
}

// cutUnits reads the headers of the units in some bytes, which begin at this offset of their section.
func (s *source) cutUnits(data []byte, offset uint64, oldTypes bool) (units []*unit, err error) {
	defer cursor.Catch(&err, "the list of DWARF units")
	for c := s.cursor(data, 0); c.Left() > 0; {
		start := c.Pos
		length, _ := initialLength(&c)
		if c.Bytes(int(length)); length > 0 {
			units = append(units, newUnit(s, data[start:c.Pos:c.Pos], offset+uint64(start), oldTypes))
		}
	}
	return units, nil
}

// keep makes units findable by offset and by signature.
func (s *source) keep(units []*unit) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	all := *s.units.Load()
	for _, u := range units {
		if u.kept = true; !u.oldTypes {
			all = unitList{append(all.units, u), append(all.ends, u.end())}
		}
		if u.typeOffset != 0 && s.types[u.signature] == nil {
			s.types[u.signature] = u
		}
	}
	s.units.Store(&all)
	s.arrived.Broadcast()
}

// entryAt finds the entry at an offset of .debug_info.
func (s *source) entryAt(offset uint64) ref {
	if !s.units.Load().reaches(offset) {
		s.await(func() bool { return s.units.Load().reaches(offset) })
	}
	list := s.units.Load()
	i := bulk.Floor(list.ends, offset) + 1
	if i == len(list.units) || offset < list.units[i].offset {
		cursor.Fail("offset %#x is in no unit", offset)
	}
	return list.units[i].entryAt(offset - list.units[i].offset)
}

// typeBySignature finds the type that a type unit defines. It gives no entry if the unit is missing.
func (s *source) typeBySignature(signature uint64) ref {
	var u *unit
	s.await(func() bool {
		u = s.types[signature]
		return u != nil
	})
	if u == nil {
		return ref{}
	}
	return u.entryAt(u.typeOffset)
}

// await waits until a unit is there, or no more will come.
func (s *source) await(found func() bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for !found() && s.feeding {
		s.arrived.Wait()
	}
}
