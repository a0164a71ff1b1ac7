package server

import (
	"context"
	"errors"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// LookupSettings bound queries.
type LookupSettings struct {
	MaxAddresses int        `default:"1000000" help:"Most addresses in one request."`
	CacheSize    model.Size `default:"512MiB" placeholder:"SIZE" help:"Memory for open indexes and their blocks (${default})."`
}

func (s LookupSettings) checkCount(addresses int) error {
	if addresses <= s.MaxAddresses {
		return nil
	}
	return model.Errorf(symbolize.ErrTooLarge, "the request has %d addresses, and the most is %d; "+
		"split it, or raise the server's WHEREFROM_MAX_ADDRESSES", addresses, s.MaxAddresses)
}

// bodyLimit leaves each address room for indentation.
func (s LookupSettings) bodyLimit() Limit {
	return Limit{model.Size(s.MaxAddresses)*64 + 1<<20, "WHEREFROM_MAX_ADDRESSES"}
}

// WithIndex calls use with the build that has this ID or alias, and again if its
// index was replaced meanwhile. It fails with model.ErrNotFound, model.ErrIndexing,
// or symbolize.ErrDamaged for a failed build.
func WithIndex[T any](ctx context.Context, s *Service, id string, use func(*stack.Build) (T, error)) (T, error) {
	return withLibrary(s.library, func() (result T, err error) {
		build, err := s.library.open(ctx, id)
		if errors.Is(err, model.ErrNotFound) {
			if err = s.upstream.awaitIndex(ctx, id, err); err == nil {
				build, err = s.library.open(ctx, id)
			}
		}
		if err != nil {
			return result, err
		}
		result, err = use(build)
		return result, ownFault(err)
	})
}

// Resolve finds the locations of addresses in a build.
func (s *Service) Resolve(ctx context.Context, id string, request model.ResolveRequest) (Locations, error) {
	if err := s.settings.Lookup.checkCount(len(request.Addresses)); err != nil {
		return Locations{}, err
	}
	return WithIndex(ctx, s, id, func(build *stack.Build) (Locations, error) { return ResolveIn(ctx, build.Index, request) })
}

// maxImages bounds what costs three bytes in a request and a kilobyte in memory.
const maxImages = 1 << 17

// Stacks resolves stacks whose addresses may lie in several builds.
func (s *Service) Stacks(ctx context.Context, request stack.Request) (*stack.Report, error) {
	if err := s.settings.Lookup.checkCount(request.Len()); err != nil {
		return nil, err
	}
	if len(request.Images) > maxImages {
		return nil, model.Errorf(symbolize.ErrTooLarge, "the request has %d images, and the most is %d; split it by process", len(request.Images), maxImages)
	}
	report, err := withLibrary(s.library, func() (*stack.Report, error) { return stack.Resolve(ctx, s.library, request) })
	return report, ownFault(err)
}
