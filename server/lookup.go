package server

import (
	"context"
	"errors"
	"io"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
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

// Stacks resolves stacks whose addresses may lie in several builds.
func (s *Service) Stacks(ctx context.Context, request stack.Request) (*stack.Report, error) {
	if err := s.settings.Lookup.checkCount(request.Len()); err != nil {
		return nil, err
	}
	report, err := withLibrary(s.library, func() (*stack.Report, error) { return stack.Resolve(ctx, s.library, request) })
	return report, ownFault(err)
}

// Locations answers a ResolveRequest. Each is decoded only when it is asked for,
// so that a million can be written without being held.
type Locations struct {
	addresses []symbolize.Address
	results   *index.Results
}

// ResolveIn is Resolve for an index that is at hand.
func ResolveIn(ctx context.Context, in *index.Index, request model.ResolveRequest) (Locations, error) {
	queries := make([]index.Query, len(request.Addresses))
	for i, address := range request.Addresses {
		queries[i] = index.Query{Address: address - request.LoadBias, Return: request.ReturnAddresses}
	}
	results, err := in.Resolve(ctx, queries)
	return Locations{request.Addresses, results}, err
}

// Len is the number of addresses that were asked for.
func (l Locations) Len() int { return len(l.addresses) }

// At returns a location, with its address as it was given. It is valid until the next call.
func (l Locations) At(i int) *symbolize.Location {
	location := l.results.At(i)
	location.Address = l.addresses[i]
	return location
}

// WriteJSON writes {"results": [...]}.
func (l Locations) WriteJSON(w io.Writer) error {
	return l.write(w, `{"results":[`, ",", "]}\n", (*symbolize.Location).AppendJSON)
}

// WriteText writes a person's view.
func (l Locations) WriteText(w io.Writer) error {
	return l.write(w, "", "", "", (*symbolize.Location).AppendText)
}

// write renders into one pooled buffer, so a stack is one write and a batch a few large ones.
func (l Locations) write(w io.Writer, open, between, end string, render func(*symbolize.Location, []byte) []byte) error {
	buffer := newBuffer()
	defer buffer.free()
	buffer.b = append(buffer.b, open...)
	for i := range l.Len() {
		if i > 0 {
			buffer.b = append(buffer.b, between...)
		}
		if buffer.b = render(l.At(i), buffer.b); len(buffer.b) > flushAt {
			if _, err := w.Write(buffer.b); err != nil {
				return err
			}
			buffer.b = buffer.b[:0]
		}
	}
	buffer.b = append(buffer.b, end...)
	if whole, ok := w.(finalWriter); ok {
		return whole.writeFinal(buffer.b)
	}
	_, err := w.Write(buffer.b)
	return err
}
