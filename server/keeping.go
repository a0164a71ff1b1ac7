package server

import (
	"context"
	"errors"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// KeepingSettings say when builds and files are deleted.
type KeepingSettings struct {
	Retention model.Age `placeholder:"AGE" help:"Delete builds that were not used for this long, such as 180d, unless they are pinned. Without it, none is."`
	GCGrace   model.Age `name:"gc-grace" env:"WHEREFROM_GC_GRACE" default:"1d" placeholder:"AGE" help:"How long files outlive their last build (${default}). Keep it above the age of the database backup that you would restore."`
}

// Pin sets whether retention must keep a build.
func (s *Service) Pin(ctx context.Context, id string, pinned bool) error {
	return s.store.Pin(ctx, symbolize.NormalizeAlias(id), pinned)
}

// Prune deletes the next builds that were not used for so long, or only lists them.
func (s *Service) Prune(ctx context.Context, unusedFor model.Age, dryRun bool, after string) (*model.Pruned, error) {
	const step = 100
	if err := model.CheckText("after", after); err != nil {
		return nil, err
	}
	before := time.Now().Add(-time.Duration(unusedFor) - lastUsePrecision)
	expired, err := s.store.Expired(ctx, before, after, step)
	if err != nil {
		return nil, err
	}
	pruned := &model.Pruned{Builds: []model.Expired{}}
	if len(expired) == step {
		pruned.Next = string(expired[step-1].ID)
	}
	for _, build := range expired {
		if !dryRun {
			if deleted, err := s.store.Expire(ctx, build.ID, before); err != nil {
				return nil, err
			} else if !deleted {
				continue
			}
			s.log.Info().Str("build", string(build.ID)).Str("name", build.Name).Time("last_used_at", build.LastUsedAt).Msg("deleted an unused build")
		}
		pruned.Builds = append(pruned.Builds, build)
	}
	return pruned, nil
}

func (s *Service) applyRetention(ctx context.Context) error {
	if s.settings.Keeping.Retention == 0 {
		return nil
	}
	for after := ""; ; {
		pruned, err := s.Prune(ctx, s.settings.Keeping.Retention, false, after)
		if err != nil || pruned.Next == "" {
			return err
		}
		after = pruned.Next
	}
}

// A file in transit that has been left alone for this long belongs to no running upload or job.
const abandonedAfter = 24 * time.Hour

// tidyHourly applies retention, and removes what deleted builds and failed uploads left behind.
// Any number of replicas may do so at once.
func (s *Service) tidyHourly() {
	for ctx := s.running; ctx.Err() == nil; {
		err := s.tidySpool()
		if s.settings.Role != RoleAPI {
			err = errors.Join(err, s.applyRetention(ctx), s.collect(ctx))
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("removing unused files")
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Hour):
		}
	}
}

// collect removes the files that no build has, and the sessions and unshared reports that have expired.
func (s *Service) collect(ctx context.Context) error {
	grace := time.Duration(s.settings.Keeping.GCGrace)
	collected, err := s.store.CollectOriginals(ctx, grace)
	if collected > 0 {
		s.log.Info().Int("files", collected).Msg("removed the files of deleted builds")
	}
	return errors.Join(err, s.store.CollectSources(ctx, grace), s.store.CollectSessions(ctx), s.store.CollectReports(ctx))
}
