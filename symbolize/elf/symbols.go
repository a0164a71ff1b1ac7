package elf

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// symbols reads .symtab or, in a stripped file, .dynsym and the MiniDebugInfo that completes it.
func (f *file) symbols() (list object.SymbolList, err error) {
	defer cursor.Catch(&err, "the symbol table")
	if f.addTable(&list, elf.SHT_SYMTAB) {
		list.Tables, list.Complete = []string{"symtab"}, true
		return list, nil
	}
	if f.addTable(&list, elf.SHT_DYNSYM) {
		list.Tables = []string{"dynsym"}
	}
	if packed := f.Section(".gnu_debugdata"); packed != nil && f.miniDebugInfo(packed.Data).addTable(&list, elf.SHT_SYMTAB) {
		list.Tables, list.Complete = append(list.Tables, "minidebuginfo"), true
	}
	return list, nil
}

// miniDebugInfo opens the xz-compressed ELF file that some distributions keep in a stripped one.
func (f *file) miniDebugInfo(packed []byte) *file {
	limit := cmp.Or(f.input.MaxInflated, math.MaxInt64-1)
	var data []byte
	r, err := xz.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, limit+1))
	}
	if err != nil {
		cursor.Fail("section .gnu_debugdata cannot be read (%v)", err)
	}
	if int64(len(data)) > limit {
		cursor.Check(fmt.Errorf("%w: section .gnu_debugdata is past the limit on inflated size, %d bytes", symbolize.ErrTooLarge, limit))
	}
	return parse(object.Input{Data: data, MaxInflated: limit})
}

func (f *file) readSymbol(c *cursor.Cursor) elf.Sym64 {
	if f.PointerSize == 8 {
		return elf.Sym64{Name: c.U32(), Info: c.U8(), Other: c.U8(), Shndx: c.U16(), Value: c.U64(), Size: c.U64()}
	}
	return elf.Sym64{Name: c.U32(), Value: uint64(c.U32()), Size: uint64(c.U32()), Info: c.U8(), Other: c.U8(), Shndx: c.U16()}
}

// addTable adds the symbols of the table of this type, and reports whether it had any.
func (f *file) addTable(list *object.SymbolList, kind elf.SectionType) bool {
	table := slices.IndexFunc(f.header.Sections, func(s *elf.Section) bool { return s.Type == kind })
	if table < 0 {
		return false
	}
	data, err := f.Sections[table].Bytes()
	cursor.Check(err)
	names, err := f.Sections[f.header.Sections[table].Link].Bytes()
	cursor.Check(err)

	before, sourceFile := len(list.Symbols), ""
	list.Symbols = slices.Grow(list.Symbols, len(data)/(8+2*f.PointerSize))
	for c := f.cursor(data); c.Left() > 0; {
		raw := f.readSymbol(&c)
		name := cursor.CString(names, uint64(raw.Name))
		if elf.ST_TYPE(raw.Info) == elf.STT_FILE {
			sourceFile = name
		} else if s, ok := f.symbol(raw, name); ok {
			// Hidden symbols become local at link time, and then follow a file that is not theirs.
			if s.Binding == object.Local && elf.ST_VISIBILITY(raw.Other) == elf.STV_DEFAULT {
				s.File = sourceFile
			}
			list.Symbols = append(list.Symbols, s)
		}
	}
	f.Release(data)
	return len(list.Symbols) > before
}

// symbol converts a symbol that names a place in the loaded program.
func (f *file) symbol(raw elf.Sym64, name string) (s object.Symbol, ok bool) {
	section := elf.SectionIndex(raw.Shndx)
	if name == "" || section != elf.SHN_XINDEX && (int(section) >= min(len(f.Sections), int(elf.SHN_LORESERVE)) || !f.Sections[section].Loaded) {
		return s, false
	}
	s = object.Symbol{Name: name, Address: symbolize.Address(raw.Value), Size: raw.Size}
	switch elf.ST_TYPE(raw.Info) {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		if f.header.Machine == elf.EM_ARM {
			s.Address &^= 1 // the mark of Thumb code
		}
	case elf.STT_OBJECT, elf.STT_COMMON:
		s.Kind = object.Variable
	case elf.STT_NOTYPE:
		if s.Kind = object.Label; name[0] == '$' || strings.HasPrefix(name, ".L") || strings.HasPrefix(name, ".annobin") {
			return s, false // notes from the assembler, not names
		}
	default:
		return s, false
	}
	switch elf.ST_BIND(raw.Info) {
	case elf.STB_LOCAL:
		s.Binding = object.Local
	case elf.STB_WEAK:
		s.Binding = object.Weak
	}
	// Go's symbols hold import paths, in which @ is no version.
	if plain, version, found := strings.Cut(name, "@"); found && plain != "" && !strings.Contains(plain, "/") {
		if s.Name = plain; !strings.HasPrefix(version, "@") {
			s.Binding = max(s.Binding, object.Superseded)
		}
	}
	return s, true
}
