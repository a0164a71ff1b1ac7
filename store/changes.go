package store

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/wherefrom/wherefrom/symbolize"
)

// Changes tells, without a query, whether a build may have changed since a
// moment. It takes constant memory, so builds share slots and a change may be
// reported falsely. One made by another replica is missed while the connection
// to Postgres is down, so callers also ask again after a while.
type Changes struct {
	clock     atomic.Uint64
	changedAt [4096]atomic.Uint64

	mu   sync.Mutex
	next chan struct{} // closed at the next change
}

// Moment is a point in the sequence of changes. Take it before the query whose
// result it dates.
type Moment uint64

func newChanges() *Changes { return &Changes{next: make(chan struct{})} }

// Now returns the present moment.
func (c *Changes) Now() Moment { return Moment(c.clock.Load()) }

// Since reports whether the build may have changed after the moment.
func (c *Changes) Since(moment Moment, id symbolize.BuildID) bool {
	return c.slot(string(id)).Load() > uint64(moment)
}

// Wait returns when the build may have changed after the moment, or ctx ends.
func (c *Changes) Wait(ctx context.Context, moment Moment, id symbolize.BuildID) {
	for {
		c.mu.Lock()
		next := c.next
		c.mu.Unlock()
		if c.Since(moment, id) {
			return
		}
		select {
		case <-next:
		case <-ctx.Done():
			return
		}
	}
}

func (c *Changes) slot(id string) *atomic.Uint64 {
	return &c.changedAt[xxh3.HashString(id)%uint64(len(c.changedAt))]
}

func (c *Changes) record(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slot(id).Store(c.clock.Add(1))
	close(c.next)
	c.next = make(chan struct{})
}
