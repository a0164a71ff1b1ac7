package server

import (
	"cmp"
	"context"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/internal/unpack"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// UploadSettings bound an upload.
type UploadSettings struct {
	MaxUpload     model.Size    `default:"16GiB" placeholder:"SIZE" help:"Most bytes in one upload (${default})."`
	UploadWait    time.Duration `default:"50s" help:"How long an upload waits for its index before it answers 202."`
	unpack.Limits `embed:""`
}

// Limit is the bound on an uploaded file.
func (s UploadSettings) Limit() Limit { return Limit{s.MaxUpload, "WHEREFROM_MAX_UPLOAD"} }

// Receipt says that a file is durable, and which builds it went to.
type Receipt struct {
	SHA256 string
	store.Added
}

func checkUpload(upload model.Upload) error {
	if upload.Name == "" {
		return model.Errorf(symbolize.ErrInvalid, "the file has no name; put it at the end of the path, as in /api/v1/artifacts/app; curl -T adds it to a path that ends in a slash")
	}
	return cmp.Or(model.CheckText("the file's name", upload.Name), upload.Check())
}

// Ingest stores one file and has its builds indexed, without waiting for that.
// It takes the file over: the caller must neither use nor close it afterwards.
func (s *Service) Ingest(ctx context.Context, file *Spooled, upload model.Upload) (Receipt, error) {
	f := describe(file, upload.Name, upload.Name)
	pairing.Pair([]*pairing.File{f}, upload.BuildID)
	if err := cmp.Or(checkUpload(upload), failureAmong([]*pairing.File{f})); err != nil {
		_ = file.Close()
		return Receipt{}, err
	}
	return s.ingest(ctx, file, upload, f.Identities)
}

// ingest is Ingest for a file whose builds are known.
func (s *Service) ingest(ctx context.Context, file *Spooled, upload model.Upload, identities []symbolize.Identity) (Receipt, error) {
	local := &localFile{Spooled: file}
	err := s.storeOriginal(ctx, local, upload.Name, identities)
	if err != nil {
		local.close()
		return Receipt{}, err
	}
	s.indexing.remember(local)
	added, err := s.store.AddFile(ctx, store.NewFile{
		Name: upload.Name, SHA256: file.SHA256, Size: file.Size, Labels: upload.Labels, Identities: identities,
	})
	if !added.New {
		s.indexing.forget(local)
	}
	return Receipt{file.SHA256, added}, err
}

// storeOriginal refuses a file that clashes, and makes any other durable.
func (s *Service) storeOriginal(ctx context.Context, file *localFile, name string, identities []symbolize.Identity) error {
	for _, identity := range identities {
		others, err := s.store.Files(ctx, identity.BuildID)
		if err != nil {
			return err
		}
		// AddFile checks again under a lock. This check spares the object store.
		if err := store.CheckClash(name, identity, others); err != nil {
			return err
		}
		if len(identities) == 1 && len(others) == 0 && len(identity.Needs) == 0 {
			s.indexing.startEarly(file, identity.BuildID)
		}
	}
	return s.store.PutOriginal(ctx, file.SHA256, file, file.Size)
}

// Await returns the builds of the receipts once none is indexing, or as they are
// after the wait. It fails with symbolize.ErrDamaged if indexing rejected one of the files.
func (s *Service) Await(ctx context.Context, wait time.Duration, receipts ...Receipt) ([]model.Build, error) {
	waiting, cancel := context.WithTimeout(s.draining, wait)
	defer cancel()
	var builds []model.Build
	seen := map[symbolize.BuildID]bool{}
	ours := map[string]bool{}
	for _, receipt := range receipts {
		ours[receipt.SHA256] = true
	}
	for _, receipt := range receipts {
		for _, id := range receipt.Builds {
			if seen[id] {
				continue
			}
			seen[id] = true
			build, err := s.awaitBuild(ctx, waiting, id)
			if err != nil {
				return nil, err
			}
			for _, file := range build.Rejected {
				if ours[file.SHA256] {
					return nil, model.Errorf(symbolize.ErrDamaged, "%s", file.Error)
				}
			}
			builds = append(builds, *build)
		}
	}
	return builds, nil
}

func (s *Service) awaitBuild(ctx, waiting context.Context, id symbolize.BuildID) (*model.Build, error) {
	for {
		moment := s.store.Changes.Now()
		build, err := s.store.Build(ctx, string(id))
		if err != nil || build.State != model.StateIndexing || waiting.Err() != nil {
			return build, err
		}
		nap, cancel := context.WithTimeout(waiting, time.Second) // in case a notification is lost
		s.store.Changes.Wait(nap, moment, id)
		cancel()
	}
}
