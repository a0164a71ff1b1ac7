package dwarf

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A queue hands jobs to workers, and passes their results on in the order of the jobs. Whichever worker
// finishes the oldest does that, while the result is still in its processor's cache.
//
// A few small jobs may pass while a large one holds up the line. Their memory is kept apart, so that little of it grows large.
type queue struct {
	jobs    <-chan job
	builder *index.Builder
	add     func(*result)

	room *semaphore.Weighted
	turn sync.Mutex // jobs get room as they come, which but for one is in order, so that the oldest never waits for long

	mutex                sync.Mutex
	finished             map[int]*result // by the number of their job
	added                int
	adding               bool
	idleSmall, idleLarge []*result
}

// largeJob is the size from which a job takes a whole share of the room, which has one for each worker and one more.
// A smaller job takes at least half a share.
const largeJob = 1 << 20

func newQueue(jobs <-chan job, workers int, b *index.Builder, add func(*result)) *queue {
	return &queue{jobs: jobs, builder: b, add: add, finished: map[int]*result{}, room: semaphore.NewWeighted(int64(workers+1) * largeJob)}
}

func (q *queue) idle(size int) *[]*result {
	if size < largeJob {
		return &q.idleSmall
	}
	return &q.idleLarge
}

// next takes a job and the memory for its result, which is nil if no job is left.
func (q *queue) next() (job, *result) {
	q.turn.Lock()
	defer q.turn.Unlock()
	j, more := <-q.jobs
	if !more {
		return j, nil
	}
	size := min(max(len(j.data), largeJob/2), largeJob)
	_ = q.room.Acquire(context.Background(), int64(size)) // only a context can make it fail

	q.mutex.Lock()
	defer q.mutex.Unlock()
	var r *result
	if idle := q.idle(size); len(*idle) > 0 {
		r, *idle = (*idle)[len(*idle)-1], (*idle)[:len(*idle)-1]
	} else {
		r = &result{entries: q.builder.NewEntries(index.RankDebug)}
	}
	r.number, r.size, r.infoEnd, r.tally = j.number, size, j.end, tally{}
	return j, r
}

// finish adds all results whose turn has come, unless another worker is doing that.
func (q *queue) finish(r *result) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.finished[r.number] = r
	if q.adding {
		return
	}
	for q.adding = true; q.finished[q.added] != nil; q.added++ {
		oldest := q.finished[q.added]
		delete(q.finished, q.added)
		q.mutex.Unlock()
		q.add(oldest)
		q.mutex.Lock()
		idle := q.idle(oldest.size)
		*idle = append(*idle, oldest)
		q.room.Release(int64(oldest.size))
	}
	q.adding = false
}
