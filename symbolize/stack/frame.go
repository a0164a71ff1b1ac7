package stack

import (
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A Frame is one address of a stack, with all that its producer knew of it.
type Frame struct {
	// Address is what the entry shows. Unless Link, Offset or Symbol is set, it is also the run-time address that is resolved.
	Address symbolize.Address `json:"address"`
	Role    Role              `json:"role,omitempty"`
	// Image is the place in the request's images of the one that holds the frame, counted from 1.
	// With 0, it is sought by Address among the images of the stack's process.
	Image int `json:"image,omitempty"`

	// At most one of these places the frame in its Image, wherever that was loaded.
	Link   *symbolize.Address    `json:"link_address,omitempty"`
	Offset *symbolize.FileOffset `json:"file_offset,omitempty"`
	Symbol *SymbolOffset         `json:"symbol,omitempty"`

	TailCall    bool   `json:"tail_call,omitempty"`
	SignalFrame bool   `json:"signal_frame,omitempty"`
	FoundBy     string `json:"found_by,omitempty"` // how an unwinder came to the frame

	// Known is what the report itself says of the frame. It is the answer unless a build has one.
	Known []symbolize.Frame `json:"known,omitempty"`
	// Code is the x86 instructions around the address, if the report shows them. They test a presumed build.
	Code *CodeBytes `json:"code,omitempty"`
	// Line is where a text holds the frame, counted from 1.
	Line int `json:"line,omitempty"`
	// Lines is how many lines, up to Line, it takes, if more than one.
	Lines int `json:"lines,omitempty"`
}

// A SymbolOffset is a place that is so many bytes past the start of a symbol.
type SymbolOffset struct {
	Name   string `json:"name"`
	Offset uint64 `json:"offset,omitempty"`
}

// A Role says how an address relates to the instruction that was running.
type Role string

// The roles of an address.
const (
	// Exact is the instruction itself: a pc, or an address that its producer has already stepped back.
	Exact Role = ""
	// Return is the address after a call.
	Return Role = "return"
	// Caller is a return address, unless the frame before is a signal trampoline, which its producer does not mark.
	Caller Role = "caller"
	// Moved is a Caller that its producer has stepped back, as the sanitizers do.
	Moved Role = "moved"
	// MaybeMoved is a Caller that its producer may have stepped back, unless it follows a signal trampoline.
	MaybeMoved Role = "maybe_moved"
	// Either is exact or a return address: the first of a bare list.
	Either Role = "either"
)

// OriginReport marks frames that a report itself names.
const OriginReport symbolize.Origin = "report"

func (f *Frame) check(images int) error {
	switch {
	case f.Image < 0 || f.Image > images:
		return fmt.Errorf("%w: a frame names image %d of %d", symbolize.ErrInvalid, f.Image, images)
	case f.Image == 0 && (f.Link != nil || f.Offset != nil || f.Symbol != nil):
		return fmt.Errorf("%w: a frame with link_address, file_offset or symbol must name its image", symbolize.ErrInvalid)
	}
	switch f.Role {
	case Exact, Return, Caller, Moved, MaybeMoved, Either:
		return nil
	}
	return fmt.Errorf("%w: %.40q is no role; give return, caller, moved, maybe_moved, either or none", symbolize.ErrInvalid, f.Role)
}

// framesOf spells out what a list of addresses means.
func framesOf(raw *Stack) []Frame {
	if raw.Addresses == nil {
		return raw.Frames
	}
	frames := make([]Frame, len(raw.Addresses))
	for i, address := range raw.Addresses {
		frames[i].Address = address
		if i > 0 || raw.FirstIsReturn {
			frames[i].Role = Caller
		}
	}
	return frames
}
