package unwind

// A step finds the registers of a frame's caller.
type step struct {
	*machine
	memory Memory
	callee *Registers
	cfa    uint64
	// lacking says that the step needed memory that was not captured.
	lacking bool
}

func (s *step) word(address uint64) (uint64, bool) {
	value, captured := s.memory.Word(address)
	s.lacking = s.lacking || !captured
	return value, captured
}

// address is a recipe's base plus its offset.
func (s *step) address(r recipe) (uint64, bool) {
	base, known := s.cfa, true
	if r.base != baseCFA {
		base, known = s.callee.get(r.base)
	}
	return base + uint64(r.offset), known
}

func (s *step) findCFA(r *rule) (ok bool) {
	s.cfa, ok = s.address(r.cfa)
	switch savedFrame := r.registers[slotFrame]; {
	case r.cfa.how == sum && !ok && savedFrame.how == saved && savedFrame.base == baseCFA:
		// After a step by frame pointer on aarch64, sp is lost, but the frame pointer points at its own saved value.
		s.cfa, ok = s.address(recipe{sum, s.frame, -savedFrame.offset})
	case !ok, r.cfa.how == sum:
	case r.cfa.how == saved:
		s.cfa, ok = s.word(s.cfa)
		s.cfa += uint64(r.addend)
	case r.cfa.how == plt:
		if int32(s.callee.PC&15) >= r.addend {
			s.cfa += 8
		}
	default:
		return false
	}
	return ok
}

func (s *step) restore(register uint16, r recipe) (uint64, bool) {
	switch r.how {
	case unchanged:
		return s.callee.get(register)
	case sum:
		return s.address(r)
	case saved:
		address, ok := s.address(r)
		if !ok {
			return 0, false
		}
		if value, captured := s.memory.Word(address); captured {
			return value, true
		}
		// GCC's rules go on naming the slot of a register that an epilogue has popped, and perf captures nothing below sp.
		if sp, known := s.callee.get(s.stack); known && address < sp {
			return s.callee.get(register)
		}
		s.lacking = true
	}
	return 0, false
}

func (s *step) byRule(r *rule, caller *Registers) (ok bool) {
	if !s.findCFA(r) {
		return false
	}
	if caller.PC, ok = s.restore(s.link, r.registers[slotReturn]); !ok {
		return false
	}
	for slot, register := range s.slotRegisters() {
		if slot == slotReturn {
			continue // the call overwrote what the caller had in the link register
		}
		if value, known := s.restore(register, r.registers[slot]); known {
			caller.Set(int(register), value)
		}
	}
	return true
}

// byFramePointer reads the pair of a frame pointer and a return address that the frame pointer points at.
func (s *step) byFramePointer(caller *Registers) bool {
	fp, known := s.callee.get(s.frame)
	if sp, _ := s.callee.get(s.stack); !known || fp == 0 || fp%8 != 0 || fp < sp {
		return false
	}
	next, ok := s.memory.Word(fp)
	if caller.PC, known = s.memory.Word(fp + 8); !ok || !known {
		return false
	}
	caller.Set(int(s.frame), next)
	if s.machine == x86 {
		caller.Set(int(s.stack), fp+16)
	} else {
		caller.values[s.stack] = fp + 16 // the pair may be anywhere in the frame, so this is only a lower bound
	}
	return true
}

// atSignalFrame reports whether the stack pointer is at a signal frame, which finds a trampoline in code that was not uploaded.
func (s *step) atSignalFrame() bool {
	sp, known := s.callee.get(s.stack)
	word, _ := s.memory.Word(sp + s.markOffset)
	return known && word&s.markMask == s.mark
}

func (s *step) bySignalFrame(caller *Registers) bool {
	sp, known := s.callee.get(s.stack)
	for i := 0; known && i < len(s.context); i++ {
		var value uint64
		value, known = s.word(sp + s.contextOffset + 8*uint64(i))
		s.context.Set(caller, i, value)
	}
	return known
}
