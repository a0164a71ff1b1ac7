// Package pairing decides which builds each of the files that come together belongs to, for the
// upload command and the server alike.
//
// Most files name their build. A .dwp or .dwo file goes with the binaries whose skeleton units have its
// units' IDs, and a debug file without a build ID with the executables whose debug link has its CRC.
package pairing

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

// A File is a binary on disk.
type File struct {
	// Path is where it came from, for people, and Disk where its bytes are.
	Path, Disk string
	Name       string
	SHA256     string
	Size       int64
	// Named says that the user asked for this very file, not for a folder or package that has it.
	Named bool
	// Identities are those of formats.Identify. After Pair there is one, with its ID, for each build.
	Identities []symbolize.Identity
	// Err says why the file goes to no build.
	Err error

	links *formats.Links
}

// Skipped reports whether the file is no binary or belongs to none, which fails only a file that was named.
func (f *File) Skipped() bool { return !f.Named && errors.Is(f.Err, symbolize.ErrUnsupported) }

// maxInflated bounds the memory for reading one file's links.
const maxInflated = 256 << 20

// Links returns the file's links. Damage to them is left for the indexer to report.
func (f *File) Links() *formats.Links {
	if f.links == nil {
		links, _ := formats.ReadLinks(f.Disk, maxInflated)
		f.links = &links
	}
	return f.links
}

// IsCompanion reports whether the file is split DWARF, which only completes a binary.
func (f *File) IsCompanion() bool { return f.Identities[0].Companion }

func (f *File) namesNone() bool { return f.Identities[0].BuildID == "" }

// Pair completes each file's Identities, or sets its Err. The given ID, which may be empty, is for
// the files that name no build and that no other file claims.
func Pair(files []*File, given symbolize.BuildID) {
	var binaries, companions []*File
	for _, f := range files {
		switch {
		case f.Err != nil:
		case f.namesNone() && f.IsCompanion():
			companions = append(companions, f)
		default:
			binaries = append(binaries, f)
		}
	}
	linked := debugLinks(binaries)
	for _, f := range binaries {
		if linked[f] == nil {
			f.standAlone(given)
		}
	}
	for debugFile, executables := range linked {
		debugFile.join(executables)
	}
	if len(companions) > 0 {
		pairSplits(companions, slices.DeleteFunc(binaries, func(f *File) bool { return f.Err != nil }), given)
	}
}

func (f *File) standAlone(given symbolize.BuildID) {
	if first := f.Identities[0]; !f.Named && f.namesNone() && !first.Executable && first.Layout == "" {
		// Any table of numbers may look like a provenance map, and must not leave the machine unasked.
		f.Err = model.Errorf(symbolize.ErrUnsupported, "it names no build and holds no code; if it is a provenance map, upload it by name")
		return
	}
	if !f.Named {
		given = ""
	}
	for i := range f.Identities {
		f.Identities[i].BuildID = cmp.Or(f.Identities[i].BuildID, given, symbolize.BuildID(f.SHA256))
	}
	isGiven := func(identity symbolize.Identity) bool {
		return identity.BuildID == given || slices.Contains(identity.Aliases, string(given))
	}
	if given != "" && !slices.ContainsFunc(f.Identities, isGiven) {
		f.Err = model.Errorf(symbolize.ErrInvalid, "it has the build ID %s, not %s; build_id is only for a file that names none", f.Identities[0].BuildID, given)
	}
}

// join puts a file that names no build into those of its owners.
func (f *File) join(owners []*File) {
	identity := f.Identities[0]
	f.Identities = nil
	for _, owner := range owners {
		for _, theirs := range owner.Identities {
			if !f.In(theirs.BuildID) {
				identity.BuildID = theirs.BuildID
				f.Identities = append(f.Identities, identity)
			}
		}
	}
}

// In reports whether the file belongs to a build.
func (f *File) In(id symbolize.BuildID) bool {
	return slices.ContainsFunc(f.Identities, func(identity symbolize.Identity) bool { return identity.BuildID == id })
}

// debugLinks gives the executables of each debug file that has no build ID.
func debugLinks(binaries []*File) map[*File][]*File {
	byCRC := map[uint32][]*File{}
	for _, f := range binaries {
		if identity := f.Identities[0]; len(binaries) > 1 && identity.BuildID == "" && identity.DebugLink != "" && !identity.DebugInfo {
			byCRC[f.Links().DebugCRC] = append(byCRC[f.Links().DebugCRC], f)
		}
	}
	linked := map[*File][]*File{}
	for _, f := range binaries {
		if len(byCRC) == 0 || !f.namesNone() || !f.Identities[0].DebugInfo {
			continue
		}
		for _, executable := range byCRC[f.crc()] {
			if f.Identities[0].Clash(executable.Identities[0]) == nil {
				linked[f] = append(linked[f], executable)
			}
		}
	}
	return linked
}

