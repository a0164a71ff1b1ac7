package server

import (
	"context"
	"errors"
)

// tidyPages removes the sources of deleted builds, and the sessions and unshared reports that have expired.
func (s *Service) tidyPages(ctx context.Context) error {
	return errors.Join(s.store.CollectSources(ctx, abandonedAfter), s.store.CollectSessions(ctx), s.store.CollectReports(ctx))
}

func (a *api) pageRoutes() {}
