package ghc

import (
	"cmp"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A staticClosure is a closure that the compiler laid out in the file's data.
type staticClosure struct {
	address symbolize.Address
	table   *table
}

// findStaticClosures lists, by address, the words of data that are info pointers and lie in none of the other
// places that hold those: the map and the linker's tables.
func (im *image) findStaticClosures(f *object.File, others []symbolize.Range) (closures []staticClosure) {
	for _, s := range f.Sections {
		if s.Name == ".got" || s.Name == ".got.plt" {
			others = append(others, s.Range())
		}
	}
	slices.SortFunc(others, func(a, b symbolize.Range) int { return cmp.Compare(a.Start, b.Start) })
	for start, data := range im.data {
		for i := range len(data) / wordSize {
			address := start + symbolize.Address(i*wordSize)
			for len(others) > 0 && others[0].End <= address {
				others = others[1:]
			}
			if len(others) > 0 && others[0].Contains(address) {
				continue
			}
			if t := im.find(pointer(data, i)); t != nil && t.kind.canBeStatic() {
				closures = append(closures, staticClosure{address, t})
			}
		}
	}
	return closures
}
