package golang

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A Frame is what the runtime knows about walking through one function.
type Frame struct {
	symbolize.Range
	Name string
	// Outermost marks a function that nothing called, and SwitchesStack one that sets the stack pointer as it likes.
	Outermost, SwitchesStack bool
	// Sizes cover the function, in order.
	Sizes []FrameSize
}

// A FrameSize says how far the stack pointer has moved since the function's entry, from an address on.
type FrameSize struct {
	Address symbolize.Address
	Bytes   int32
}

// Frames visits a program's Go functions in the table's order, which is by address. Each is good only during its visit.
func Frames(p *object.Program, visit func(*Frame)) (err error) {
	if p.Executable == nil || !mayBeGo(p.Executable) {
		return nil
	}
	memory, err := p.Memory()
	if err != nil {
		return err
	}
	defer cursor.Catch(&err, "Go's function table")
	t := findTable(p.Executable, memory)
	if t == nil {
		return nil
	}
	const sizesOffset, flagTopFrame, flagSPWrite = 16, 1, 2
	flagsOffset := 41
	if t.isOld {
		flagsOffset = 37
	}
	var f Frame
	for i := range t.count {
		raw, start := t.functions[t.u32(t.functions, 8*i+4):], t.text.Start+symbolize.Address(t.u32(t.functions, 8*i))
		next := t.text.Start + symbolize.Address(t.u32(t.functions, 8*i+8))
		f = Frame{
			Range: symbolize.Range{Start: start, End: start}, Name: cursor.CString(t.names, uint64(t.u32(raw, 4))),
			Outermost: raw[flagsOffset]&flagTopFrame != 0, SwitchesStack: raw[flagsOffset]&flagSPWrite != 0, Sizes: f.Sizes[:0],
		}
		for r := range t.eachRun(start, t.u32(raw, sizesOffset)) {
			if r.Start >= next || r.Start >= r.End {
				break
			}
			f.Sizes, f.End = append(f.Sizes, FrameSize{r.Start, r.value}), min(r.End, next)
		}
		if len(f.Sizes) > 0 {
			visit(&f)
		}
	}
	return nil
}
