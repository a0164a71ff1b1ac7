// Package uploader is the work of `wherefrom upload`: it finds binaries, and sends those that the server lacks.
package uploader

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/internal/unpack"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

// A Finder finds binaries by their content.
type Finder struct {
	// Walker's TempDir also takes the binaries in packages. The caller removes it after the upload.
	Walker unpack.Walker
	// Exclude has patterns for the names of files, folders and members that are not to be opened.
	Exclude []string
	// Skipped is told, one at a time, of each file that is no binary or belongs to none.
	Skipped func(path string, why error)

	mu    sync.Mutex
	files []*pairing.File
}

// Find returns each distinct binary under the paths, paired, and with an Err each file that could not be read.
func (f *Finder) Find(ctx context.Context, paths []string, given symbolize.BuildID) ([]*pairing.File, error) {
	var reading errgroup.Group
	reading.SetLimit(runtime.GOMAXPROCS(0))
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			reading.Go(func() error { return f.readNamed(ctx, root) })
			continue
		}
		// The slash makes the walk enter a root that is a link, as Bazel's and Nix's are.
		root = filepath.Clean(root) + string(filepath.Separator)
		_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			excluded := name != root && (entry.Name() == ".git" || f.excludes(entry.Name()))
			switch {
			case err != nil:
				f.add(&pairing.File{Path: filepath.ToSlash(name), Err: withoutPath(err)})
			case excluded && entry.IsDir():
				return filepath.SkipDir
			case !excluded && entry.Type().IsRegular():
				reading.Go(func() error {
					f.add(f.read(ctx, name, false)...)
					return ctx.Err()
				})
			}
			return ctx.Err()
		})
	}
	if err := cmp.Or(reading.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	files := distinct(f.files)
	pairing.Pair(files, given)
	return slices.DeleteFunc(files, f.skip), nil
}

// excludes reports whether a pattern matches any part of a slash-separated path.
func (f *Finder) excludes(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		for _, pattern := range f.Exclude {
			if matches, _ := path.Match(pattern, part); matches {
				return true
			}
		}
	}
	return false
}

func (f *Finder) add(files ...*pairing.File) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.files = append(f.files, files...)
}

func (f *Finder) skip(file *pairing.File) bool {
	if file.Skipped() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.Skipped(file.Path, file.Err)
	}
	return file.Skipped()
}

// distinct sorts by path, and of the files with one content keeps a named one, or else the first.
func distinct(files []*pairing.File) []*pairing.File {
	slices.SortFunc(files, func(a, b *pairing.File) int { return cmp.Compare(a.Path, b.Path) })
	kept := map[string]*pairing.File{}
	for _, file := range files {
		if other := kept[file.SHA256]; other == nil || file.Named && !other.Named {
			kept[file.SHA256] = file
		}
	}
	return slices.DeleteFunc(files, func(file *pairing.File) bool { return file.Err == nil && kept[file.SHA256] != file })
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// read returns the binaries in a file. A package that fails gives only its error.
func (f *Finder) read(ctx context.Context, name string, named bool) (files []*pairing.File) {
	shown := filepath.ToSlash(filepath.Clean(name))
	input, err := os.Open(name)
	if err != nil {
		return []*pairing.File{{Path: shown, Named: true, Err: withoutPath(err)}}
	}
	defer input.Close()
	info, err := input.Stat()
	isPlain := err == nil && info.Mode().IsRegular()
	walker := f.Walker
	walker.Skip = func(member string) bool { return f.excludes(strings.TrimPrefix(member, shown)) }
	err = walker.Walk(shown, input, func(member unpack.Member) error {
		file := &pairing.File{Path: member.Path, Name: member.Name, Disk: name, Named: named && !member.Archived}
		inPlace := member.Verbatim && isPlain
		if member.Whole != nil {
			if _, file.Err = formats.Identify(member.Whole); f.skip(file) {
				return ctx.Err()
			}
		}
		if !inPlace {
			if err := f.extract(file, member.Content); err != nil {
				return err
			}
		}
		switch file.Identities, file.Err = formats.IdentifyFile(file.Disk); {
		case !f.skip(file):
			files = append(files, file)
		case !inPlace:
			return cmp.Or(os.Remove(file.Disk), ctx.Err())
		}
		if inPlace && file.Err == nil {
			return copyHashed(file, io.Discard, member.Content)
		}
		return ctx.Err()
	})
	if err != nil {
		return []*pairing.File{{Path: shown, Named: true, Err: err}}
	}
	return files
}

func (f *Finder) extract(file *pairing.File, content io.Reader) error {
	out, err := os.CreateTemp(f.Walker.TempDir, "")
	if err != nil {
		return err
	}
	file.Disk = out.Name()
	return cmp.Or(copyHashed(file, out, content), out.Close())
}

// copyHashed sets the file's size and hash.
func copyHashed(file *pairing.File, out io.Writer, content io.Reader) (err error) {
	hash := sha256.New()
	file.Size, err = io.Copy(io.MultiWriter(hash, out), content)
	file.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return err
}
