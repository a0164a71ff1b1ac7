package unwind

// A machine is what unwinding needs to know of an architecture. Registers go by their DWARF numbers.
type machine struct {
	link, frame, stack, base uint16 // link is the column of the return address
	// sigreturn is the code of a signal trampoline.
	sigreturn string
}

var (
	x86 = &machine{link: 16, frame: 6, stack: 7, base: 3,
		sigreturn: "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"} // mov $15, %rax; syscall
	arm64 = &machine{link: 30, frame: 29, stack: 31, base: 19,
		sigreturn: "\x68\x11\x80\xd2\x01\x00\x00\xd4"} // mov x8, #139; svc #0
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
