package report

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// Local is a [Library] of files on disk. A build is indexed, in memory, when a report first needs it.
type Local struct {
	builds []*localBuild
}

type localBuild struct {
	stack.Candidate
	aliases []string
	paths   []string
	needs   []symbolize.BuildID
	open    func() (*stack.Build, error)
}

// NewLocal groups files by build ID. A file that only completes a build, such as a .dwp, goes with the file before it.
func NewLocal(paths ...string) (*Local, error) {
	l := &Local{}
	var last *localBuild
	for _, path := range paths {
		identities, err := identify(path)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		for _, id := range identities {
			if id.BuildID != "" {
				last = l.add(id.BuildID)
				last.Names = append(last.Names, strings.TrimSuffix(filepath.Base(path), ".debug"))
			} else if last == nil {
				return nil, fmt.Errorf("%w: %s names no build; give it after the file that it completes", symbolize.ErrInvalid, path)
			}
			if id.SOName != "" {
				last.Names = append(last.Names, id.SOName)
			}
			last.paths, last.aliases, last.needs = append(last.paths, path), append(last.aliases, id.Aliases...), append(last.needs, id.Needs...)
		}
	}
	return l, nil
}

// identify gives a file that names no build, and needs no other, its hash as an ID.
func identify(path string) ([]symbolize.Identity, error) {
	file, err := formats.Map(path)
	if err != nil {
		return nil, err
	}
	identities, err := formats.Identify(file.Data)
	for i := range identities {
		if id := &identities[i]; id.BuildID == "" && !id.Companion {
			sum := sha256.Sum256(file.Data)
			id.BuildID = symbolize.BuildID(hex.EncodeToString(sum[:]))
		}
	}
	return identities, errors.Join(err, file.Close())
}

func (l *Local) add(id symbolize.BuildID) *localBuild {
	if b := l.find(string(id)); b != nil {
		return b
	}
	b := &localBuild{Candidate: stack.Candidate{BuildID: id}}
	b.open = sync.OnceValues(func() (*stack.Build, error) {
		paths := slices.Clone(b.paths)
		for _, need := range b.needs {
			if other := l.find(string(need)); other != nil {
				paths = append(paths, other.paths...)
			}
		}
		ix, err := formats.Load(paths, formats.Options{BuildID: id})
		if err != nil {
			return nil, err
		}
		return &stack.Build{ID: id, Name: b.Names[0], Index: ix}, nil
	})
	l.builds = append(l.builds, b)
	return b
}

func (l *Local) find(id string) *localBuild {
	id = symbolize.NormalizeAlias(id)
	for _, b := range l.builds {
		if string(b.BuildID) == id || slices.Contains(b.aliases, id) {
			return b
		}
	}
	return nil
}

// Selection names every build.
func (l *Local) Selection() (all Selection) {
	for _, b := range l.builds {
		all.BuildIDs = append(all.BuildIDs, string(b.BuildID))
	}
	return all
}

// Open implements [stack.Library].
func (l *Local) Open(_ context.Context, id string) (*stack.Build, error) {
	if b := l.find(id); b != nil {
		return b.open()
	}
	return nil, stack.ErrUnknownBuild
}

// List implements [Library]. Files on disk have no labels.
func (l *Local) List(_ context.Context, filter Filter) (found []stack.Candidate, err error) {
	for _, b := range l.builds {
		if (filter.ID == "" || b == l.find(filter.ID)) && (filter.Name == "" || slices.Contains(b.Names, filter.Name)) &&
			filter.Project == "" && filter.Version == "" && len(found) < filter.Limit {
			found = append(found, b.Candidate)
		}
	}
	return found, nil
}