// crc is 0 for a file that cannot be read, which fails when it is sent.
func (f *File) crc() uint32 {
	file, err := os.Open(f.Disk)
	if err != nil {
		return 0
	}
	defer file.Close()
	hash := crc32.NewIEEE()
	_, _ = io.Copy(hash, file)
	return hash.Sum32()
}

// closest picks the file whose path ends most like the skeleton's, or else the first. GCC's ID
// leaves out the sizes of code, so two builds of one source can share it.
func closest(candidates []*File, skeleton dwarf.Skeleton) *File {
	wanted := path.Clean("/" + skeleton.Name)
	if !path.IsAbs(skeleton.Name) {
		wanted = path.Join("/", skeleton.Directory, skeleton.Name)
	}
	likeness := func(f *File) (parts int) {
		for a, b := path.Clean("/"+f.Path), wanted; a != "/" && path.Base(a) == path.Base(b); a, b = path.Dir(a), path.Dir(b) {
			parts++
		}
		return parts
	}
	return slices.MaxFunc(candidates, func(a, b *File) int { return likeness(a) - likeness(b) })
}

// pairSplits gives each skeleton unit one file, so the .dwo files in a binary's .dwp are not sent too.
func pairSplits(companions, binaries []*File, given symbolize.BuildID) {
	slices.SortStableFunc(companions, func(a, b *File) int { return len(b.Links().Splits) - len(a.Links().Splits) })
	holders := map[uint64][]*File{}
	byPath := map[string]*File{}
	for _, f := range companions {
		for _, id := range f.Links().Splits {
			holders[id] = append(holders[id], f)
		}
		byPath[f.Path] = f
	}
	owners, namesakes, spare := map[*File][]*File{}, map[*File][]*File{}, map[*File]bool{}
	for _, binary := range binaries {
		beside := byPath[strings.TrimSuffix(binary.Path, ".debug")+".dwp"]
		taken := map[*File]bool{}
		for _, skeleton := range binary.Links().Skeletons {
			candidates := holders[skeleton.ID]
			for _, f := range candidates {
				spare[f] = true
			}
			if slices.Contains(candidates, beside) {
				taken[beside] = true
			} else if len(candidates) > 0 {
				taken[closest(candidates, skeleton)] = true
			}
		}
		if len(binary.Links().Skeletons) == 0 || beside != nil && len(beside.Links().Splits) == 0 {
			namesakes[beside] = append(namesakes[beside], binary)
		}
		for f := range taken {
			owners[f] = append(owners[f], binary)
		}
	}
	for _, f := range companions {
		switch {
		case owners[f] != nil:
			f.join(owners[f])
		case namesakes[f] != nil:
			// Without IDs to compare, as for a stripped executable, the name decides. The indexer uses no unit that does not fit.
			f.join(namesakes[f])
		case spare[f]:
			f.Named, f.Err = false, model.Errorf(symbolize.ErrUnsupported, "another file has its units")
		case given != "":
			f.Identities[0].BuildID = given
		case f.Named:
			f.Err = model.Errorf(symbolize.ErrInvalid, "it completes a binary, but none that came with it; upload the two together, or give that binary's ID as ?build_id= or --build-id")
		default:
			f.Err = model.Errorf(symbolize.ErrUnsupported, "it is split DWARF of no binary that came with it")
		}
	}
}

// Stages gives the positions of the files that go to some build, in two lots. If the second is
// stored after the first, no build is indexed before the files that complete it are there.
func Stages(files []*File) (stages [2][]int) {
	needed := Needed(files)
	for i, f := range files {
		switch {
		case f.Err != nil:
		case f.IsCompanion() || needed[f.Identities[0].BuildID]:
			stages[0] = append(stages[0], i)
		default:
			stages[1] = append(stages[1], i)
		}
	}
	return stages
}

// Needed gives the builds that hold a part of the files' debug information, as dwz files do.
func Needed(files []*File) map[symbolize.BuildID]bool {
	needed := map[symbolize.BuildID]bool{}
	for _, f := range files {
		for _, identity := range f.Identities {
			for _, id := range identity.Needs {
				needed[id] = true
			}
		}
	}
	return needed
}

// RuledOut reports whether a file's whole content, which is nil if it is not at hand, shows that it is no binary.
func RuledOut(whole []byte) bool {
	if whole == nil {
		return false
	}
	_, err := formats.Identify(whole)
	return errors.Is(err, symbolize.ErrUnsupported)
}

// Completes reports, before Pair, whether the file holds debug information of another. Split DWARF
// always may, and is left for Pair to decide.
func (f *File) Completes(other *File) bool {
	if f.namesNone() {
		return f.IsCompanion() || debugLinks([]*File{f, other})[f] != nil
	}
	return slices.ContainsFunc(other.Identities, func(theirs symbolize.Identity) bool {
		return f.In(theirs.BuildID) || slices.ContainsFunc(theirs.Needs, f.In)
	})
}
