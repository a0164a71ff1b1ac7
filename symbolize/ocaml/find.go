package ocaml

import (
	"iter"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/marshal"
)

// startupUnit is the code that the linker writes: the wrappers that all units share, and the program's start.
const startupUnit = "_startup"

// maxTries bounds how many look-alikes of a runtime's array are parsed.
const maxTries = 8

// findTables finds the frame tables through the runtime's array of them, which needs no symbol. A plug-in
// has no such array, but must export its tables. It gives nil if there are none that can be read.
func findTables(p *object.Program, symbols *unitSymbols) *frameTables {
	if p.Executable == nil || p.Executable.PointerSize != 8 {
		return nil
	}
	system := systemTables(p.Executable)
	if len(system) == 0 && len(symbols.tables) == 0 {
		return nil
	}
	memory, err := p.Memory()
	cursor.Check(err)
	if tables := listedTables(memory, system); tables != nil {
		tables.nameUnits(symbols)
		return tables
	}
	if len(symbols.tables) == 0 {
		return nil
	}
	return parseTables(memory, slices.Clone(symbols.tables))
}

// alignedInData yields each place in the writable data where some bytes stand at a multiple of 8.
func alignedInData(segments []object.Segment, pattern []byte) iter.Seq2[*object.Segment, int] {
	return func(yield func(*object.Segment, int) bool) {
		for i := range segments {
			s := &segments[i]
			if !s.Writable {
				continue
			}
			for address := range s.Occurrences(pattern) {
				if address%8 == 0 && !yield(s, int(address-s.Address)) {
					return
				}
			}
		}
	}
}

// systemTables lists what could be the runtime's own table: one or two returns into C, with no live slots.
// This search is all that other languages' programs cost, so it looks at the bytes as they are in the file.
func systemTables(f *object.File) map[symbolize.Address]bool {
	const header = 16 // the count and a return address
	found := map[symbolize.Address]bool{}
	for s, at := range alignedInData(f.Segments, []byte("\xff\xff\x00\x00\x00\x00\x00\x00")) {
		if at < header {
			continue
		}
		c := cursor.Cursor{Data: s.Data, Pos: at - header, BigEndian: f.BigEndian}
		if count := c.U64(); count == 1 || count == 2 {
			found[s.Address+symbolize.Address(at-header)] = true
		}
	}
	return found
}

// words yields each aligned word of the writable data with its address.
func words(memory *object.Memory) iter.Seq2[symbolize.Address, symbolize.Address] {
	return func(yield func(at, value symbolize.Address) bool) {
		for _, s := range memory.Segments {
			c := cursor.Cursor{Data: s.Data, Pos: int(-s.Address % 8), BigEndian: memory.BigEndian}
			for s.Writable && c.Left() >= 8 {
				if at := s.Address + symbolize.Address(c.Pos); !yield(at, symbolize.Address(c.U64())) {
					return
				}
			}
		}
	}
}

func wordAt(memory *object.Memory, at symbolize.Address) symbolize.Address {
	value, _ := memory.Pointer(at)
	return value
}

// listedTables reads caml_frametable: the start-up code's table, the runtime's, each unit's, and 0.
func listedTables(memory *object.Memory, system map[symbolize.Address]bool) *frameTables {
	hull := symbolize.Range{Start: ^symbolize.Address(0)}
	for table := range system {
		if memory.IsCode(wordAt(memory, table+8)) {
			hull.Start, hull.End = min(hull.Start, table), max(hull.End, table+1)
		}
	}
	if hull.End == 0 {
		return nil
	}
	tries := 0
	for at, value := range words(memory) {
		if !hull.Contains(value) || !system[value] {
			continue
		}
		units := []unit{{name: startupUnit, table: wordAt(memory, at-8)}}
		for at += 8; wordAt(memory, at) != 0; at += 8 {
			units = append(units, unit{table: wordAt(memory, at)})
		}
		if tables := parseTables(memory, units); tables != nil && len(units) > 1 {
			return tables
		}
		if tries++; tries == maxTries {
			break
		}
	}
	return nil
}

// nameUnits names each table by its symbol, or failing that by caml_globals_map.
func (t *frameTables) nameUnits(symbols *unitSymbols) {
	names := map[symbolize.Address]string{}
	for _, u := range symbols.tables {
		names[u.table] = u.name
	}
	linked := t.units[1:]
	if slices.ContainsFunc(linked, func(u unit) bool { return names[u.table] == "" }) {
		for i, name := range t.linkedNames(len(linked)) {
			linked[i].name = name
		}
	}
	for i := range linked {
		if name := names[linked[i].table]; name != "" {
			linked[i].name = name
		}
	}
}

// linkedNames finds the marshalled list of 4-tuples whose last fields, joined, name the units in order.
func (t *frameTables) linkedNames(count int) []string {
	tries := 0
	for s, at := range alignedInData(t.memory.Segments, []byte(marshal.Magic)) {
		if names, err := decodeGlobalsMap(s.Data[at:], count); err == nil {
			return names
		}
		if tries++; tries == maxTries {
			break
		}
	}
	return nil
}

func decodeGlobalsMap(data []byte, count int) (names []string, err error) {
	defer cursor.Catch(&err, "the list of units")
	for file := range new(marshal.Message).Decode(&cursor.Cursor{Data: data}).Items() {
		for name := range file.Field(3).Items() {
			if names = append(names, name.Text()); len(names) > count {
				cursor.Fail("it is too long")
			}
		}
	}
	if len(names) < count {
		cursor.Fail("it is too short")
	}
	return names, nil
}

// widenCode finds caml_code_segments, the only array of ranges that hold each table's calls in turn, and
// so learns which unit the functions that make no calls belong to.
func (t *frameTables) widenCode() (found bool) {
	segment := func(at symbolize.Address, i int) symbolize.Range {
		at += symbolize.Address(16 * i)
		return symbolize.Range{Start: wordAt(t.memory, at), End: wordAt(t.memory, at+8)}
	}
	holds := func(at symbolize.Address, i int) bool {
		r, calls := segment(at, i), t.units[i].code
		return t.memory.IsCode(r.Start) && t.memory.IsCode(r.End-1) && r.Start <= r.End && (calls.Size() == 0 || r.Start <= calls.Start && calls.End <= r.End)
	}
	budget := maxTries * len(t.units)
	for at, value := range words(t.memory) {
		if value == 0 || value > t.units[0].code.Start || !t.memory.IsCode(value) || !holds(at, 0) {
			continue
		}
		n := 1
		for ; n < len(t.units) && budget > 0 && holds(at, n); n++ {
			budget--
		}
		if n == len(t.units) {
			for i := range t.units {
				t.units[i].code = segment(at, i)
			}
			return true
		}
	}
	return false
}
