package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/wherefrom/wherefrom/symbolize"
)

// The table of builds says what needs indexing; a job only points a worker at
// it. So a job that is lost or doubled does no harm, and jobs are inserted after
// the upload commits. River then wakes this replica's workers at once, and they
// have the file on disk. The other replicas poll for what is left.
const (
	pollInterval  = 250 * time.Millisecond
	sweepInterval = 5 * time.Second
)

type indexJob struct {
	BuildID symbolize.BuildID `json:"build_id"`
}

func (indexJob) Kind() string { return "index" }

// IndexFunc indexes a task's files and calls Finish. If it fails, it is called again later.
type IndexFunc func(ctx context.Context, task *Task) error

// StartWorkers indexes builds, so many at once, until stop is called. It must
// come before the store is shared between goroutines.
func (s *Store) StartWorkers(count int, index IndexFunc) (stop func(), err error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[indexJob]) error {
		return s.work(ctx, job.Args.BuildID, index)
	}))
	s.jobs, err = river.NewClient(s.dialect.jobDriver(), &river.Config{
		Queues:                      map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: count}},
		Workers:                     workers,
		FetchCooldown:               river.FetchCooldownMin,
		FetchPollInterval:           pollInterval,
		JobTimeout:                  24 * time.Hour, // the indexer has a limit of its own
		CompletedJobRetentionPeriod: time.Hour,
		Logger:                      s.log,
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	if err := s.jobs.Start(ctx); err != nil {
		cancel()
		return nil, err
	}
	var background sync.WaitGroup
	background.Go(func() { s.upgradeAll(ctx, index) })
	background.Go(func() {
		every(ctx, sweepInterval, func() {
			if err := s.sweep(ctx, now()); err != nil && ctx.Err() == nil {
				s.log.Warn("looking for abandoned builds", "error", err)
			}
		})
	})
	return func() {
		cancel()
		background.Wait()
		<-s.jobs.Stopped()
	}, nil
}

func (s *Store) work(ctx context.Context, id symbolize.BuildID, index IndexFunc) error {
	task, err := s.claim(ctx, id)
	if err != nil || task == nil {
		return err
	}
	leased, end := context.WithCancelCause(ctx)
	defer end(nil)
	go s.keepLease(leased, task, end)
	if err = s.loadFiles(leased, task); err == nil {
		err = index(leased, task)
	}
	if err == nil || errors.Is(err, ErrLeaseLost) || errors.Is(context.Cause(leased), ErrLeaseLost) {
		return nil
	}
	s.release(ctx, task)
	if ctx.Err() == nil {
		s.log.Warn("indexing will be tried again", "build", id, "error", err)
	}
	return err
}

// enqueue does not fail: what it cannot insert, the sweep will.
func (s *Store) enqueue(ctx context.Context, ids ...symbolize.BuildID) {
	if len(ids) == 0 {
		return
	}
	jobs := make([]river.InsertManyParams, len(ids))
	for i, id := range ids {
		jobs[i] = river.InsertManyParams{Args: indexJob{id}, InsertOpts: &river.InsertOpts{MaxAttempts: 2}}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if _, err := s.jobs.InsertMany(ctx, jobs); err != nil {
		s.log.Warn("queueing builds for indexing", "error", err)
	}
}

// sweep queues the builds that were due before the given time and that nobody
// works on. River would rescue a killed worker's job only after its whole timeout.
// A build without a lease may just be waiting its turn, so it counts only when the queue is empty.
func (s *Store) sweep(ctx context.Context, before time.Time) error {
	waiting, err := s.jobs.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateAvailable).First(1))
	if err != nil {
		return err
	}
	ids, err := column[symbolize.BuildID](ctx, s.writer, `
		UPDATE builds SET lease = '', due_at = $2
		WHERE generation > indexed_generation AND due_at < $1 AND (lease <> '' OR $3)
		RETURNING build_id`, before, now().Add(leaseTime), len(waiting.Jobs) == 0)
	s.enqueue(ctx, ids...)
	return err
}

// every calls do at each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticks := time.Tick(interval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			do()
		}
	}
}
