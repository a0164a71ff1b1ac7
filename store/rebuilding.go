package store

import (
	"context"
	"time"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// indexerVersion orders indexers, so that during an upgrade only the newer one redoes the other's work.
const indexerVersion = index.FormatVersion<<16 | index.Revision

// makeDue has the builds that the condition selects, with $2 as its argument, indexed again.
func (s *Store) makeDue(ctx context.Context, condition string, argument any) ([]symbolize.BuildID, error) {
	return column[symbolize.BuildID](ctx, s.writer, `UPDATE builds SET generation = generation + 1, due_at = $1
		WHERE generation = indexed_generation AND `+condition+` RETURNING build_id`, now().Add(leaseTime), argument)
}

// Upgrade has a build indexed now, if an older indexer was the last to try. It reports whether one was.
func (s *Store) Upgrade(ctx context.Context, found *FoundIndex) (bool, error) {
	if found.indexerVersion >= indexerVersion {
		return false, nil
	}
	ids, err := s.makeDue(ctx, `id = $2`, found.row)
	s.enqueue(ctx, ids...)
	return true, err
}

// upgradeAll redoes older indexers' work until ctx ends, the last used first.
// It goes one build at a time and past the queue, so uploads never wait behind a backlog.
func (s *Store) upgradeAll(ctx context.Context, index IndexFunc) {
	for ctx.Err() == nil {
		ids, _ := s.makeDue(ctx, `id = (SELECT id FROM builds WHERE indexer_version < $2 AND generation = indexed_generation
			ORDER BY indexer_version, last_used_at DESC LIMIT 1)`, indexerVersion) // the sweep logs an outage
		if len(ids) > 0 && s.work(ctx, ids[0], index) == nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(sweepInterval):
		}
	}
}

// DiscardIndex stops a damaged index from answering, and has its build indexed
// again. It reports false if the index was replaced or deleted since it was found.
func (s *Store) DiscardIndex(ctx context.Context, found *FoundIndex) (discarded bool, err error) {
	err = s.transact(ctx, func(tx transaction) error {
		result, err := tx.ExecContext(ctx, `UPDATE builds SET index_id = NULL, generation = generation + 1, due_at = $2
			WHERE index_id = $1`, found.IndexID, now().Add(leaseTime))
		if discarded = err == nil && changedRows(result); !discarded {
			return err
		}
		return deleteIndex(ctx, tx, found.IndexID)
	})
	if err == nil && discarded {
		s.Changes.record(string(found.BuildID))
		s.enqueue(ctx, found.BuildID)
	}
	return discarded, err
}

// Backlog counts the builds that are to be indexed, over all replicas.
type Backlog struct{ Waiting, Running, Outdated int64 }

// Backlog returns the counts as they are now.
func (s *Store) Backlog(ctx context.Context) (b Backlog, err error) {
	err = eachRow(ctx, s.reader, `SELECT count(*) FILTER (WHERE lease = ''), count(*) FILTER (WHERE lease <> ''),
			(SELECT count(*) FROM builds WHERE indexer_version < $1 AND index_id IS NOT NULL)
		FROM builds WHERE generation > indexed_generation`, []any{indexerVersion}, func(r row) error {
		return r.Scan(&b.Waiting, &b.Running, &b.Outdated)
	})
	return b, err
}
