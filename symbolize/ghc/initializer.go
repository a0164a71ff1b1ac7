package ghc

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// An initializer is a function that runs at start-up. With one, a module hands the runtime its part of the map,
// and with another its cost centres.
type initializer struct {
	code     symbolize.Address
	argument symbolize.Address // of its first call, or 0 if that cannot be told
}

// initializers lists them in the order in which they run.
func (im *image) initializers(f *object.File) (list []initializer) {
	section := f.Section(".init_array")
	if section == nil {
		return nil
	}
	for at := 0; at+wordSize <= len(section.Data); at += wordSize {
		i := initializer{code: symbolize.Address(im.word(section.Address + symbolize.Address(at)))}
		if im.aarch64 {
			i.argument = im.argumentARM64(i.code)
		} else {
			i.argument = im.argumentX86(i.code)
		}
		list = append(list, i)
	}
	return list
}

// argumentX86 reads past a prologue to the instruction that loads an address.
func (im *image) argumentX86(pc symbolize.Address) symbolize.Address {
	const longestPrologue = 4
	for range longestPrologue + 1 {
		switch word := im.word(pc); {
		case uint32(word) == 0xfa1e0ff3, word&0xffffff == 0xec8348: // endbr64; sub $n,%rsp
			pc += 4
		case word&0xffffff == 0xe58948: // mov %rsp,%rbp
			pc += 3
		case byte(word) == 0x55, byte(word) == 0x50: // push %rbp; push %rax
			pc++
		case byte(word) == 0xbf: // mov $address,%edi
			return symbolize.Address(uint32(word >> 8))
		case word&0xc7ffff == 0x058d48: // lea address(%rip),%reg
			return pc + 7 + symbolize.Address(int32(word>>24))
		case word&0xc7ffff == 0x058b48: // mov slot(%rip),%reg
			return symbolize.Address(im.word(pc + 7 + symbolize.Address(int32(word>>24))))
		default:
			return 0
		}
	}
	return 0
}

// argumentARM64 follows what the instructions before the first branch put in x0.
func (im *image) argumentARM64(pc symbolize.Address) (x0 symbolize.Address) {
	const longest = 8
	for here := pc; here-pc < 4*longest; here += 4 {
		op := uint32(im.word(here))
		offset := symbolize.Address(int64(op>>5&0x7ffff<<2|op>>29&3) << 43 >> 43)
		switch {
		case op&0x7c000000 == 0x14000000: // b, bl
			return x0
		case op&0x9f00001f == 0x90000000: // adrp x0, page
			x0 = here&^0xfff + offset<<12
		case op&0x9f00001f == 0x10000000: // adr x0, address
			x0 = here + offset
		case op&0xffc003ff == 0x91000000: // add x0, x0, #n
			x0 += symbolize.Address(op >> 10 & 0xfff)
		case op&0xffc003ff == 0xf9400000: // ldr x0, [x0, #n]
			x0 = symbolize.Address(im.word(x0 + symbolize.Address(op>>10&0xfff)*wordSize))
		}
	}
	return 0
}
