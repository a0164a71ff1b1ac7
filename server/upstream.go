package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/wherefrom/wherefrom/internal/debuginfod"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/unpack"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

// UpstreamSettings name the debuginfod servers that are asked for the builds that we lack.
type UpstreamSettings struct {
	Upstream        []string      `placeholder:"URL" help:"A debuginfod server to ask for unknown builds, which tells it their IDs. Repeatable."`
	UpstreamWait    time.Duration `default:"10s" help:"How long a lookup in one build waits for it to be fetched. Stacks and reports never wait."`
	UpstreamTimeout time.Duration `default:"90s" help:"How long an upstream server may stay silent."`
	UpstreamRetry   time.Duration `default:"10m" help:"How long a build is not asked for again."`
}

const (
	// upstreamProject labels the builds that were fetched.
	upstreamProject = "upstream"
	// After a failure, which unlike a miss says nothing about the build, it is asked for again this soon.
	retryFailureAfter = 30 * time.Second
	maxFetches        = 1024
	maxFetchTime      = time.Hour
)

// A fileKind is a file of the debuginfod protocol, by the end of its path.
type fileKind string

const (
	kindDebugInfo  fileKind = "debuginfo"
	kindExecutable fileKind = "executable"
)

// fileKinds is in the order of fetching: lines matter most.
var fileKinds = [...]fileKind{kindDebugInfo, kindExecutable}

func (k fileKind) wanted() Wanted {
	if k == kindExecutable {
		return Executable("elf")
	}
	return DebugFile("elf")
}

// upstream fetches builds in the background, each once at a time.
type upstream struct {
	service  *Service
	settings UpstreamSettings
	servers  *debuginfod.Client

	mu      sync.Mutex
	fetches map[symbolize.BuildID]*fetching
	// askAgain has the builds that were asked for lately.
	askAgain *otter.Cache[symbolize.BuildID, time.Time]
}

// fetching has a channel for each of fileKinds, closed when that file is stored or given up.
type fetching [len(fileKinds)]chan struct{}

func (f *fetching) ended(kind fileKind) <-chan struct{} { return f[slices.Index(fileKinds[:], kind)] }

func newUpstream(s *Service) (*upstream, error) {
	settings := s.settings.Upstream
	servers, err := debuginfod.New(settings.Upstream, settings.UpstreamTimeout)
	return &upstream{
		service: s, settings: settings, servers: servers, fetches: map[symbolize.BuildID]*fetching{},
		askAgain: otter.Must(&otter.Options[symbolize.BuildID, time.Time]{MaximumSize: 100_000}),
	}, err
}

// start returns the build's fetch, which it begins if need be, or nil if the build is not to be asked for.
func (u *upstream) start(text string, route debuginfod.Route) *fetching {
	if u.servers.Len() == 0 || !u.servers.MayExtend(route) {
		return nil
	}
	id, err := symbolize.ParseBuildID(text)
	if err != nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if running := u.fetches[id]; running != nil {
		return running
	}
	if again, _ := u.askAgain.GetIfPresent(id); time.Now().Before(again) || len(u.fetches) >= maxFetches || u.service.running.Err() != nil {
		return nil
	}
	f := &fetching{make(chan struct{}), make(chan struct{})}
	u.fetches[id] = f
	u.service.background.Go(func() { u.run(id, route, f) })
	return f
}

func (u *upstream) run(id symbolize.BuildID, route debuginfod.Route, f *fetching) {
	ctx, cancel := context.WithTimeout(u.service.running, maxFetchTime)
	defer cancel()
	pause := u.settings.UpstreamRetry
	for i, kind := range fileKinds {
		if err := u.fetch(ctx, id, kind, route); err != nil && !errors.Is(err, debuginfod.ErrMissing) {
			pause = min(pause, retryFailureAfter)
			u.service.log.Warn().Str("build", string(id)).Str("file", string(kind)).Err(err).Msg("fetching from upstream")
		}
		if i == len(fileKinds)-1 {
			u.mu.Lock()
			u.askAgain.Set(id, time.Now().Add(pause))
			delete(u.fetches, id)
			u.mu.Unlock()
		}
		close(f[i])
	}
}

