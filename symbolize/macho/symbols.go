package macho

import (
	"debug/macho"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// linkEdit gives the bytes that a load command's next two fields, an offset and a count, point at.
func (f *file) linkEdit(c *cursor.Cursor, itemSize int) []byte {
	return f.input.Part(uint64(c.U32()), uint64(c.U32())*uint64(itemSize))
}

// symbols reads the symbol table. It has no sizes, so a function ends where the next begins. Stripping
// removes symbols but not the list of function starts, which keeps the others from claiming their code.
func (f *file) symbols() (list object.SymbolList, err error) {
	defer cursor.Catch(&err, "the symbol table")
	command, found := f.commands[macho.LoadCmdSymtab]
	if !found {
		return list, nil
	}
	table, names := f.cursor(f.linkEdit(&command, 8+f.PointerSize)), f.linkEdit(&command, 1)
	named, hasLocals := map[symbolize.Address]bool{}, false
	for table.Left() > 0 {
		if s, ok := f.readSymbol(&table, names); ok {
			list.Symbols, named[s.Address] = append(list.Symbols, s), true
			hasLocals = hasLocals || s.Binding == object.Local && s.Kind == object.Function
		}
	}
	if len(list.Symbols) == 0 {
		return list, nil
	}
	list.Tables = []string{"symtab"}
	starts := f.functionStarts()
	if list.Complete = hasLocals || f.kind == typeDSYM; len(starts) > 0 {
		list.Complete = !slices.ContainsFunc(starts, func(start symbolize.Address) bool { return !named[start] })
	}
	if list.Complete || len(starts) > 0 {
		f.SizeFunctions(list.Symbols, starts)
	}
	return list, nil
}

func (f *file) readSymbol(c *cursor.Cursor, names []byte) (s object.Symbol, ok bool) {
	const (
		external, kindMask, inSection = 0x01, 0xee, 0x0e // the mask takes in the bits of debugging entries
		weak, innerEntry              = 0x80, 0x200
	)
	name, flags, number, description, address := c.U32(), c.U8(), int(c.U8()), c.U16(), symbolize.Address(c.Uint(f.PointerSize))
	if flags&kindMask != inSection || number == 0 || number > len(f.Sections) {
		return s, false
	}
	section := f.Sections[number-1]
	s = object.Symbol{Name: strings.TrimPrefix(cursor.CString(names, uint64(name)), "_"), Address: address}
	switch {
	case !section.Code:
		s.Kind = object.Variable
	case description&innerEntry != 0:
		s.Kind = object.Label
	}
	switch {
	case flags&external == 0:
		s.Binding = object.Local
	case description&weak != 0:
		s.Binding = object.Weak
	}
	// The symbol of the file's header lies before the section that it names.
	return s, section.Loaded && section.Range().Contains(address) && s.Name != "" && !strings.HasPrefix(s.Name, "ltmp")
}

// functionStarts reads a list of distances, the first from the start of the first segment.
func (f *file) functionStarts() (starts []symbolize.Address) {
	command, found := f.commands[loadFunctionStarts]
	if !found || len(f.Segments) == 0 || f.kind == typeDSYM {
		return nil
	}
	address := f.Segments[0].Address
	for c := f.cursor(f.linkEdit(&command, 1)); c.Left() > 0 && c.Data[c.Pos] != 0; {
		address += symbolize.Address(c.Uleb())
		if starts = append(starts, address); f.Arch == "arm" {
			starts[len(starts)-1] &^= 1 // the mark of Thumb code
		}
	}
	return starts
}
