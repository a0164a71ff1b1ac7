package unwind

// A machine is what unwinding needs to know of an architecture. Registers go by their DWARF numbers.
type machine struct {
	link, frame, stack, base uint16 // link is the column of the return address

	// atEntry is the rule at any function's first instruction.
	atEntry rule

	// sigreturn is the code of a signal trampoline.
	sigreturn string
	// A trampoline's stack pointer is at Linux's signal frame, which has the interrupted registers at
	// contextOffset, and at markOffset a word that is always mark in the bits of markMask.
	context                                   Layout
	contextOffset, markOffset, mark, markMask uint64
}

var (
	x86 = &machine{
		link: 16, frame: 6, stack: 7, base: 3,
		atEntry:       rule{cfa: recipe{sum, 7, 8}, registers: [slots]recipe{slotReturn: {saved, baseCFA, -8}, slotStack: {sum, baseCFA, 0}}},
		sigreturn:     "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov $15, %rax; syscall
		context:       Layout{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, PC},
		contextOffset: 40,
		markOffset:    184, mark: 0x2b<<48 | 0x33, markMask: 0xffff<<48 | 0xffff, // ss and cs
	}
	arm64 = &machine{
		link: 30, frame: 29, stack: 31, base: 19,
		atEntry:       rule{cfa: recipe{sum, 31, 0}, registers: [slots]recipe{slotStack: {sum, baseCFA, 0}}},
		sigreturn:     "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8, #139; svc #0
		context:       ARM64Layout,
		contextOffset: 312,
		markOffset:    592, mark: 528<<32 | 0x46508001, markMask: 1<<64 - 1, // the header of the vector registers
	}
)

// machineOf is nil for an architecture whose stacks are not walked.
func machineOf(arch string) *machine {
	switch arch {
	case "x86_64":
		return x86
	case "aarch64":
		return arm64
	}
	return nil
}

// slotRegisters lists the register of each slot of a rule.
func (m *machine) slotRegisters() [slots]uint16 {
	return [slots]uint16{slotReturn: m.link, slotFrame: m.frame, slotStack: m.stack, slotBase: m.base}
}
