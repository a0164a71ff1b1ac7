package pdb

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/msvc"
	"github.com/wherefrom/wherefrom/symbolize/names"
)

// The kinds of type record that are read.
const (
	leafModifier   = 0x1001
	leafPointer    = 0x1002
	leafProcedure  = 0x1008
	leafMethod     = 0x1009
	leafArguments  = 0x1201
	leafArray      = 0x1503
	leafClass      = 0x1504
	leafStructure  = 0x1505
	leafUnion      = 0x1506
	leafEnum       = 0x1507
	leafInterface  = 0x1519
	leafClass2     = 0x1608
	leafStructure2 = 0x1609
)

// The properties of a class.
const (
	classNested  = 0x8
	classForward = 0x80
	classLocal   = 0x100
	classUnique  = 0x200 // its decorated name follows its name
)

// Lower numbers are those of built-in types.
const firstRecord = 0x1000

// Records can refer to each other without end, and a few of them can stand for a huge text.
const (
	maxTypeDepth = 64
	maxTypeText  = 1 << 14
)

// A recordTable is the stream of types or of IDs.
type recordTable struct {
	data    []byte
	offsets []uint32
}

func readRecordTable(c cursor.Cursor) recordTable {
	if c.Left() == 0 {
		return recordTable{}
	}
	c.U32()
	headerSize, first, end, size := int(c.U32()), c.U32(), c.U32(), int(c.U32())
	c.Pos = headerSize
	c = c.Sub(size)
	t := recordTable{c.Data, make([]uint32, 0, c.Count(uint64(end-first), 4))}
	for ; c.Left() > 0; c.Bytes(int(c.U16())) {
		t.offsets = append(t.offsets, uint32(c.Pos))
	}
	return t
}

// record gives kind 0 for a number that is not in the table.
func (t *recordTable) record(n uint32) (kind uint16, fields cursor.Cursor) {
	if n -= firstRecord; uint64(n) >= uint64(len(t.offsets)) {
		return 0, fields
	}
	return nextRecord(&cursor.Cursor{Data: t.data, Pos: int(t.offsets[n])})
}

type class struct {
	name, unique string
	properties   uint32
	size         uint64
}

func readClass(kind uint16, c cursor.Cursor) (k class, ok bool) {
	switch kind {
	case leafClass, leafStructure, leafInterface:
		k.properties = c.U32() >> 16
		c.Pos += 12
	case leafUnion:
		k.properties = c.U32() >> 16
		c.Pos += 4
	case leafClass2, leafStructure2:
		k.properties = c.U32()
		c.Pos += 12
		numeric(&c)
	default:
		return k, false
	}
	k.size, k.name = numeric(&c), c.CString()
	if k.unique = k.name; k.properties&classUnique != 0 {
		k.unique = c.CString()
	}
	return k, true
}

// numeric reads a number that is either below 0x8000, or a code for its width and then its bytes.
func numeric(c *cursor.Cursor) uint64 {
	n := c.U16()
	if n < 0x8000 {
		return uint64(n)
	}
	return c.Uint([...]int{1, 2, 2, 4, 4, 9: 8, 8}[n-0x8000])
}

type builtin struct {
	name string
	size uint8
}

var builtins = [256]builtin{
	0x03: {"void", 0}, 0x08: {"HRESULT", 4},
	0x10: {"signed char", 1}, {"short", 2}, {"long", 4}, {"long long", 8}, {"__int128", 16},
	0x20: {"unsigned char", 1}, {"unsigned short", 2}, {"unsigned long", 4}, {"unsigned long long", 8}, {"unsigned __int128", 16},
	0x30: {"bool", 1},
	0x40: {"float", 4}, {"double", 8}, {"long double", 10}, {"__float128", 16}, 0x46: {"_Float16", 2},
	0x68: {"signed char", 1}, {"unsigned char", 1},
	0x70: {"char", 1}, {"wchar_t", 2}, {"short", 2}, {"unsigned short", 2}, {"int", 4}, {"unsigned int", 4},
	{"long long", 8}, {"unsigned long long", 8}, {"__int128", 16}, {"unsigned __int128", 16},
	{"char16_t", 2}, {"char32_t", 4}, {"char8_t", 1},
}

// A typeTable spells and measures types.
type typeTable struct {
	recordTable
	spelled map[uint32]msvc.Type
	// others holds the scopes that are not namespaces: classes, and functions that have classes in them.
	others map[string]struct{}
	// sizes holds those of the classes that are defined, by their unique names.
	sizes map[string]uint64
}

