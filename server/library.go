package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/rs/zerolog"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

const (
	// trustFor is how long an answer of the database is used without asking again.
	// It bounds how late a replica learns of a revocation or a deletion.
	trustFor = 750 * time.Millisecond
	// A build's last use is recorded no more precisely than this.
	lastUsePrecision = time.Hour
)

// library opens builds for lookups. A warm one costs no query. Misses are not kept.
type library struct {
	store    *store.Store
	log      zerolog.Logger
	upstream *upstream

	blocks *index.Cache
	opened *otter.Cache[string, *finding] // by ID or alias
}

// finding is what the database last said that an ID or alias stands for.
type finding struct {
	stack.Build
	indexID int64
	weight  uint32
	askedAt time.Time
	moment  store.Moment
}

func newLibrary(st *store.Store, settings LookupSettings, log zerolog.Logger) *library {
	forDirectories := int64(settings.CacheSize) / 8
	return &library{
		store:  st,
		log:    log,
		blocks: index.NewCache(int64(settings.CacheSize) - forDirectories),
		opened: otter.Must(&otter.Options[string, *finding]{
			MaximumWeight: uint64(max(1, forDirectories)),
			Weigher:       func(_ string, f *finding) uint32 { return f.weight },
		}),
	}
}

// open fails with model.ErrNotFound, model.ErrIndexing, or symbolize.ErrDamaged for a failed build.
func (l *library) open(ctx context.Context, id string) (*stack.Build, error) {
	alias := symbolize.NormalizeAlias(id)
	last, known := l.opened.GetIfPresent(alias)
	if known && time.Since(last.askedAt) < trustFor && !l.store.Changes.Since(last.moment, last.ID) {
		return &last.Build, nil
	}
	next := &finding{}
	if known {
		*next = *last
	}
	next.askedAt, next.moment = time.Now(), l.store.Changes.Now()
	found, err := l.store.FindIndex(ctx, alias, next.indexID)
	if err != nil {
		return nil, err
	}
	if found.IndexID == 0 {
		return nil, l.whyNoIndex(ctx, found)
	}
	if found.FormatVersion != index.FormatVersion {
		return nil, l.whyUnreadable(ctx, found)
	}
	if found.IndexID != next.indexID {
		if next.Index, err = index.Open(found.Directory, l.store.BlockSource(found.IndexID), l.blocks); err != nil {
			return nil, ownFault(fmt.Errorf("open the index of %s: %w", found.BuildID, err))
		}
		// The directory is compressed, and several times larger in memory.
		next.indexID, next.weight = found.IndexID, uint32(min(8*int64(len(found.Directory))+4096, math.MaxUint32))
	}
	next.ID, next.Name = found.BuildID, found.Name
	l.opened.Set(alias, next)
	if time.Since(found.LastUsedAt) > lastUsePrecision {
		go l.markUsed(found.BuildID)
	}
	return &next.Build, nil
}

// ownFault takes the category from damage to a stored index, for which no request is to blame.
func ownFault(err error) error {
	if errors.Is(err, symbolize.ErrDamaged) {
		return errors.New(err.Error())
	}
	return err
}

func (l *library) whyNoIndex(ctx context.Context, found *store.FoundIndex) error {
	if found.Indexing {
		return model.Errorf(model.ErrIndexing, "build %s is still being indexed; try again in a moment", found.BuildID)
	}
	build, err := l.store.Build(ctx, string(found.BuildID))
	if err != nil {
		return err
	}
	return model.Errorf(symbolize.ErrDamaged, "build %s has no index; upload a sound file (%s)", build.ID, build.Error)
}

// whyUnreadable is for an index of another format. It has an older one rebuilt ahead of the rest.
func (l *library) whyUnreadable(ctx context.Context, found *store.FoundIndex) error {
	if found.FormatVersion > index.FormatVersion {
		return model.Errorf(model.ErrUnavailable, "a newer version of wherefrom indexed build %s; "+
			"try again once this replica is upgraded, or after a downgrade run `wherefrom verify`", found.BuildID)
	}
	switch upgrading, err := l.store.Upgrade(ctx, found); {
	case err != nil:
		return err
	case upgrading || found.Indexing:
		return model.Errorf(model.ErrIndexing, "build %s is being indexed for this version of wherefrom; try again in a moment", found.BuildID)
	}
	return model.Errorf(symbolize.ErrDamaged, "this version of wherefrom could not index build %s again; the server's log has the cause", found.BuildID)
}

func (l *library) markUsed(id symbolize.BuildID) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := l.store.MarkUsed(ctx, id); err != nil {
		l.log.Warn().Err(err).Msg("recording a build's use")
	}
}

// Open makes library a stack.Library.
func (l *library) Open(ctx context.Context, id string) (*stack.Build, error) {
	build, err := l.open(ctx, id)
	switch {
	case errors.Is(err, model.ErrIndexing), errors.Is(err, model.ErrNotFound) && l.upstream.start(id, nil) != nil:
		return nil, stack.ErrIndexing
	case errors.Is(err, model.ErrNotFound), errors.Is(err, symbolize.ErrDamaged):
		return nil, model.Errorf(stack.ErrUnknownBuild, "%s", err.Error())
	}
	return build, err
}

// withLibrary calls use, and again if an index that it had open was replaced or deleted meanwhile.
func withLibrary[T any](l *library, use func() (T, error)) (result T, err error) {
	for range 3 {
		if result, err = use(); !errors.Is(err, store.ErrIndexGone) {
			return result, err
		}
		l.opened.InvalidateAll()
	}
	return result, model.Errorf(model.ErrIndexing, "the build keeps being indexed anew; try again in a moment")
}
