package stack

import "github.com/wherefrom/wherefrom/symbolize"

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
	// Line is where a text holds the frame, counted from 1.
	Line int `json:"line,omitempty"`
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
)

// Link turns a run-time address into a link-time address of the image's build. It is false if the image does not hold it.
func (m *Image) Link(build *Build, address symbolize.Address) (symbolize.Address, bool) {
	for _, mapping := range m.Mappings {
		if mapping.Start <= address && address < mapping.End {
			return build.addressOf(mapping.Offset + symbolize.FileOffset(address-mapping.Start))
		}
	}
	loaded := loadedImage{Image: *m, build: build}
	loaded.bias = loaded.loadBias()
	holds, _ := loaded.holds(address)
	return address - loaded.bias, holds && len(m.Mappings) == 0
}

func (b *Build) addressOf(offset symbolize.FileOffset) (symbolize.Address, bool) {
	for _, s := range b.Index.Summary().Segments {
		if offset >= s.Offset && uint64(offset-s.Offset) < s.FileSize {
			return s.Address + symbolize.Address(offset-s.Offset), true
		}
	}
	return 0, false
}