func readTypes(c cursor.Cursor) *typeTable {
	t := &typeTable{readRecordTable(c), map[uint32]msvc.Type{}, map[string]struct{}{}, map[string]uint64{}}
	for i := range t.offsets {
		k, ok := readClass(t.record(firstRecord + uint32(i)))
		if !ok {
			continue
		}
		if k.properties&classForward == 0 {
			t.sizes[k.unique] = k.size
		}
		if !strings.HasSuffix(k.name, ">") {
			t.others[k.name] = struct{}{}
		}
		if k.properties&(classLocal|classNested) != 0 {
			var owner string
			for scope, part := range names.Scopes(k.name) {
				if !strings.HasPrefix(part, "__l") { // a block of the function before it
					owner = scope
				}
			}
			t.others[owner] = struct{}{}
		}
	}
	return t
}

// clone gives a table for another goroutine.
func (t *typeTable) clone() *typeTable {
	return &typeTable{t.recordTable, map[uint32]msvc.Type{}, t.others, t.sizes}
}

func (t *typeTable) namespace(name string) string {
	return names.NamespaceOf(name, func(scope string) bool {
		_, other := t.others[scope]
		return !other
	})
}

// text spells a type, or is empty if any part of it is unknown.
func (t *typeTable) text(n uint32) string { return t.spell(n, 0).String() }

// spell gives the zero type for one that is unknown.
func (t *typeTable) spell(n uint32, depth int) msvc.Type {
	typ, known := t.spelled[n]
	if !known && depth < maxTypeDepth {
		if typ = t.spellAnew(n, depth+1); typ.Len() > maxTypeText {
			typ = msvc.Type{}
		}
		t.spelled[n] = typ
	}
	return typ
}

func (t *typeTable) spellAnew(n uint32, depth int) (unknown msvc.Type) {
	if n < firstRecord {
		return spellBuiltin(n)
	}
	kind, c := t.record(n)
	if k, ok := readClass(kind, c); ok {
		return msvc.Named(k.name)
	}
	switch kind {
	case leafEnum:
		c.Pos += 12
		return msvc.Named(c.CString())
	case leafModifier, leafPointer, leafArray, leafProcedure, leafMethod:
	default:
		return unknown
	}

	target := c.U32()
	base := t.spell(target, depth)
	if base == unknown {
		return unknown
	}
	switch kind {
	case leafModifier:
		flags := c.U16()
		return base.Qualified(flags&1 != 0, flags&2 != 0)
	case leafPointer:
		flags, operator := c.U32(), "*"
		switch mode := flags >> 5 & 7; mode {
		case 1:
			operator = "&"
		case 2, 3:
			operator = t.spell(c.U32(), depth).String() + "::*"
		case 4:
			operator = "&&"
		}
		return base.Pointer(operator).Qualified(flags&0x400 != 0, flags&0x200 != 0)
	case leafArray:
		c.U32()
		if size := t.size(target); size > 0 {
			return base.Array(numeric(&c) / size)
		}
		return base.Array(0)
	}
	return t.spellFunction(kind, base, &c, depth)
}

func spellBuiltin(n uint32) msvc.Type {
	const nullptr = 0x103
	typ := msvc.Named(builtins[n&0xff].name)
	switch {
	case n == nullptr:
		return msvc.Named("std::nullptr_t")
	case n > 0xff && typ.Len() > 0:
		return typ.Pointer("*")
	}
	return typ
}

func (t *typeTable) spellFunction(kind uint16, result msvc.Type, c *cursor.Cursor, depth int) (unknown msvc.Type) {
	var parameters []string
	if kind == leafMethod {
		c.U32()
		if this := c.U32(); this != 0 {
			receiver := t.spell(this, depth)
			if receiver == unknown {
				return unknown
			}
			parameters = append(parameters, receiver.Qualified(true, false).String())
		}
	}
	c.U32()
	kind, list := t.record(c.U32())
	if kind != leafArguments {
		return unknown
	}
	length := 0
	for range list.U32() {
		text := "..."
		if n := list.U32(); n != 0 {
			text = t.spell(n, depth).String()
		}
		if length += len(text); text == "" || length > maxTypeText {
			return unknown
		}
		parameters = append(parameters, text)
	}
	return result.Function(parameters)
}

// size is a type's size in bytes, or 0 if it is unknown.
func (t *typeTable) size(n uint32) uint64 {
	for range maxTypeDepth {
		kind, c := t.record(n)
		if k, ok := readClass(kind, c); ok {
			return max(k.size, t.sizes[k.unique])
		}
		switch {
		case n <= 0xff:
			return uint64(builtins[n].size)
		case n < firstRecord:
			return [16]uint64{4: 4, 6: 8}[n>>8]
		case kind == leafPointer:
			return c.U64() >> (32 + 13) & 0x3f
		case kind == leafArray:
			c.U64()
			return numeric(&c)
		case kind == leafEnum:
			c.U32()
		case kind != leafModifier:
			return 0
		}
		n = c.U32()
	}
	return 0
}
