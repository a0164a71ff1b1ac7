package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/internal/unpack"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

// storedAtOnce lets a package's members overlap their waits for the disk or the object store.
const storedAtOnce = 4

// Receive is Ingest for what a user sends: a binary, compressed or not, or a package, each of whose
// binaries becomes an original. Of a damaged package nothing is stored. A binary that is refused
// fails the upload, after the others are stored.
func (s *Service) Receive(ctx context.Context, content io.Reader, upload model.Upload) ([]Receipt, error) {
	if err := checkUpload(upload); err != nil {
		return nil, err
	}
	spooled := map[*pairing.File]*Spooled{}
	defer func() {
		for _, file := range spooled {
			_ = file.Close()
		}
	}()
	files, err := s.spoolBinaries(ctx, upload.Name, content, spooled)
	if err != nil {
		return nil, err
	}
	pairing.Pair(files, upload.BuildID)
	if files = slices.DeleteFunc(files, (*pairing.File).Skipped); len(files) == 0 {
		return nil, model.Errorf(symbolize.ErrUnsupported, "%s holds no executable, shared library or debug file", upload.Name)
	}
	receipts := make([]Receipt, len(files))
	for _, stage := range pairing.Stages(files) {
		var storing errgroup.Group
		storing.SetLimit(storedAtOnce)
		for _, i := range stage {
			f, file := files[i], spooled[files[i]]
			delete(spooled, f)
			storing.Go(func() error {
				if f.IsCompanion() {
					defer file.Close()
					f.Err = s.store.PutOriginal(ctx, f.SHA256, file, f.Size)
				} else {
					receipts[i], f.Err = s.ingest(ctx, file, model.Upload{Name: f.Name, Labels: upload.Labels}, f.Identities)
				}
				return nil
			})
		}
		_ = storing.Wait()
		s.addCompanions(ctx, files, stage, upload.Labels, receipts)
	}
	return receipts, failureAmong(files)
}

// addCompanions adds the companions at these positions, whose originals are stored, to each build at once.
func (s *Service) addCompanions(ctx context.Context, files []*pairing.File, positions []int, labels model.Labels, receipts []Receipt) {
	lots, members := map[symbolize.BuildID][]store.NewFile{}, map[symbolize.BuildID][]int{}
	for _, i := range positions {
		if f := files[i]; f.Err == nil && f.IsCompanion() {
			for j, identity := range f.Identities {
				file := store.NewFile{Name: f.Name, SHA256: f.SHA256, Size: f.Size, Labels: labels, Identities: f.Identities[j : j+1]}
				lots[identity.BuildID], members[identity.BuildID] = append(lots[identity.BuildID], file), append(members[identity.BuildID], i)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(lots)) {
		isNew, err := s.store.AddCompanions(ctx, lots[id])
		for _, i := range members[id] {
			receipts[i] = Receipt{files[i].SHA256, store.Added{Builds: append(receipts[i].Builds, id), New: isNew || receipts[i].New}}
			files[i].Err = cmp.Or(files[i].Err, err)
		}
	}
}

// spoolBinaries adds each binary to spooled, also when it then fails.
func (s *Service) spoolBinaries(ctx context.Context, name string, content io.Reader, spooled map[*pairing.File]*Spooled) (files []*pairing.File, err error) {
	walker := unpack.Walker{Limits: s.settings.Upload.Limits, MaxInflated: s.settings.Indexing.MaxInflated, TempDir: s.spoolDir}
	seen := map[string]bool{}
	err = walker.Walk(name, s.settings.Upload.Limit().Reader(content), func(member unpack.Member) error {
		if err := ctx.Err(); err != nil || pairing.RuledOut(member.Whole) {
			return err
		}
		file, err := s.Spool(member.Content, unlimited)
		if err != nil {
			return err
		}
		if !member.Archived {
			member.Name = cmp.Or(member.Path, name) // the user's own name may have a slash
		}
		f := describe(file, member.Path, member.Name)
		if f.Named = !member.Archived; f.Skipped() || seen[f.SHA256] {
			return file.Close()
		}
		files, spooled[f], seen[f.SHA256] = append(files, f), file, true
		return nil
	})
	return files, err
}

func describe(file *Spooled, path, name string) *pairing.File {
	f := &pairing.File{Path: path, Name: name, Disk: file.Name(), SHA256: file.SHA256, Size: file.Size, Named: true}
	if f.Identities, f.Err = formats.IdentifyFile(f.Disk); file.Size == 0 {
		f.Err = model.Errorf(symbolize.ErrInvalid, "it is empty; check the step that makes it")
	}
	return f
}

// failureAmong puts an outage first, since trying again may cure that.
func failureAmong(files []*pairing.File) error {
	failed := slices.DeleteFunc(slices.Clone(files), func(f *pairing.File) bool { return f.Err == nil })
	if len(failed) == 0 {
		return nil
	}
	first := failed[max(0, slices.IndexFunc(failed, func(f *pairing.File) bool { return errors.Is(f.Err, model.ErrUnavailable) }))]
	switch {
	case len(files) > 1:
	case strings.HasPrefix(first.Err.Error(), first.Path+" "):
		return first.Err
	default:
		return fmt.Errorf("%s: %w", first.Path, first.Err)
	}
	return fmt.Errorf("%d of %d binaries were stored, but not %s: %w", len(files)-len(failed), len(files), first.Path, first.Err)
}
