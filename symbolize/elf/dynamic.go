package elf

import (
	"debug/elf"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// dynamic reads the dynamic segment, which the loader needs, and so no stripping removes.
func (f *file) dynamic() map[elf.DynTag]uint64 {
	values := map[elf.DynTag]uint64{}
	for _, p := range f.header.Progs {
		if p.Type != elf.PT_DYNAMIC {
			continue
		}
		for c := f.cursor(f.input.Part(p.Off, p.Filesz)); c.Left() >= 2*f.PointerSize; {
			tag := elf.DynTag(c.Uint(f.PointerSize))
			if tag == elf.DT_NULL {
				break
			}
			values[tag] = c.Uint(f.PointerSize)
		}
		break // a file has only one
	}
	return values
}

// loaded gives the file's bytes from a link-time address on.
func (f *file) loaded(address uint64) []byte {
	return (&object.Memory{Segments: f.Segments}).At(symbolize.Address(address))
}

// pointerRelocations are an architecture's types for "load bias plus addend" and for "symbol plus addend".
type pointerRelocations struct{ relative, absolute, got uint32 }

func (f *file) relocationTypes() (types pointerRelocations, known bool) {
	switch f.header.Machine {
	case elf.EM_X86_64:
		return pointerRelocations{uint32(elf.R_X86_64_RELATIVE), uint32(elf.R_X86_64_64), uint32(elf.R_X86_64_GLOB_DAT)}, true
	case elf.EM_AARCH64:
		return pointerRelocations{uint32(elf.R_AARCH64_RELATIVE), uint32(elf.R_AARCH64_ABS64), uint32(elf.R_AARCH64_GLOB_DAT)}, true
	case elf.EM_PPC64:
		return pointerRelocations{uint32(elf.R_PPC64_RELATIVE), uint32(elf.R_PPC64_ADDR64), uint32(elf.R_PPC64_GLOB_DAT)}, true
	case elf.EM_S390:
		return pointerRelocations{uint32(elf.R_390_RELATIVE), uint32(elf.R_390_64), uint32(elf.R_390_GLOB_DAT)}, true
	case elf.EM_RISCV:
		return pointerRelocations{uint32(elf.R_RISCV_RELATIVE), uint32(elf.R_RISCV_64), uint32(elf.R_RISCV_64)}, true
	case elf.EM_LOONGARCH:
		return pointerRelocations{uint32(elf.R_LARCH_RELATIVE), uint32(elf.R_LARCH_64), uint32(elf.R_LARCH_64)}, true
	}
	return types, false
}

// relocate applies DT_RELA, whose addends lld does not also write in place. REL and RELR keep theirs in
// place, and need nothing. A pointer to a symbol of another file is left as it is.
func (f *file) relocate(m *object.Memory) (err error) {
	defer cursor.Catch(&err, "the dynamic relocations")
	types, known := f.relocationTypes()
	dynamic := f.dynamic()
	if !known || f.PointerSize != 8 || dynamic[elf.DT_RELASZ] == 0 {
		return nil
	}
	symbols := f.cursor(f.loaded(dynamic[elf.DT_SYMTAB]))
	for c := f.cursor(f.loaded(dynamic[elf.DT_RELA])[:dynamic[elf.DT_RELASZ]]); c.Left() > 0; {
		place, info, addend := symbolize.Address(c.U64()), c.U64(), symbolize.Address(c.U64())
		switch elf.R_TYPE64(info) {
		case types.relative:
			m.SetPointer(place, addend)
		case types.absolute, types.got:
			symbols.Pos = int(elf.R_SYM64(info)) * elf.Sym64Size
			if s := f.readSymbol(&symbols); elf.SectionIndex(s.Shndx) != elf.SHN_UNDEF {
				m.SetPointer(place, symbolize.Address(s.Value)+addend)
			}
		}
	}
	return nil
}
