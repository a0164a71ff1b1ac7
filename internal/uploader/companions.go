package uploader

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/pairing"
)

// readNamed adds a file that the user named and, where debuggers would find them, the files that complete it.
func (f *Finder) readNamed(ctx context.Context, name string) error {
	files := f.read(ctx, name, true)
	if len(files) == 1 && files[0].Disk == name && files[0].Err == nil {
		for i := 0; i < len(files); i++ { // a debug file has companions of its own
			for _, companion := range f.companionsOf(ctx, files[i]) {
				if !slices.ContainsFunc(files, func(file *pairing.File) bool { return file.SHA256 == companion.SHA256 }) {
					files = append(files, companion)
				}
			}
		}
	}
	f.add(files...)
	return ctx.Err()
}

// companionsOf takes a path from a binary only as a place to look: the file there must prove that it belongs.
func (f *Finder) companionsOf(ctx context.Context, owner *pairing.File) (found []*pairing.File) {
	if owner.IsCompanion() {
		return nil
	}
	tried := map[string]bool{filepath.Clean(owner.Disk): true}
	held := map[uint64]bool{}
	try := func(places ...string) {
		for _, place := range places {
			info, err := os.Stat(place)
			if tried[place] || err != nil || !info.Mode().IsRegular() || f.excludes(filepath.Base(place)) {
				continue
			}
			tried[place] = true
			for _, file := range f.read(ctx, place, false) {
				if file.Err == nil && file.Disk == place && file.Completes(owner) {
					found = append(found, file)
					for _, id := range file.Links().Splits {
						held[id] = true
					}
				}
			}
		}
	}
	self := filepath.Clean(owner.Disk)
	folder, name := filepath.Split(self)
	from := func(folder, link string) string {
		if filepath.IsAbs(link) {
			return filepath.Clean(link)
		}
		return filepath.Join(folder, link)
	}
	link, links := owner.Identities[0].DebugLink, owner.Links()
	try(self+".debug", strings.TrimSuffix(self, filepath.Ext(self))+".pdb", filepath.Join(self+".dSYM", "Contents", "Resources", "DWARF", name),
		from(folder, link), filepath.Join(folder, ".debug", link),
		from(folder, links.Supplement), filepath.Join(folder, filepath.Base(links.Supplement)),
		strings.TrimSuffix(self, ".debug")+".dwp")
	for _, skeleton := range links.Skeletons {
		for _, place := range []string{from(skeleton.Directory, skeleton.Name), from(folder, skeleton.Name), filepath.Join(folder, filepath.Base(skeleton.Name))} {
			if !held[skeleton.ID] {
				try(place)
			}
		}
	}
	return found
}
