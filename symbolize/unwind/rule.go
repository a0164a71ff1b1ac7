package unwind

import (
	"encoding/binary"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// How a value of the caller's is found.
const (
	unchanged uint16 = iota
	undefined        // for the return address, this marks the outermost frame
	unknown          // it takes an expression that rules cannot hold
	sum              // base + offset
	saved            // the word at base + offset
	plt              // base + offset, and 8 more from the byte of a PLT entry that rule.addend names
)

// baseCFA is the base that is no register: the canonical frame address, which is the stack pointer at the call.
const baseCFA = 0xffff

// A recipe gives one value of the caller's from the callee's registers and memory.
type recipe struct {
	how, base uint16
	offset    int32
}

// The registers that rules restore. No compiler bases the frame of a function that makes calls on any other.
const (
	slotReturn = iota
	slotFrame
	slotStack
	slotBase // rbx or x19, on which the dynamic linker's and some runtimes' assembly bases its frames
	slots
)

// The flags of a rule.
const (
	// flagInterrupts marks a function that a runtime calls in the name of an instruction that is no call.
	flagInterrupts uint32 = 1 << iota
)

// A rule says how to find the caller from one stretch of code. It has no padding, so it hashes as plain memory.
type rule struct {
	cfa       recipe
	addend    int32 // added to a saved CFA
	flags     uint32
	registers [slots]recipe
}

func (r recipe) appendTo(dst []byte) []byte {
	return binary.AppendVarint(binary.AppendUvarint(append(dst, byte(r.how)), uint64(r.base+1)), int64(r.offset))
}

func readRecipe(c *cursor.Cursor) recipe {
	return recipe{uint16(c.U8()), uint16(c.Uleb()) - 1, int32(c.Varint())}
}

func (r *rule) appendTo(dst []byte) []byte {
	dst = append(binary.AppendVarint(r.cfa.appendTo(dst), int64(r.addend)), byte(r.flags))
	for _, register := range r.registers {
		dst = register.appendTo(dst)
	}
	return dst
}

func readRule(data []byte) (r rule) {
	c := cursor.Cursor{Data: data}
	r.cfa, r.addend, r.flags = readRecipe(&c), int32(c.Varint()), uint32(c.U8())
	for i := range r.registers {
		r.registers[i] = readRecipe(&c)
	}
	return r
}
