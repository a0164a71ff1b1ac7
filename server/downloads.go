package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Download is an uploaded file, open for reading. The caller closes its Content.
type Download struct {
	store.File
	Content store.Blob
}

// Wanted selects among the files of a build.
type Wanted struct {
	// What names such a file in an error: "executable".
	What    string
	Matches func(store.File) bool
}

// Executable selects the files of a format that hold the bytes that are loaded.
func Executable(format string) Wanted {
	return Wanted{"executable", func(f store.File) bool { return f.Identity.Format == format && f.Executable }}
}

// DebugFile selects the files of a format that hold debug information.
func DebugFile(format string) Wanted {
	return Wanted{"debug file", func(f store.File) bool { return f.Identity.Format == format && f.DebugInfo && !f.Identity.Companion }}
}

// Hashed selects the file that has this SHA-256.
func Hashed(sha256 string) Wanted {
	return Wanted{"file with that SHA-256", func(f store.File) bool { return f.SHA256 == sha256 }}
}

// OpenFile opens the best of the wanted files of the build that has this ID or
// alias, whether or not that is indexed yet. It fails with model.ErrNotFound.
func (s *Service) OpenFile(ctx context.Context, id string, wanted Wanted) (*Download, error) {
	found, files, err := s.store.FindFiles(ctx, symbolize.NormalizeAlias(id))
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f store.File) bool { return !wanted.Matches(f) })
	if len(files) == 0 {
		return nil, model.Errorf(model.ErrNotFound, "build %s has no %s; upload one with `wherefrom upload`", found.BuildID, wanted.What)
	}
	best := slices.MinFunc(files, compareDownloads)
	content, err := s.store.Blobs.Open(ctx, store.OriginalKey(best.SHA256))
	if errors.Is(err, model.ErrNotFound) {
		return nil, errors.New(err.Error()) // a lost original is a fault, not a miss
	} else if err != nil {
		return nil, err
	}
	if time.Since(found.LastUsedAt) > lastUsePrecision {
		go s.library.markUsed(found.BuildID)
	}
	return &Download{best, content}, nil
}

// compareDownloads puts first a file that is known to be sound, then the larger, then the lower hash.
func compareDownloads(a, b store.File) int {
	if a.Proven != b.Proven {
		if a.Proven {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.SHA256, b.SHA256))
}
