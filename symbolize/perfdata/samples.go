package perfdata

import (
	"encoding/binary"
	"math/bits"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// The fields that an event's samples may have, PERF_SAMPLE_*.
const (
	fieldIP = 1 << iota
	fieldThread
	fieldTime
	fieldAddress
	fieldCounters
	fieldChain
	fieldID
	fieldCPU
	fieldPeriod
	fieldStream
	fieldRaw
	fieldBranches
	fieldRegisters
	fieldStack
	fieldIdentifier = 1 << 16
)

// A Sample is one moment of one thread.
type Sample struct {
	Event   *Event
	Process *Process
	Thread  string // its name

	// Kernel and User are the chains that the kernel walked by frame pointers, or just the sampled address. Each
	// is an exact address and then return addresses. User is empty if the stack was captured instead.
	Kernel, User []symbolize.Address

	// Registers are those of user mode, if HasRegisters is set.
	Registers    unwind.Registers
	HasRegisters bool
	Stack        CapturedStack
}

// A CapturedStack is the top of a thread's stack.
type CapturedStack struct {
	Pointer uint64
	Data    []byte
}

// Word reads eight bytes of the stack.
func (s *CapturedStack) Word(address uint64) (value uint64, captured bool) {
	if offset := address - s.Pointer; offset < uint64(len(s.Data)) && len(s.Data[offset:]) >= 8 {
		return binary.LittleEndian.Uint64(s.Data[offset:]), true
	}
	return 0, false
}

// Samples visits the samples in order of time, until visit fails. A sample, and the mappings of its process, hold only during its visit.
func (r *Recording) Samples(visit func(*Sample) error) (err error) {
	defer cursor.Catch(&err, "the perf.data")
	m := newMachine(r.buildIDs)
	var s Sample
	for rec := range r.recordsByTime {
		if rec.kind != recordSample {
			m.apply(rec)
			continue
		}
		r.readSample(&s, rec, m)
		if err := visit(&s); err != nil {
			return err
		}
	}
	return nil
}

// The modes in a record's flags.
const (
	modeMask   = 7
	modeKernel = 1
	modeUser   = 2
)

func (r *Recording) readSample(s *Sample, rec record, m *machine) {
	e, c := r.eventOf(rec), &cursor.Cursor{Data: rec.body}
	*s = Sample{Event: e, Kernel: s.Kernel[:0], User: s.User[:0]}
	word := func(field uint64) uint64 {
		if e.has(field) {
			return c.U64()
		}
		return 0
	}
	word(fieldIdentifier)
	ip, ids := symbolize.Address(word(fieldIP)), word(fieldThread)
	s.Process, s.Thread = m.process(int32(ids)), m.threadName(int32(ids), int32(ids>>32))
	c.Bytes(e.size(fieldTime | fieldAddress | fieldID | fieldStream | fieldCPU | fieldPeriod))
	if e.has(fieldCounters) {
		e.skipCounters(c)
	}
	s.readChain(c.Sub(8 * c.Count(word(fieldChain), 8)))
	if e.has(fieldRaw) {
		c.Bytes(int(c.U32()))
	}
	if e.has(fieldBranches) {
		e.skipBranches(c)
	}
	if abi := word(fieldRegisters); abi != 0 {
		const abi64 = 2
		r.readRegisters(s, c)
		s.HasRegisters = abi&abi64 != 0
	}
	if size := word(fieldStack); size > 0 {
		data := c.Bytes(int(size))
		s.Stack.Data = data[:min(c.U64(), size)]
	}

	switch mode := rec.flags & modeMask; {
	case mode == modeKernel && len(s.Kernel) == 0:
		s.Kernel = append(s.Kernel, ip)
	case mode == modeUser && len(s.User) == 0 && (!s.HasRegisters || !e.has(fieldStack)):
		s.User = append(s.User, ip)
	}
}

// readChain splits a chain at its marks, which are small negative numbers, and leaves out guests' frames.
func (s *Sample) readChain(c cursor.Cursor) {
	const markKernel, markUser, lowestMark = -128, -512, -4095
	var part *[]symbolize.Address
	for c.Left() > 0 {
		switch word := int64(c.U64()); {
		case word == markKernel:
			part = &s.Kernel
		case word == markUser:
			part = &s.User
		case word < 0 && word >= lowestMark:
			part = nil
		case part != nil:
			*part = append(*part, symbolize.Address(word))
		}
	}
}

func (e *Event) skipCounters(c *cursor.Cursor) {
	const times, eachCounter, group = 0b11, 0b10100, 0b1000
	counters := 1
	if e.readFormat&group != 0 {
		counters = c.Count(c.U64(), 8)
	}
	c.Bytes(8 * (bits.OnesCount64(e.readFormat&times) + counters*(1+bits.OnesCount64(e.readFormat&eachCounter))))
}

func (e *Event) skipBranches(c *cursor.Cursor) {
	const hasIndex, hasCounters = 17, 19
	branches := c.Count(c.U64(), 24)
	c.Bytes(8 * (int(e.branchFields>>hasIndex&1) + branches*(3+int(e.branchFields>>hasCounters&1))))
}

// x86Layout is the kernel's perf_event_x86_regs.
var x86Layout = unwind.Layout{
	0, 3, 2, 1, 4, 5, 6, 7, unwind.PC, unwind.Skip, unwind.Skip, unwind.Skip, unwind.Skip, unwind.Skip, unwind.Skip, unwind.Skip,
	8, 9, 10, 11, 12, 13, 14, 15,
}

func (r *Recording) readRegisters(s *Sample, c *cursor.Cursor) {
	if r.Arch == "" {
		// A file that is cut off does not say, but only aarch64 has a general register with this number.
		const linkRegister = 30
		if r.Arch = "x86_64"; s.Event.registers>>linkRegister&1 != 0 {
			r.Arch = "aarch64"
		}
	}
	layout, stackPointer := x86Layout, 7
	if r.Arch == "aarch64" {
		layout, stackPointer = unwind.ARM64Layout, 31
	}
	for mask := s.Event.registers; mask != 0; mask &= mask - 1 {
		i, value := bits.TrailingZeros64(mask), c.U64()
		if layout.Set(&s.Registers, i, value); i == stackPointer {
			s.Stack.Pointer = value
		}
	}
}
