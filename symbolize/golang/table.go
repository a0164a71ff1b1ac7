package golang

import (
	"encoding/binary"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

const (
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1
	absent   = ^uint32(0)
)

// The words of the runtime's module data that have kept their places since Go 1.18.
const (
	moduleNames = 1
	moduleText  = 22
	// The base of the inline trees has moved between these two.
	moduleTreesFirst, moduleTreesLast = 36, 48
)

type table struct {
	memory *object.Memory
	bias   symbolize.Address

	isOld   bool // Go 1.18 or 1.19
	quantum symbolize.Address
	count   int
	text    symbolize.Range
	trees   symbolize.Address

	names, units, files, values, functions []byte
}

// mayBeGo rules out other programs without touching their bytes, where section names can tell.
func mayBeGo(f *object.File) bool {
	return f.Format != "elf" || len(f.Sections) == 0 || slices.ContainsFunc(f.Sections, func(s *object.Section) bool {
		return s.Name == ".gopclntab" || s.Name == ".go.buildinfo" || s.Name == ".note.go.buildid"
	})
}

// findTable looks for a header that module data points at. Under cgo and in PE the table has no section of its own.
func findTable(f *object.File, memory *object.Memory) *table {
	var order binary.AppendByteOrder = binary.LittleEndian
	if f.BigEndian {
		order = binary.BigEndian
	}
	for _, magic := range [...]uint32{magic120, magic118} {
		for _, segment := range memory.Segments {
			for header := range segment.Occurrences(append(order.AppendUint32(nil, magic), 0, 0)) {
				t := &table{memory: memory, bias: f.TableBias, isOld: magic == magic118}
				if module, found := t.findModule(header, order); found {
					t.read(header, module)
					return t
				}
			}
		}
	}
	return nil
}

// occurrences yields each address at which a segment holds a pattern.
// word reads the i'th word at an address, or 0.
func (t *table) word(address symbolize.Address, i int) symbolize.Address {
	value, _ := t.memory.Pointer(address + symbolize.Address(i*t.memory.PointerSize))
	return value
}

// The words of the header, which follow its first eight bytes.
const (
	headerCount = 0
	headerNames = 3 // then the offsets of the units, files, values and functions
)

func (t *table) findModule(header symbolize.Address, order binary.AppendByteOrder) (module symbolize.Address, found bool) {
	if start := t.memory.At(header); len(start) < 8 || int(start[7]) != t.memory.PointerSize || start[6] == 0 || start[6] > 4 {
		return 0, false
	}
	pointer := order.AppendUint64(nil, uint64(header-t.bias))
	if t.memory.PointerSize == 4 {
		pointer = order.AppendUint32(nil, uint32(header-t.bias))
	}
	for _, segment := range slices.Backward(t.memory.Segments) {
		for module := range segment.Occurrences(pointer) {
			if t.word(module, moduleNames)+t.bias == header+t.word(header+8, headerNames) {
				return module, true
			}
		}
	}
	return 0, false
}

func (t *table) read(header, module symbolize.Address) {
	data := t.memory.At(header)
	for i, part := range [...]*[]byte{&t.names, &t.units, &t.files, &t.values, &t.functions} {
		*part = data[t.word(header+8, headerNames+i):]
	}
	t.names = t.names[:len(t.names)-len(t.units)]
	t.quantum = symbolize.Address(data[6])
	t.count = (&cursor.Cursor{Data: t.functions}).Count(uint64(t.word(header+8, headerCount)), 8)
	// The header's own copy of this is 0 from Go 1.26, and under cgo it is not the start of .text.
	t.text = symbolize.Range{Start: t.word(module, moduleText) + t.bias, End: t.word(module, moduleText+1) + t.bias}

	for i := moduleTreesFirst; i <= moduleTreesLast; i++ {
		if t.trees = t.word(module, i) + t.bias; t.treesFit() {
			return
		}
	}
	cursor.Fail("its inline trees are not where the module data could say")
}

// treesFit tries the base of the inline trees on the first functions that have one.
func (t *table) treesFit() bool {
	tried, allZero := 0, true
	for i := 0; i < t.count && tried < 32; i++ {
		f := t.function(i)
		if f.tree == absent {
			continue
		}
		tree := t.inlineTree(&f)
		if tried++; len(tree) < 20 {
			return false
		}
		name, parent := t.inlinedCall(tree, 0)
		if uint64(name) >= uint64(len(t.names)) || name > 0 && t.names[name-1] != 0 || uint64(parent) >= f.Size() {
			return false
		}
		allZero = allZero && name == 0
	}
	return tried == 0 || !allZero
}

func (t *table) u32(data []byte, offset int) uint32 {
	c := cursor.Cursor{Data: data, Pos: offset, BigEndian: t.memory.BigEndian}
	return c.U32()
}

// A function is the runtime's _func. Its tables are offsets into table.values, of which 0 is none.
type function struct {
	symbolize.Range
	name, unit                uint32
	files, lines, inlineIndex uint32
	tree                      uint32
}

func (t *table) function(i int) function {
	const inlineIndexTable, inlineTreeData = 2, 3
	raw := t.functions[t.u32(t.functions, 8*i+4):]
	f := function{name: t.u32(raw, 4), files: t.u32(raw, 20), lines: t.u32(raw, 24), unit: t.u32(raw, 32), tree: absent}
	size := 44
	if t.isOld {
		size = 40 // it has no start line
	}
	tables, data := int(t.u32(raw, 28)), int(raw[size-1])
	if tables > inlineIndexTable && data > inlineTreeData {
		if f.tree = t.u32(raw, size+4*(tables+inlineTreeData)); f.tree != absent {
			f.inlineIndex = t.u32(raw, size+4*inlineIndexTable)
		}
	}

	// The next function's start includes padding, so the end is where the lines end.
	f.Start = t.text.Start + symbolize.Address(t.u32(t.functions, 8*i))
	next := t.text.Start + symbolize.Address(t.u32(t.functions, 8*i+8))
	f.End = f.Start
	for r := range t.eachRun(f.Start, f.lines) {
		f.End = min(r.End, next)
	}
	return f
}

func (t *table) inlineTree(f *function) []byte {
	return t.memory.At(t.trees + symbolize.Address(f.tree))
}

// inlinedCall gives the name of a tree's i'th callee, and the offset of an instruction at its call site.
func (t *table) inlinedCall(tree []byte, i int32) (name, parentOffset uint32) {
	if t.isOld {
		return t.u32(tree, 20*int(i)+12), t.u32(tree, 20*int(i)+16)
	}
	return t.u32(tree, 16*int(i)+4), t.u32(tree, 16*int(i)+8)
}

// A run is a stretch of code for which a pc-value table has one value.
type run struct {
	symbolize.Range
	value int32
}

// eachRun decodes a pc-value table: pairs of a change in the value, from -1, and a length in quanta.
func (t *table) eachRun(start symbolize.Address, offset uint32) func(func(run) bool) {
	return func(yield func(run) bool) {
		c, r := cursor.Cursor{Data: t.values, Pos: int(offset)}, run{symbolize.Range{End: start}, -1}
		for first := true; offset != 0; first = false {
			change := c.Varint()
			if change == 0 && !first {
				return
			}
			r.value += int32(change)
			if r.Start, r.End = r.End, r.End+symbolize.Address(uint32(c.Uleb()))*t.quantum; !yield(r) {
				return
			}
		}
	}
}

func (t *table) runs(reuse []run, f *function, offset uint32) []run {
	return slices.AppendSeq(reuse[:0], t.eachRun(f.Start, offset))
}
