package unwind

import (
	"context"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A Method is how a frame was found.
type Method string

// The methods.
const (
	ByRegisters     Method = "registers"      // the thread's own program counter
	ByRules         Method = "unwind_table"   // the callee's call frame information
	ByFramePointer  Method = "frame_pointer"  // frames that keep none may be missing before it
	BySignalContext Method = "signal_context" // the registers that the kernel saved for a handler
	ByBadCall       Method = "bad_call"       // it called an address that holds no code
	ByCallSites     Method = "call_sites"     // it left by a tail call
)

// A Frame is one frame of a walk.
type Frame struct {
	Address symbolize.Address // at run time
	Return  bool              // the address is the one after a call
	Signal  bool              // the address is in a signal trampoline
	FoundBy Method

	code     Code
	function symbolize.Range // at link time; empty if no rule covers the frame
}

// Instruction is an address in the instruction that was running. A call may be the last of a function, or of an image.
func (f *Frame) Instruction() symbolize.Address {
	if f.Return {
		return f.Address - 1
	}
	return f.Address
}

// Code is what a process had at an address.
type Code struct {
	// Index is nil if the address is in no build that is at hand.
	Index *index.Index
	// Link is the link-time address in that build.
	Link symbolize.Address
	// Executable is false if the address is known to hold no code.
	Executable bool
}

// A Space is a process's address space.
type Space interface {
	Code(address symbolize.Address) Code
}

// An Ending is why a walk stopped.
type Ending uint8

// The endings.
const (
	Complete    Ending = iota
	NoRule             // the last frame has no usable rule, and no frame pointer leads on
	NoMemory           // the rest of the stack was not captured
	Overwritten        // the stack holds something else where a return address belongs
	TooDeep
)

// A Walker walks stacks of one architecture, and remembers the rules that it has looked up. It is for one goroutine.
type Walker struct {
	// SignatureMask has the bits of a return address that pointer authentication may have set.
	SignatureMask uint64

	machine *machine
	readers map[*index.Index]*tableReader
	sites   map[siteKey]*site
}

// A siteKey tells a return address from an exact one by the instruction before it.
type siteKey struct {
	index                *index.Index
	address, instruction symbolize.Address
}

// A site is all that a build says about one address in a stack.
type site struct {
	rule       *rule
	function   symbolize.Range
	trampoline bool
	noCall     bool // it is meant as a return address, but follows no call
}

// NewWalker starts walking stacks of an architecture, named as builds name it.
func NewWalker(arch string) (*Walker, error) {
	w := &Walker{machine: machineOf(arch), readers: map[*index.Index]*tableReader{}, sites: map[siteKey]*site{}}
	switch w.machine {
	case nil:
		return nil, fmt.Errorf("%w: stacks are unwound on x86_64 and aarch64, not on %.40q; send a debugger's backtrace instead", symbolize.ErrUnsupported, arch)
	case arm64:
		w.SignatureMask = 0xffff << 48
	}
	return w, nil
}

// maxStackSwitches bounds how often a walk may go to a frame that is not further up the same stack, and so ends every loop.
const maxStackSwitches = 256

// Walk appends a thread's frames, innermost first and at most limit of them.
func (w *Walker) Walk(ctx context.Context, frames []Frame, space Space, memory Memory, registers Registers, limit int) ([]Frame, Ending, error) {
	frame := Frame{Address: symbolize.Address(registers.PC), FoundBy: ByRegisters}
	at, err := w.place(ctx, space, &frame)
	for switches := 0; err == nil; limit-- {
		if limit <= 0 || switches > maxStackSwitches {
			return frames, TooDeep, nil
		}
		s := step{machine: w.machine, memory: memory, callee: &registers}
		if at.trampoline || frame.Return && at.rule == nil && s.atSignalFrame() {
			frame.Signal, frame.Return = true, false
		}
		frames = append(frames, frame)

		var caller Registers
		method, ending := s.run(&frame, at.rule, &caller)
		if method == "" {
			return frames, ending, nil
		}
		interrupted := method == BySignalContext || method == ByRules && at.rule.flags&flagInterrupts != 0
		if caller.PC == 0 && !interrupted {
			return frames, Complete, nil
		}
		if !interrupted {
			caller.PC &^= w.SignatureMask
		} else if sp, _ := caller.get(w.machine.stack); method == ByRules && w.machine == arm64 {
			// Go's runtime pushed the link register before it made the call.
			link, _ := memory.Word(sp)
			caller.Set(int(arm64.link), link)
			caller.Set(int(arm64.stack), sp+16)
		}
		// Only a runtime that keeps a stack of its own, as GHC's does, returns to code that made no call.
		needsCall := method != ByRules || at.rule.registers[slotStack] == w.machine.atEntry.registers[slotStack]
		frame = Frame{Address: symbolize.Address(caller.PC), Return: !interrupted, FoundBy: method}
		if at, err = w.place(ctx, space, &frame); err == nil && frame.Return && (!frame.code.Executable || at.noCall && needsCall) {
			if method == ByFramePointer {
				return frames, NoRule, nil
			}
			return frames, Overwritten, nil
		}
		if sp := w.machine.stack; caller.values[sp] <= registers.values[sp] && needsCall {
			switches++
		}
		registers = caller
	}
	return frames, Complete, err
}

// run steps by the best method that the frame allows. With no method, it says why the walk ends.
func (s *step) run(frame *Frame, r *rule, caller *Registers) (Method, Ending) {
	switch {
	case frame.Signal:
		if s.bySignalFrame(caller) {
			return BySignalContext, Complete
		}
	case !frame.code.Executable:
		if s.byRule(&s.atEntry, caller) {
			return ByBadCall, Complete
		}
	case r != nil && r.registers[slotReturn].how == undefined:
		return "", Complete
	case r != nil && s.byRule(r, caller):
		return ByRules, Complete
	case !s.lacking && s.byFramePointer(caller):
		return ByFramePointer, Complete
	}
	if s.lacking {
		return "", NoMemory
	}
	return "", NoRule
}

// place finds a frame's code, and what its build says of it.
func (w *Walker) place(ctx context.Context, space Space, frame *Frame) (at *site, err error) {
	inside := frame.Instruction()
	if frame.code = space.Code(inside); !frame.code.Executable {
		inside, frame.code = frame.Address, space.Code(frame.Address) // a trampoline may be the first code of its page
	}
	if frame.code.Index == nil {
		return &nowhere, nil
	}
	frame.code.Link += frame.Address - inside
	key := siteKey{frame.code.Index, frame.code.Link, frame.code.Link - (frame.Address - frame.Instruction())}
	if at = w.sites[key]; at == nil {
		if at, err = w.lookUp(ctx, frame.code, frame.Return); err != nil {
			return nil, err
		}
		w.sites[key] = at
	}
	frame.function = at.function
	return at, nil
}

var nowhere site

func (w *Walker) lookUp(ctx context.Context, code Code, isReturn bool) (*site, error) {
	reader := w.readers[code.Index]
	if reader == nil {
		reader = newTableReader(code.Index)
		w.readers[code.Index] = reader
	}
	at, address := &site{}, code.Link
	var err error
	if at.trampoline, err = isTrampoline(ctx, reader.trampolines, address); at.trampoline || err != nil {
		return at, err
	}
	if isReturn {
		address--
	}
	if at.rule, at.function, err = reader.ruleAt(ctx, address); err != nil || !isReturn {
		return at, err
	}
	verdicts, err := calls.FollowCall(ctx, code.Index, []symbolize.Address{code.Link})
	if err != nil {
		return nil, err
	}
	// Go starts each goroutine as if runtime.goexit, which is outermost, had called it.
	at.noCall = verdicts[0] == calls.No && (at.rule == nil || at.rule.registers[slotReturn].how != undefined)
	return at, nil
}

// LeafCaller gives the return address of a function that still has it in the link register. A chain of frame pointers lacks that caller.
func (w *Walker) LeafCaller(ctx context.Context, space Space, registers Registers) (address symbolize.Address, found bool, err error) {
	link, known := registers.get(w.machine.link)
	if !known {
		return 0, false, nil
	}
	at, err := w.place(ctx, space, &Frame{Address: symbolize.Address(registers.PC)})
	if err != nil || at.rule == nil {
		return 0, false, err
	}
	return symbolize.Address(link &^ w.SignatureMask), at.rule.registers[slotReturn].how == unchanged, nil
}
