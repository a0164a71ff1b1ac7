package server

import (
	"cmp"
	"context"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000
)

// pageSize returns how many items a page has, where 0 asks for the default.
func pageSize(limit int) (int, error) {
	if limit < 0 || limit > maxPageSize {
		return 0, model.Errorf(symbolize.ErrInvalid, "limit=%d is not between 1 and %d; ask for more pages instead", limit, maxPageSize)
	}
	return cmp.Or(limit, defaultPageSize), nil
}

// Build returns the build that has this ID or alias, in any spelling.
func (s *Service) Build(ctx context.Context, id string) (*model.Build, error) {
	return s.store.Build(ctx, symbolize.NormalizeAlias(id))
}

// Builds returns a page of builds, newest first.
func (s *Service) Builds(ctx context.Context, filter model.BuildFilter) (_ *model.BuildList, err error) {
	filter.Limit, err = pageSize(filter.Limit)
	if err := cmp.Or(err, filter.Check(), model.CheckText("name", filter.Name), model.CheckText("q", filter.Search)); err != nil {
		return nil, err
	}
	return s.store.Builds(ctx, filter)
}

// DeleteBuild removes a build and its index at once, and its files after the grace period.
func (s *Service) DeleteBuild(ctx context.Context, id string) error {
	return s.store.DeleteBuild(ctx, symbolize.NormalizeAlias(id))
}