// fetch stores one file of a build, unless that has such a file already.
func (u *upstream) fetch(ctx context.Context, id symbolize.BuildID, kind fileKind, route debuginfod.Route) error {
	s := u.service
	if files, err := s.store.Files(ctx, id); err != nil || slices.ContainsFunc(files, kind.wanted().Matches) {
		return err
	}
	return u.servers.Get(ctx, string(id)+"/"+string(kind), route, func(answer debuginfod.File) error {
		if err := s.settings.Upload.Limit().Check(answer.Size); err != nil {
			return err
		}
		file, err := s.Spool(answer.Content, s.settings.Upload.Limit())
		if err != nil {
			return err
		}
		identity, err := verifyFetched(file, id)
		if err != nil {
			_ = file.Close()
			return err
		}
		// A dwz file goes first, so that no index lacks the names in it.
		for _, needed := range identity.Needs {
			if needed != id {
				u.await(ctx, string(needed), kindDebugInfo, route)
			}
		}
		name := unpack.Name(cmp.Or(identity.SOName, answer.Path, string(id)))
		if _, err = s.Ingest(ctx, file, model.Upload{Name: name, Labels: model.Labels{Project: upstreamProject}}); err == nil {
			s.log.Info().Str("build", string(id)).Str("file", string(kind)).Str("from", answer.Host).Msg("fetched")
		}
		return err
	})
}

// verifyFetched refuses a file that does not itself say that it is of the build.
func verifyFetched(file *Spooled, id symbolize.BuildID) (symbolize.Identity, error) {
	identities, err := formats.IdentifyFile(file.Name())
	if err != nil {
		return symbolize.Identity{}, err
	}
	if len(identities) != 1 || identities[0].BuildID != id {
		return symbolize.Identity{}, fmt.Errorf("it sent a file with the build ID %q", identities[0].BuildID)
	}
	return identities[0], nil
}

// await fetches a build until one of its files is stored or given up. It reports whether anything was asked for.
func (u *upstream) await(ctx context.Context, id string, kind fileKind, route debuginfod.Route) bool {
	f := u.start(id, route)
	if f != nil {
		select {
		case <-f.ended(kind):
		case <-ctx.Done():
		}
	}
	return f != nil
}

// awaitIndex is for a lookup that has nothing else to answer. It returns nil if that should
// look again, and otherwise the miss, or model.ErrIndexing while the fetch goes on.
func (u *upstream) awaitIndex(ctx context.Context, id string, miss error) error {
	waiting, cancel := context.WithTimeout(ctx, u.settings.UpstreamWait)
	defer cancel()
	if !u.await(waiting, id, kindExecutable, nil) {
		return miss
	}
	_, err := u.service.awaitBuild(ctx, waiting, symbolize.BuildID(symbolize.NormalizeAlias(id)))
	if errors.Is(err, model.ErrNotFound) && waiting.Err() != nil {
		return model.Errorf(model.ErrIndexing, "build %s was not uploaded, and upstream is still being asked for it; try again in a moment", id)
	}
	return err
}

// source passes on a source file of a fetched build. The paths of any other build are not for upstream to see.
func (u *upstream) source(ctx context.Context, id, path string, route debuginfod.Route) (file *Spooled) {
	if u.servers.Len() == 0 || !u.servers.MayExtend(route) {
		return nil
	}
	build, err := u.service.Build(ctx, id)
	if err != nil || !slices.Contains(build.Labels, model.Labels{Project: upstreamProject}) {
		return nil
	}
	err = u.servers.Get(ctx, string(build.ID)+"/source"+path, route, func(answer debuginfod.File) (err error) {
		file, err = u.service.Spool(answer.Content, Limit{Size: model.MaxSourceSize})
		return err
	})
	if err != nil && !errors.Is(err, debuginfod.ErrMissing) {
		u.service.log.Warn().Str("build", string(build.ID)).Err(err).Msg("fetching a source from upstream")
	}
	return file
}
