package object

import (
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
)

// SizeFunctions is for symbol tables that hold no sizes. It lets each function that has none run to the
// next start or to the end of its section, so the symbols and the other starts must cover every function.
func (f *File) SizeFunctions(symbols []Symbol, otherStarts []symbolize.Address) {
	bounds := slices.Clone(otherStarts)
	for i := range symbols {
		if symbols[i].Kind != Label {
			bounds = append(bounds, symbols[i].Address)
		}
	}
	for _, code := range f.CodeRanges() {
		bounds = append(bounds, code.End)
	}
	slices.Sort(bounds)
	for i := range symbols {
		if s := &symbols[i]; s.Kind == Function && s.Size == 0 {
			if next, _ := slices.BinarySearch(bounds, s.Address+1); next < len(bounds) {
				s.Size, s.Padded = uint64(bounds[next]-s.Address), true
			}
		}
	}
}
