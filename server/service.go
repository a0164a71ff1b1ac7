// Package server is the service: its operations, which are the methods of
// Service, and the HTTP routes on top of them, in the files named api_*.go.
package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/rs/zerolog"

	"github.com/wherefrom/wherefrom/store"
)

// Role is the share of the work that a replica does.
type Role string

// The roles.
const (
	RoleAPI    Role = "api"
	RoleWorker Role = "worker"
	RoleAll    Role = "all"
)

// Settings has a part for each feature. The tags define the flags of `serve`.
type Settings struct {
	Role Role `default:"all" enum:"api,worker,all" help:"One of ${enum}. An api replica indexes nothing; a worker serves only health checks and metrics."`

	Upload   UploadSettings   `embed:"" group:"Uploads"`
	Indexing IndexingSettings `embed:"" group:"Indexing"`
	Lookup   LookupSettings   `embed:"" group:"Lookups"`
	Reports  ReportSettings   `embed:"" group:"Reports"`
	Upstream UpstreamSettings `embed:"" group:"Upstream"`
	Keeping  KeepingSettings  `embed:"" group:"Keeping"`
	Load     LoadSettings     `embed:"" group:"Load"`
	Auth     AuthSettings     `embed:"" group:"Access"`
}

// Service holds the operations. Its methods are safe for concurrent use, and
// check no token: that is for the routes.
type Service struct {
	settings Settings
	store    *store.Store
	log      zerolog.Logger
	spoolDir string

	indexing *indexing
	library  *library
	tokens   *tokenCache
	upstream *upstream

	// running ends at Close, which then waits for background.
	running     context.Context
	stop        context.CancelFunc
	background  sync.WaitGroup
	stopWorkers func()
	// draining ends at Drain.
	draining context.Context
	drain    context.CancelFunc
}

// New starts the service's workers. Files in transit are kept under dataDir.
func New(st *store.Store, dataDir string, settings Settings, log zerolog.Logger) (_ *Service, err error) {
	s := &Service{settings: settings, store: st, log: log, tokens: newTokenCache(settings.Auth)}
	if s.spoolDir, err = filepath.Abs(store.SpoolDir(dataDir)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.spoolDir, 0o700); err != nil {
		return nil, fmt.Errorf("make the spool directory: %w", err)
	}
	if s.upstream, err = newUpstream(s); err != nil {
		return nil, err
	}
	s.running, s.stop = context.WithCancel(context.Background())
	s.draining, s.drain = context.WithCancel(s.running)
	s.library = newLibrary(st, settings.Lookup, log)
	s.library.upstream = s.upstream
	s.indexing = newIndexing(s)
	if settings.Role == RoleAPI {
		s.stopWorkers = func() {}
	} else if s.stopWorkers, err = st.StartWorkers(settings.Indexing.workers(), s.indexing.work); err != nil {
		s.stop()
		return nil, fmt.Errorf("start the index workers: %w", err)
	}
	s.background.Go(s.tidyHourly)
	return s, nil
}

// Drain begins a shutdown: /readyz fails, and uploads stop waiting for their index.
func (s *Service) Drain() { s.drain() }

// Close stops the workers. What they were indexing is taken up by another
// replica, or at the next start.
func (s *Service) Close() {
	s.stop()
	s.stopWorkers()
	s.indexing.forgetAll()
	s.background.Wait()
}
