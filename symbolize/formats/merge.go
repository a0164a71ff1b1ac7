package formats

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A source is a file with the input that it came from.
type source struct {
	*object.File
	path string
	data []byte
}

// richness is how much a file can say, whether or not it is compressed.
func (s source) richness() (size uint64) {
	if len(s.Sections) == 0 {
		return uint64(len(s.data))
	}
	for _, section := range s.Sections {
		if section.Data != nil {
			size += section.Size
		}
	}
	return size
}

// compareSources puts companions last and otherwise the richer file first, or between equals the one with the lower hash.
func compareSources(a, b source) int {
	if a.Companion != b.Companion {
		if a.Companion {
			return 1
		}
		return -1
	}
	if order := cmp.Compare(b.richness(), a.richness()); order != 0 {
		return order
	}
	hashA, hashB := sha256.Sum256(a.data), sha256.Sum256(b.data)
	return bytes.Compare(hashA[:], hashB[:])
}

// merge makes one program of the files of one build: the one with this ID, or else the only one. It has no symbols yet.
func merge(sources []source, id symbolize.BuildID) (*object.Program, error) {
	slices.SortFunc(sources, compareSources)
	needed := map[symbolize.BuildID]bool{}
	for _, s := range sources {
		for _, need := range s.Needs {
			needed[need] = true
		}
	}
	var own, supplements []*object.File
	picked := id != ""
	for _, s := range sources {
		switch {
		case s.BuildID == "" || s.BuildID == id:
			own = append(own, s.File)
		case needed[s.BuildID]:
			supplements = append(supplements, s.File)
		case id == "":
			id, own = s.BuildID, append(own, s.File)
		case !picked:
			return nil, fmt.Errorf("%w: the files hold several builds, %s and %s; give the files of one, or name it by its build ID", symbolize.ErrInvalid, id, s.BuildID)
		}
	}
	if len(own) == 0 {
		return nil, fmt.Errorf("%w: none of the files belongs to build %s", symbolize.ErrInvalid, id)
	}
	if err := checkClashes(own); err != nil {
		return nil, err
	}

	return object.NewProgram(own, supplements, nil), nil
}

func readSymbols(files []*object.File) (*object.SymbolTable, error) {
	var lists []object.SymbolList
	for _, f := range files {
		if f.Symbols != nil {
			list, err := f.Symbols()
			if err != nil {
				return nil, object.Blame(f, err)
			}
			lists = append(lists, list)
		}
	}
	return object.NewSymbolTable(lists...), nil
}

func checkClashes(files []*object.File) error {
	if len(files) == 1 {
		return nil
	}
	var seen []symbolize.Identity
	for _, f := range files {
		id := identity(f)
		for _, other := range seen {
			if err := id.Clash(other); err != nil {
				return object.Blame(f, fmt.Errorf("%w: it is not of the same build as the other files: %w", symbolize.ErrInvalid, err))
			}
		}
		if !id.Companion {
			seen = append(seen, id)
		}
	}
	return nil
}
