package unwind

import "github.com/wherefrom/wherefrom/symbolize/golang"

// addGoFunction makes rules from the runtime's own table. Unlike .debug_frame it survives stripping, and knows where stacks end and switch.
func addGoFunction(table *tableWriter, m *machine, f *golang.Frame) {
	if f.Start < table.at {
		return
	}
	table.begin(f.Start)
	for _, size := range f.Sizes {
		r := goRule(m, f, size.Bytes)
		table.addRow(size.Address, &r)
	}
	table.end(f.End)
}

func goRule(m *machine, f *golang.Frame, size int32) rule {
	r := m.atEntry
	r.cfa.offset += size
	switch {
	case size > 0 && m == x86:
		r.registers[slotFrame] = recipe{saved, baseCFA, -16}
	case size > 0:
		r.registers[slotReturn], r.registers[slotFrame] = recipe{saved, baseCFA, -size}, recipe{saved, baseCFA, -size - 8}
	}
	switch f.Name {
	case "runtime.sigtramp": // the runtime stops here, but the kernel's signal frame leads on
		return r
	case "runtime.sigpanic", "runtime.sigpanic0", "runtime.asyncPreempt":
		r.flags = flagInterrupts
	case "runtime.mcall", "runtime.morestack", "runtime.clone": // they go on upon another stack, and never return to their caller
		r.registers[slotReturn] = recipe{how: undefined}
		return r
	}
	switch {
	case f.Outermost:
		r.registers[slotReturn] = recipe{how: undefined}
	case f.SwitchesStack && size > 0:
		// The frame pointer still points into the stack that it left.
		r.cfa = recipe{sum, m.frame, -r.registers[slotFrame].offset}
	}
	return r
}
