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

// Frames lists a program's Go functions in the table's order, which is by address.
func Frames(p *object.Program) (frames []Frame, err error) {
	if p.Executable == nil || !mayBeGo(p.Executable) {
		return nil, nil
	}
	memory, err := p.Memory()
	if err != nil {
		return nil, err
	}
	defer cursor.Catch(&err, "Go's function table")
	t := findTable(p.Executable, memory)
	if t == nil {
		return nil, nil
	}
	const sizesOffset, flagTopFrame, flagSPWrite = 16, 1, 2
	flagsOffset := 41
	if t.isOld {
		flagsOffset = 37
	}
	frames = make([]Frame, 0, t.count)
	var sizes []FrameSize
	for i := range t.count {
		raw, start := t.functions[t.u32(t.functions, 8*i+4):], t.text.Start+symbolize.Address(t.u32(t.functions, 8*i))
		next := t.text.Start + symbolize.Address(t.u32(t.functions, 8*i+8))
		f := Frame{
			Range: symbolize.Range{Start: start, End: start}, Name: cursor.CString(t.names, uint64(t.u32(raw, 4))),
			Outermost: raw[flagsOffset]&flagTopFrame != 0, SwitchesStack: raw[flagsOffset]&flagSPWrite != 0,
		}
		first := len(sizes)
		for r := range t.eachRun(start, t.u32(raw, sizesOffset)) {
			if r.Start >= next || r.Start >= r.End {
				break
			}
			sizes, f.End = append(sizes, FrameSize{r.Start, r.value}), min(r.End, next)
		}
		if f.Sizes = sizes[first:]; len(f.Sizes) > 0 {
			frames = append(frames, f)
		}
	}
	return frames, nil
}
