// Package object is what readers know of a file, whatever its container: sections, segments and symbols.
package object

import (
	"bytes"
	"iter"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// An Input is the bytes of one file.
type Input struct {
	// Data is usually mapped, so only the pages that are touched take up memory.
	Data []byte
	Releaser
	// MaxInflated bounds the total size of the file's compressed parts. 0 means no bound.
	MaxInflated int64
}

// A File is one program, or one description of a program, in an [Input].
//
// A container's Open function makes it from headers alone, as the server calls that on every upload; the
// functions in it do the costly work later. Open gives no files and no error for an input of another format.
type File struct {
	// Identity may leave Layout and Code empty if the file has code sections, from which they follow.
	symbolize.Identity
	// Releaser is the input's. A container's Open need not set it.
	Releaser

	BigEndian   bool
	PointerSize int
	// Sections go by their ELF names where they have one, such as .debug_info, .eh_frame or .gopclntab.
	Sections []*Section
	Segments []Segment
	// TableBias is added, wrapping, to the addresses that the file's DWARF or Go table holds. It is 0 unless
	// the format counts addresses from another base than they do, as PE and WebAssembly do.
	TableBias symbolize.Address

	// Symbols reads the symbol tables. It may be nil.
	Symbols func() (SymbolList, error)
	// Relocate applies the file's dynamic relocations as if it were loaded at its link-time addresses. It may be nil.
	Relocate func(*Memory) error
	// Read adds the entries of a format that is a table itself, such as a provenance map. It may be nil.
	Read func(*index.Builder, *Program) error
}

// A Segment is a [symbolize.Segment] with its bytes, which a debug file lacks.
type Segment struct {
	symbolize.Segment
	Data []byte
}

// Occurrences yields the address of each place where some bytes stand in the segment.
func (s *Segment) Occurrences(pattern []byte) iter.Seq[symbolize.Address] {
	return func(yield func(symbolize.Address) bool) {
		for at := 0; ; at++ {
			found := bytes.Index(s.Data[at:], pattern)
			if at += found; found < 0 || !yield(s.Address+symbolize.Address(at)) {
				return
			}
		}
	}
}

// Section is the first section of this name whose bytes are in the file, or nil.
func (f *File) Section(name string) *Section {
	if i := slices.IndexFunc(f.Sections, func(s *Section) bool { return s.Name == name && s.Data != nil }); i >= 0 {
		return f.Sections[i]
	}
	return nil
}

// CodeRanges lists the code sections or, in a file with none, the code segments.
func (f *File) CodeRanges() (code symbolize.Ranges) {
	for _, s := range f.Sections {
		if s.Code && s.Size > 0 {
			code = append(code, s.Range())
		}
	}
	if len(code) > 0 {
		return code
	}
	for _, s := range f.Segments {
		if s.Code {
			code = append(code, s.Range())
		}
	}
	return code
}
