package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// leaseTime is how long a build waits for a worker that has gone silent.
const leaseTime = 20 * time.Second

// ErrLeaseLost means that a build was deleted, or given to another worker, while it was being indexed.
var ErrLeaseLost = errors.New("the build is no longer this worker's to index")

// Task is a build to index, as it was when a worker took its lease.
type Task struct {
	BuildID symbolize.BuildID
	// Files are the build's own; Needed are those of the builds that they refer to.
	Files, Needed []File
	// Abandoned counts the workers in a row that took the build and were never heard of again.
	Abandoned int

	row, generation int64
	lease           string
}

// IndexFile is a finished index. *index.File is one.
type IndexFile interface {
	Directory() []byte
	Len() int
	Block(n int) ([]byte, error)
}

// Outcome is what came of a task.
type Outcome struct {
	// Index is made of all the task's files but the rejected. If it is nil, the build keeps the index that it has.
	Index         IndexFile
	FormatVersion int
	Contents      model.Contents
	// Rejected says, by SHA-256, why a file could not be indexed.
	Rejected map[string]string
}

// claim takes the lease on a build. It returns nil if the build is up to date or
// another worker has it; that worker will see a newer generation when it finishes.
func (s *Store) claim(ctx context.Context, id symbolize.BuildID) (*Task, error) {
	task := &Task{BuildID: id, lease: rand.Text()}
	err := s.writer.QueryRowContext(ctx, `
		UPDATE builds SET lease = $2, due_at = $3, claims = claims + 1
		WHERE build_id = $1 AND generation > indexed_generation AND lease = ''
		RETURNING id, generation, claims - 1`, id, task.lease, now().Add(leaseTime)).Scan(&task.row, &task.generation, &task.Abandoned)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return task, dbError(err)
}

// loadFiles may see files that are newer than the task's generation, which only costs one more run.
func (s *Store) loadFiles(ctx context.Context, task *Task) (err error) {
	if task.Files, err = s.Files(ctx, task.BuildID); err != nil {
		return err
	}
	task.Needed, err = selectFiles(ctx, s.reader, `a.error = '' AND a.build <> $1 AND a.build IN (
		SELECT b.id FROM build_needs n JOIN builds b ON b.build_id = n.needed WHERE n.build = $1)`, task.row)
	return err
}

// keepLease renews the lease until ctx ends, and calls lost if it is gone.
func (s *Store) keepLease(ctx context.Context, task *Task, lost context.CancelCauseFunc) {
	every(ctx, leaseTime/4, func() {
		held, err := s.exec(ctx, `UPDATE builds SET due_at = $3 WHERE id = $1 AND lease = $2`, task.row, task.lease, now().Add(leaseTime))
		if err == nil && !held {
			lost(ErrLeaseLost)
		}
	})
}

// release gives up a lease, so that a retry need not wait for it to lapse.
func (s *Store) release(ctx context.Context, task *Task) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = s.exec(ctx, `UPDATE builds SET lease = '', claims = claims - 1, due_at = $3 WHERE id = $1 AND lease = $2`, task.row, task.lease, now())
}

// Finish replaces the build's index with the outcome's in one transaction.
func (s *Store) Finish(ctx context.Context, task *Task, outcome Outcome) error {
	var behind bool
	err := s.transact(ctx, func(tx transaction) (err error) {
		// The blocks go first, so that uploads to the build wait only for the swap.
		var newIndex, oldIndex int64
		if outcome.Index != nil {
			if newIndex, err = s.insertIndex(ctx, tx, outcome); err != nil {
				return err
			}
		}
		err = tx.QueryRowContext(ctx, `
			UPDATE builds SET lease = '', claims = 0, indexed_generation = $3, indexer_version = $4 WHERE id = $1 AND lease = $2
			RETURNING coalesce(index_id, 0), generation > indexed_generation`,
			task.row, task.lease, task.generation, indexerVersion).Scan(&oldIndex, &behind)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrLeaseLost
		} else if err != nil {
			return err
		}
		if err := judgeFiles(ctx, tx, task, outcome); err != nil || newIndex == 0 {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE builds SET index_id = $2 WHERE id = $1`, task.row, newIndex); err != nil {
			return err
		}
		return deleteIndex(ctx, tx, oldIndex)
	})
	if err != nil {
		return err
	}
	s.Changes.record(string(task.BuildID))
	if behind {
		s.enqueue(ctx, task.BuildID)
	}
	return nil
}

func (s *Store) insertIndex(ctx context.Context, tx transaction, outcome Outcome) (id int64, err error) {
	contents, err := json.Marshal(outcome.Contents)
	if err != nil {
		return 0, err
	}
	err = tx.QueryRowContext(ctx, `INSERT INTO indexes (format_version, contents, directory) VALUES ($1, $2, $3) RETURNING id`,
		outcome.FormatVersion, string(contents), outcome.Index.Directory()).Scan(&id)
	if err != nil {
		return 0, err
	}
	return id, s.dialect.insertBlocks(ctx, tx, id, outcome.Index)
}

// judgeFiles marks each new file as proven or rejected.
func judgeFiles(ctx context.Context, tx transaction, task *Task, outcome Outcome) error {
	for _, file := range task.Files {
		reason := outcome.Rejected[file.SHA256]
		if file.Proven && reason == "" {
			continue
		}
		_, err := tx.ExecContext(ctx, `UPDATE artifacts SET proven = $3, error = $4 WHERE build = $1 AND sha256 = $2`,
			task.row, file.SHA256, reason == "" && outcome.Index != nil, reason)
		if err != nil {
			return err
		}
	}
	if len(outcome.Rejected) == 0 {
		return nil
	}
	// A rejected file must not leave the build its name.
	files, err := acceptedFiles(ctx, tx, task.BuildID)
	if err != nil || len(files) == 0 {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE builds SET name = $2 WHERE id = $1`, task.row, buildName(files))
	return err
}
