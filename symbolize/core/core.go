// Package core reads the ELF core dumps of 64-bit Linux processes, as the kernel, gdb and QEMU write them.
//
// A core's PT_LOAD segments are the process's memory. Its PT_NOTE segment holds:
//
//	NT_PRSTATUS       for each thread, the one that took the signal first: the signal at 12, the ID at 32, registers from 112
//	NT_PRPSINFO       the program's name, 16 bytes at 40
//	NT_SIGINFO        the signal's number at 0, its cause at 8 and the faulting address at 16
//	NT_AUXV           pairs of a key and a value, which say where the program is
//	NT_FILE           a count, a page size, (start, end, offset in pages) for each mapped file, and their paths
//	NT_ARM_PAC_MASK   which bits of a data pointer and of a code pointer are a signature
package core

import (
	"bytes"
	"cmp"
	stdelf "debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/elf"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// A Core is a dumped process. Only its methods read the bytes that it was opened from.
type Core struct {
	Arch    string
	Program string // its name, cut to 15 bytes
	Threads []Thread
	Images  []Image // the program first

	// Signal is what the first thread was stopped by, or 0. Fault is the address that it could not use, if that is the cause.
	Signal int
	Fault  *symbolize.Address
	// SignatureMask has the bits of a code pointer that are its signature, if the core says.
	SignatureMask uint64
	// FullSize is how long the file should be, if it is cut off, and else 0.
	FullSize uint64

	segments []segment // by address
	files    []mappedFile
	auxv     map[uint64]uint64
}

// A Thread is one thread as it was stopped.
type Thread struct {
	ID        int
	Registers unwind.Registers
}

type segment struct {
	symbolize.Range
	executable bool
	data       []byte // as much of its start as the core holds
}

// Open reads a core's headers and notes. It gives nil and no error for a file that is no core.
func Open(data []byte) (c *Core, err error) {
	const typeOffset = 16
	if !bytes.HasPrefix(data, []byte(stdelf.ELFMAG)) || len(data) < typeOffset+2 {
		return nil, nil
	}
	header := stdelf.FileHeader{Class: stdelf.Class(data[stdelf.EI_CLASS]), Data: stdelf.Data(data[stdelf.EI_DATA])}
	r := cursor.Cursor{Data: data, Pos: typeOffset, BigEndian: header.Data == stdelf.ELFDATA2MSB}
	if stdelf.Type(r.U16()) != stdelf.ET_CORE {
		return nil, nil
	}
	defer cursor.Catch(&err, "the core")
	header.Machine = stdelf.Machine(r.U16())
	dump := &Core{Arch: elf.Arch(header), auxv: map[uint64]uint64{}}
	layout := registerLayout(header)
	if layout == nil {
		return nil, fmt.Errorf("%w: this core is of %s, and those of 64-bit x86_64 and aarch64 are read; send gdb's `thread apply all bt` instead", symbolize.ErrUnsupported, dump.Arch)
	}
	noteRoom := len(data) // bounds the work on headers that all claim the same bytes
	for _, p := range programHeaders(data) {
		content := data[min(p.Off, uint64(len(data))):]
		if content = content[:min(p.Filesz, uint64(len(content)))]; uint64(len(content)) < p.Filesz {
			dump.FullSize = max(dump.FullSize, p.Off+p.Filesz)
		}
		switch stdelf.ProgType(p.Type) {
		case stdelf.PT_LOAD:
			extent := symbolize.Range{Start: symbolize.Address(p.Vaddr), End: symbolize.Address(p.Vaddr + p.Memsz)}
			dump.segments = append(dump.segments, segment{extent, stdelf.ProgFlag(p.Flags)&stdelf.PF_X != 0, content})
		case stdelf.PT_NOTE:
			if noteRoom -= len(content); noteRoom < 0 {
				cursor.Fail("its notes overlap")
			}
			for note := range elf.Notes(content, false, p.Align) {
				dump.readNote(note, layout)
			}
		}
	}
	if len(dump.Threads) == 0 && dump.FullSize > 0 {
		cursor.Fail("it is cut off after %d of %d bytes, before the registers of its first thread; send the whole file", len(data), dump.FullSize)
	} else if len(dump.Threads) == 0 {
		cursor.Fail("it holds no thread of a Linux process")
	}
	slices.SortFunc(dump.segments, func(a, b segment) int { return cmp.Compare(a.Start, b.Start) })
	dump.findImages()
	return dump, nil
}

// x86Layout is the kernel's user_regs_struct.
var x86Layout = unwind.Layout{15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5, unwind.Skip, unwind.PC, unwind.Skip, unwind.Skip, 7}

func registerLayout(h stdelf.FileHeader) unwind.Layout {
	switch {
	case h.Class != stdelf.ELFCLASS64 || h.Data != stdelf.ELFDATA2LSB:
	case h.Machine == stdelf.EM_X86_64:
		return x86Layout
	case h.Machine == stdelf.EM_AARCH64:
		return unwind.ARM64Layout
	}
	return nil
}

// programHeaders does not go through debug/elf, which refuses a file whose section headers are cut off.
func programHeaders(data []byte) []stdelf.Prog64 {
	const tableOffset, countOffset, headerSize, countIsElsewhere, infoOffset = 32, 56, 56, 0xffff, 44
	c := cursor.Cursor{Data: data, Pos: tableOffset}
	table, sections := c.U64(), c.U64()
	c.Pos = countOffset
	count := uint64(c.U16())
	if count == countIsElsewhere {
		c.Pos = int(sections) + infoOffset
		count = uint64(c.U32())
	}
	if table > uint64(len(data)) || count*headerSize > uint64(len(data))-table {
		cursor.Fail("it is cut off after %d bytes, inside its headers; send the whole file", len(data))
	}
	c.Pos = int(table)
	headers := make([]stdelf.Prog64, count)
	for i := range headers {
		headers[i] = stdelf.Prog64{Type: c.U32(), Flags: c.U32(), Off: c.U64(), Vaddr: c.U64(), Paddr: c.U64(), Filesz: c.U64(), Memsz: c.U64(), Align: c.U64()}
	}
	return headers
}

// The types of note.
const (
	noteStatus  = 1
	noteProcess = 3
	noteAuxv    = 6
	notePACMask = 0x406
	noteSignal  = 0x53494749
	noteFiles   = 0x46494c45
)

func (c *Core) readNote(note elf.Note, layout unwind.Layout) {
	if note.Owner != "CORE" && note.Owner != "LINUX" {
		return
	}
	at := func(offset int) *cursor.Cursor { return &cursor.Cursor{Data: note.Data, Pos: offset} }
	switch note.Type {
	case noteStatus:
		if len(c.Threads) == 0 {
			c.Signal = int(at(12).U16())
		}
		thread, registers := Thread{ID: int(at(32).U32())}, at(112)
		for i := range layout {
			layout.Set(&thread.Registers, i, registers.U64())
		}
		c.Threads = append(c.Threads, thread)
	case noteProcess:
		name, _, _ := bytes.Cut(at(40).Bytes(16), []byte{0})
		c.Program = string(name)
	case noteSignal:
		const fromKernelWithoutCause = 0x80
		if cause := int32(at(8).U32()); len(c.Threads) == 1 && isFault(int(at(0).U32())) && cause > 0 && cause < fromKernelWithoutCause {
			c.Fault = new(symbolize.Address(at(16).U64()))
		}
	case noteAuxv:
		for r := at(0); r.Left() >= 16; {
			key := r.U64()
			c.auxv[key] = r.U64()
		}
	case notePACMask:
		c.SignatureMask = at(8).U64()
	case noteFiles:
		c.files = readFiles(at(0))
	}
}

func (c *Core) segmentAt(address symbolize.Address) *segment {
	i := sort.Search(len(c.segments), func(i int) bool { return c.segments[i].Start > address }) - 1
	if i < 0 || !c.segments[i].Contains(address) {
		return nil
	}
	return &c.segments[i]
}

// bytesAt gives the dumped bytes from an address to the end of its segment.
func (c *Core) bytesAt(address symbolize.Address) []byte {
	s := c.segmentAt(address)
	if s == nil || uint64(address-s.Start) >= uint64(len(s.data)) {
		return nil
	}
	return s.data[address-s.Start:]
}

// Word reads eight bytes of the process's memory, if they were dumped.
func (c *Core) Word(address uint64) (value uint64, dumped bool) {
	data := c.bytesAt(symbolize.Address(address))
	if len(data) < 8 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(data), true
}

// MayBeCode reports whether an address may have been executable. Gdb leaves out the segments that it could read from a file.
func (c *Core) MayBeCode(address symbolize.Address) bool {
	if s := c.segmentAt(address); s != nil {
		return s.executable
	}
	i := sort.Search(len(c.files), func(i int) bool { return c.files[i].End > address })
	return i < len(c.files) && c.files[i].Contains(address)
}
