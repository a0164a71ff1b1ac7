package server

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/wherefrom/wherefrom/internal/indexer"
)

// admission lets indexers start, in the order that they came, while there is a
// free worker and the memory that they will need.
type admission struct {
	memory   *semaphore.Weighted
	budget   int64
	workers  *semaphore.Weighted
	admitted atomic.Int64
}

func newAdmission(settings IndexingSettings) *admission {
	budget := int64(settings.IndexMemory)
	return &admission{memory: semaphore.NewWeighted(budget), budget: budget, workers: semaphore.NewWeighted(int64(settings.workers()))}
}

// need lets a build that may exceed the budget run alone. The indexer's own limit then decides.
func (a *admission) need(paths []string) int64 { return min(indexer.Estimate(paths), a.budget) }

// enter waits its turn. The caller calls leave when the indexer has ended.
func (a *admission) enter(ctx context.Context, need int64) (leave func(), err error) {
	if err := a.workers.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := a.memory.Acquire(ctx, need); err != nil {
		a.workers.Release(1)
		return nil, err
	}
	return a.entered(need), nil
}

// tryEnter is enter that gives nil rather than wait.
func (a *admission) tryEnter(need int64) (leave func()) {
	if !a.workers.TryAcquire(1) {
		return nil
	}
	if !a.memory.TryAcquire(need) {
		a.workers.Release(1)
		return nil
	}
	return a.entered(need)
}

func (a *admission) entered(need int64) (leave func()) {
	a.admitted.Add(need)
	return func() {
		a.admitted.Add(-need)
		a.memory.Release(need)
		a.workers.Release(1)
	}
}
