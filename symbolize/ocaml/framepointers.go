package ocaml

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// judgeFramePointers looks at how the OCaml functions that make calls begin. Only the compiler's own
// configuration decides, and nothing records it. The runtime's C functions follow their own flags.
func judgeFramePointers(s *index.Summary, arch string, memory *object.Memory, functions []function) {
	const prologueSize = 64 // from OCaml 5 a check of the stack's size may come first
	var setsUp func(prologue []byte) bool
	switch arch {
	case "x86_64":
		setsUp = setsUpRBP
	case "aarch64":
		setsUp = setsUpX29
	default:
		return
	}
	callers, framed := 0, 0
	for i := range functions {
		f := &functions[i]
		if f.Size() == 0 || !slices.ContainsFunc(f.descriptors, func(d descriptor) bool { return !d.allocates }) {
			continue
		}
		code := memory.At(f.Start)
		if callers++; setsUp(code[:min(uint64(len(code)), f.Size(), prologueSize)]) {
			framed++
		}
	}
	if callers > 0 {
		unwind.SetFramePointers(s, 2*framed > callers)
	}
}

func setsUpRBP(prologue []byte) bool {
	return bytes.Contains(prologue, []byte("\x55\x48\x89\xe5")) // push %rbp; mov %rsp, %rbp
}

func setsUpX29(prologue []byte) bool {
	for ; len(prologue) >= 4; prologue = prologue[4:] {
		if binary.LittleEndian.Uint32(prologue)&0xff8003ff == 0x910003fd { // add x29, sp, #n
			return true
		}
	}
	return false
}
