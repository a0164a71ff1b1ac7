package uploader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Settings say how files are sent. The tags define flags.
type Settings struct {
	Jobs        int           `default:"4" help:"How many files are sent at once."`
	Retries     uint64        `default:"5" help:"How often a request is tried again after an outage."`
	Force       bool          `help:"Send the files that the server has, too."`
	WaitTimeout time.Duration `default:"1h" help:"How long to wait for the indexes."`
}

// A Sender makes one upload.
type Sender struct {
	Settings
	API      *client.Client
	Labels   model.Labels
	Progress *Progress

	// Sent and SentBytes count the files that went over the network, at their own size.
	Sent      int
	SentBytes model.Size

	mu      sync.Mutex
	builds  map[symbolize.BuildID]model.Build
	maxSize int64
}

// Send stores the files that have no Err, and sets that for each one that is refused. Its own
// error is one that all files would meet. It returns their builds, and those that they changed.
func (s *Sender) Send(ctx context.Context, files []*pairing.File, wait bool) ([]model.Build, error) {
	s.builds = map[symbolize.BuildID]model.Build{}
	var offered []model.OfferedFile
	for _, file := range files {
		if file.Err == nil {
			offered = append(offered, offersOf(file)...)
		}
	}
	missing, err := s.offer(ctx, offered)
	if err != nil {
		return nil, err
	}
	if s.Force {
		missing = offered
	}
	if err := s.sendMissing(ctx, files, missing); err != nil {
		return nil, err
	}
	if wait {
		if err := s.awaitIndexes(ctx); err != nil {
			return nil, err
		}
	}
	return judge(files, s.builds), nil
}

func offersOf(file *pairing.File) (offers []model.OfferedFile) {
	for _, identity := range file.Identities {
		offers = append(offers, model.OfferedFile{Name: file.Name, SHA256: file.SHA256, BuildID: identity.BuildID})
	}
	return offers
}

func (s *Sender) offer(ctx context.Context, files []model.OfferedFile) (missing []model.OfferedFile, err error) {
	for lot := range slices.Chunk(files, model.MaxOffered) {
		var result *model.OfferResult
		err := s.Retry(ctx, "ask what the server lacks", func() (err error) {
			result, err = s.API.Offer(ctx, model.Offer{Labels: s.Labels, Files: lot})
			return err
		})
		if err != nil {
			return nil, err
		}
		missing = append(missing, result.Missing...)
		s.note(result.Builds...)
		s.maxSize = result.MaxSize
	}
	return missing, nil
}

// note keeps each build as it was last seen. Answers to requests that overlap come in any
// order, so one that was indexing counts as that until awaitIndexes has looked again.
func (s *Sender) note(builds ...model.Build) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, build := range builds {
		if s.builds[build.ID].State == model.StateIndexing {
			build.State = model.StateIndexing
		}
		s.builds[build.ID] = build
	}
}

func (s *Sender) sendMissing(ctx context.Context, files []*pairing.File, missing []model.OfferedFile) error {
	byHash := map[string][]model.OfferedFile{}
	for _, offered := range missing {
		byHash[offered.SHA256] = append(byHash[offered.SHA256], offered)
	}
	var total int64
	for _, file := range files {
		switch {
		case file.Err != nil || byHash[file.SHA256] == nil:
		case file.Size > s.maxSize:
			file.Err = fmt.Errorf("it is larger than %s; the server's WHEREFROM_MAX_UPLOAD sets that limit", model.Size(s.maxSize))
		default:
			total += file.Size
		}
	}
	defer s.Progress.begin("sending", total, true)()
	for _, stage := range pairing.Stages(files) {
		for {
			var lacking []*pairing.File
			for _, i := range stage {
				if files[i].Err == nil && byHash[files[i].SHA256] != nil {
					lacking = append(lacking, files[i])
				}
			}
			if len(lacking) == 0 {
				break
			}
			if err := s.sendRound(ctx, lacking, byHash); err != nil {
				return err
			}
		}
	}
	return nil
}

// sendRound sends each file for one of the builds that lack it, after which an offer is often
// enough for the rest. It leaves in missing what is still to be sent.
func (s *Sender) sendRound(ctx context.Context, files []*pairing.File, missing map[string][]model.OfferedFile) error {
	sending, sendCtx := errgroup.WithContext(ctx)
	sending.SetLimit(max(1, s.Jobs))
	for _, p := range pack(files, missing) {
		sending.Go(func() error {
			err := s.Retry(sendCtx, "upload "+p.files[0].Path, func() error { return s.put(sendCtx, p) })
			if affectsAll(err) {
				return fmt.Errorf("upload %s: %w", p.files[0].Path, err)
			}
			for _, file := range p.files {
				file.Err = err
			}
			return sendCtx.Err()
		})
	}
	if err := sending.Wait(); err != nil {
		return err
	}
	var rest []model.OfferedFile
	for _, file := range files {
		if file.Err == nil {
			rest = append(rest, missing[file.SHA256][1:]...)
			s.Sent, s.SentBytes = s.Sent+1, s.SentBytes+model.Size(file.Size)
		}
		delete(missing, file.SHA256)
	}
	rest, err := s.offer(ctx, rest)
	for _, offered := range rest {
		missing[offered.SHA256] = append(missing[offered.SHA256], offered)
	}
	return err
}

func (s *Sender) awaitIndexes(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.WaitTimeout)
	defer cancel()
	var pending []symbolize.BuildID
	for id, build := range s.builds {
		if build.State == model.StateIndexing {
			pending = append(pending, id)
		}
	}
	defer s.Progress.begin("indexing", int64(len(pending)), false)()
	for _, id := range pending {
		err := s.Retry(ctx, "wait for the index of "+s.builds[id].Name, func() error {
			build, err := s.API.AwaitBuild(ctx, string(id))
			if err == nil {
				s.builds[id] = *build
			}
			return err
		})
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
			return fmt.Errorf("the files are stored, but %s is not indexed after %s; --wait-timeout sets that limit", s.builds[id].Name, s.WaitTimeout)
		} else if err != nil {
			return err
		}
		s.Progress.add(1)
	}
	return nil
}

// judge fails the files that indexing rejected, and sorts the builds by name.
func judge(files []*pairing.File, byID map[symbolize.BuildID]model.Build) []model.Build {
	builds := []model.Build{}
	rejected := map[string]string{}
	for _, build := range byID {
		builds = append(builds, build)
		for _, file := range build.Rejected {
			rejected[file.SHA256+string(build.ID)] = file.Error
		}
	}
	for _, file := range files {
		for _, identity := range file.Identities {
			if reason := rejected[file.SHA256+string(identity.BuildID)]; reason != "" && file.Err == nil {
				file.Err = errors.New(reason)
			}
		}
	}
	slices.SortFunc(builds, func(a, b model.Build) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return builds
}

// affectsAll tells an outage that outlasted the retries, or a bad token, from the refusal of one file.
func affectsAll(err error) bool {
	if problem, ok := errors.AsType[*model.Problem](err); ok && problem.Status == http.StatusInternalServerError {
		return false
	} else if ok && (problem.Status == http.StatusUnauthorized || problem.Status == http.StatusForbidden) {
		return true
	}
	return isPassing(err)
}
