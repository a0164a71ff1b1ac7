package server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/sourcepath"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// storablePath says whether the databases take a path as a key. A table can hold any bytes.
func storablePath(path string) bool {
	return len(path) <= 2048 && utf8.ValidString(path) && !strings.Contains(path, "\x00")
}

// namedSources returns a build's own ID, and the clean paths that its tables name, in order.
func (s *Service) namedSources(ctx context.Context, id string) (own symbolize.BuildID, paths []string, err error) {
	paths, err = WithIndex(ctx, s, id, func(build *stack.Build) ([]string, error) {
		own = build.ID
		return build.Index.Files(ctx)
	})
	for i, path := range paths {
		paths[i] = sourcepath.Clean(path)
	}
	slices.Sort(paths)
	return own, slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return !storablePath(path) }), err
}

// OfferSources makes the offered files that have a hash the build's sources, if its tables name
// them, in place of any from before. The answer repeats only paths of the offer.
func (s *Service) OfferSources(ctx context.Context, id string, offer model.SourceOffer) (*model.SourceReceipt, error) {
	offered, paths := map[string]model.SourceFile{}, make([]string, len(offer.Files))
	for i, file := range offer.Files {
		if !storablePath(file.Path) {
			return nil, model.Errorf(symbolize.ErrInvalid, "%.80q is too long for a path, or is not text", file.Path)
		}
		if digest, err := hex.DecodeString(file.SHA256); err != nil || len(digest) != 0 && len(digest) != sha256.Size {
			return nil, model.Errorf(symbolize.ErrInvalid, "%.80q is not a SHA-256; give 64 hex digits", file.SHA256)
		}
		paths[i], file.SHA256 = sourcepath.Clean(file.Path), strings.ToLower(file.SHA256)
		offered[paths[i]] = file
	}
	own, named, err := s.namedSources(ctx, id)
	if err != nil {
		return nil, err
	}
	hashOf, matched := map[string]string{}, map[model.SourceFile]bool{}
	for name, path := range sourcepath.Match(named, offer.Root, paths) {
		file := offered[path]
		if matched[file] = true; file.SHA256 != "" {
			hashOf[name] = file.SHA256
		}
	}
	missing, err := s.store.LinkSources(ctx, own, hashOf)
	if err != nil {
		return nil, err
	}
	receipt := &model.SourceReceipt{Matched: len(matched), Wanted: []string{}}
	for file := range matched {
		if file.SHA256 == "" || missing[file.SHA256] {
			receipt.Wanted = append(receipt.Wanted, file.Path)
		}
	}
	slices.Sort(receipt.Wanted)
	return receipt, nil
}

// PutSource stores the content of a file that was offered with this hash.
func (s *Service) PutSource(ctx context.Context, hash string, content []byte) error {
	digest := sha256.Sum256(content)
	actual := hex.EncodeToString(digest[:])
	if !strings.EqualFold(hash, actual) {
		return model.Errorf(symbolize.ErrInvalid, "the body's SHA-256 is %s, not %.64q; if the file has changed, offer it again", actual, hash)
	}
	return s.store.PutSource(ctx, actual, content)
}

// SourceFiles returns every file that a build's tables name, by path. Those that were uploaded have a hash.
func (s *Service) SourceFiles(ctx context.Context, id string) ([]model.SourceFile, error) {
	own, named, err := s.namedSources(ctx, id)
	if err != nil {
		return nil, err
	}
	hashOf, err := s.store.Sources(ctx, own)
	files := make([]model.SourceFile, len(named))
	for i, path := range named {
		files[i] = model.SourceFile{Path: path, SHA256: hashOf[path]}
	}
	return files, err
}

// Sources returns a page of SourceFiles, or of those that were not uploaded.
func (s *Service) Sources(ctx context.Context, id string, onlyMissing bool, offset, limit int) (_ *model.SourceList, err error) {
	if limit, err = pageSize(limit); err != nil {
		return nil, err
	}
	files, err := s.SourceFiles(ctx, id)
	if err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(slices.Clone(files), func(f model.SourceFile) bool { return f.SHA256 != "" })
	list := &model.SourceList{Total: len(files), Uploaded: len(files) - len(missing)}
	if onlyMissing {
		files = missing
	}
	if list.Sources = files[min(offset, len(files)):]; len(list.Sources) > limit {
		list.Sources, list.Next = list.Sources[:limit], strconv.Itoa(offset+limit)
	}
	return list, nil
}

// OpenSource opens the file that a build's tables name by this path, in any spelling.
// One that was not uploaded is model.ErrNotFound.
func (s *Service) OpenSource(ctx context.Context, id, path string) (store.Blob, error) {
	build, err := s.library.open(ctx, id)
	if err != nil {
		return nil, err
	}
	var hash string
	if path = sourcepath.Clean(path); storablePath(path) {
		if hash, err = s.store.SourceHash(ctx, build.ID, path); err != nil {
			return nil, err
		}
	}
	if hash == "" {
		return nil, model.Errorf(model.ErrNotFound, "the source %.300q was not uploaded; add --source-root DIR to `wherefrom upload`", path)
	}
	return s.store.Blobs.Open(ctx, store.SourceKey(hash))
}

// SourceLines returns the lines of a source without their ends, or nil if it was not uploaded.
func (s *Service) SourceLines(ctx context.Context, id, path string) ([]string, error) {
	blob, err := s.OpenSource(ctx, id, path)
	if errors.Is(err, model.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer blob.Close()
	content, err := io.ReadAll(blob)
	if err != nil {
		return nil, &model.Outage{Part: "the object store", Cause: err}
	}
	lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(string(content), "\ufeff"), "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(line, "\r")
	}
	return lines, nil
}
