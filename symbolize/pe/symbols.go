package pe

import (
	"bytes"
	"debug/pe"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/msvc"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

const symbolSize = 18

// symbols reads the COFF symbols, or failing those the exports. Only the function table has sizes.
func (f *file) symbols() (list object.SymbolList, err error) {
	defer cursor.Catch(&err, "the symbol table")
	if list.Symbols = f.coffSymbols(); len(list.Symbols) > 0 {
		list.Tables, list.Complete = []string{"symtab"}, true
	} else if list.Symbols = f.exports(); len(list.Symbols) > 0 {
		list.Tables = []string{"exports"}
	} else {
		return list, nil
	}
	sizes := f.functionSizes()
	for i := range list.Symbols {
		list.Symbols[i].Size = uint64(sizes[list.Symbols[i].Address])
	}
	if list.Complete {
		f.SizeFunctions(list.Symbols, nil)
	}
	return list, nil
}

func (f *file) coffSymbols() (symbols []object.Symbol) {
	const external, static = 2, 3
	for c := (cursor.Cursor{Data: f.symbolTable}); c.Left() >= symbolSize; {
		name := f.coffName(c.Bytes(8))
		offset, number, typ, class, extras := c.U32(), int(c.U16()), c.U16(), c.U8(), int(c.U8())
		c.Pos += extras * symbolSize
		if number == 0 || number > len(f.Sections) || class != external && class != static || name == "" || strings.ContainsAny(name[:1], ".$") {
			continue
		}
		section := f.Sections[number-1]
		if !section.Loaded || uint64(offset) >= section.Size {
			continue
		}
		s := object.Symbol{Name: msvc.UndecorateC(name, f.Arch == "x86"), Address: section.Address + symbolize.Address(offset)}
		if class == static {
			s.Binding = object.Local
		}
		switch isFunction := typ == 0x20; {
		case !section.Code:
			s.Kind = object.Variable
		case !isFunction && class == static:
			s.Kind = object.Label
		}
		symbols = append(symbols, s)
	}
	return symbols
}

// coffName reads a name of up to eight bytes, or four zeros and the offset of a longer one.
func (f *file) coffName(field []byte) string {
	if c := (cursor.Cursor{Data: field}); c.U32() == 0 {
		return cursor.CString(f.stringTable, uint64(c.U32()))
	}
	name, _, _ := bytes.Cut(field, []byte{0})
	return cursor.String(name)
}

func (f *file) exports() (symbols []object.Symbol) {
	c, code := f.directory(pe.IMAGE_DIRECTORY_ENTRY_EXPORT), f.CodeRanges()
	if c.Left() < 40 {
		return nil
	}
	start := symbolize.Address(f.directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress)
	forwards := symbolize.Range{Start: start, End: start + symbolize.Address(c.Left())} // to other libraries, by name
	c.Pos = 24
	count, addresses, names, ordinals := c.U32(), f.at(c.U32()), f.at(c.U32()), f.at(c.U32())
	for range count {
		name, _ := f.memory.CString(symbolize.Address(names.U32()))
		addresses.Pos = 4 * int(ordinals.U16())
		s := object.Symbol{Name: name, Address: symbolize.Address(addresses.U32())}
		if f.Arch == "arm" && code.Contains(s.Address) {
			s.Address &^= 1 // the mark of Thumb code
		}
		if !code.Contains(s.Address) {
			s.Kind = object.Variable
		}
		if name != "" && !forwards.Contains(s.Address) {
			symbols = append(symbols, s)
		}
	}
	return symbols
}

func (f *file) at(address uint32) cursor.Cursor { return f.memory.Cursor(symbolize.Address(address)) }

// functionSizes reads the table that exceptions unwind by. x86 has none, and leaf functions need no entry.
func (f *file) functionSizes() map[symbolize.Address]uint32 {
	sizes := map[symbolize.Address]uint32{}
	c := f.directory(pe.IMAGE_DIRECTORY_ENTRY_EXCEPTION)
	var entry, end uint32
	for f.Arch == "x86_64" && c.Left() >= 12 {
		start, partEnd, unwind := c.U32(), c.U32(), c.U32()
		if start != end || f.chainedTo(unwind) != entry {
			entry = start
		}
		if end = partEnd; end > entry {
			sizes[symbolize.Address(entry)] = end - entry
		}
	}
	for f.Arch == "aarch64" && c.Left() >= 8 {
		start, unwind := symbolize.Address(c.U32()), c.U32()
		if packed := unwind&3 != 0; packed {
			sizes[start] = 4 * (unwind >> 2 & 0x7ff)
		} else if record := f.at(unwind); record.Left() >= 4 {
			sizes[start] = 4 * (record.U32() & 0x3ffff)
		}
	}
	return sizes
}

// chainedTo gives the entry of the function that an x86-64 unwind record continues, or 0. MSVC starts a
// new record wherever a function saves more registers.
func (f *file) chainedTo(unwind uint32) (entry uint32) {
	const chained, maxLinks = 4 << 3, 32
	for range maxLinks {
		c := f.at(unwind)
		if c.Left() < 4 || c.Data[0]&chained == 0 {
			break
		}
		if c.Pos = 4 + 2*((int(c.Data[2])+1)&^1); c.Left() < 12 {
			break
		}
		entry, _, unwind = c.U32(), c.U32(), c.U32()
	}
	return entry
}
