package store

import (
	"context"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Pin sets whether retention must keep a build.
func (s *Store) Pin(ctx context.Context, alias string, pinned bool) error {
	found, err := s.findRow(ctx, alias)
	if err != nil {
		return err
	}
	changed, err := s.exec(ctx, `UPDATE builds SET pinned = $2 WHERE id = $1`, found.row, pinned)
	if err == nil && !changed {
		err = unknownBuild(alias)
	}
	return err
}

// expired selects the builds last used before $2. No lookup ever names a dwz
// file, so it lives as long as a build that is indexed with it.
const expired = `NOT pinned AND last_used_at < $2 AND NOT EXISTS (
	SELECT 1 FROM build_needs n JOIN builds needing ON needing.id = n.build
	WHERE n.needed = builds.build_id AND (needing.pinned OR needing.last_used_at >= $2))`

// Expired returns the next builds, by ID, that were last used before a time and that nothing keeps.
func (s *Store) Expired(ctx context.Context, before time.Time, after string, limit int) ([]model.Expired, error) {
	var builds []model.Expired
	err := eachRow(ctx, s.reader, `SELECT build_id, name, last_used_at FROM builds WHERE build_id > $1 AND `+expired+` ORDER BY build_id LIMIT $3`,
		[]any{after, before.UTC(), limit}, func(r row) error {
			var b model.Expired
			err := r.Scan(&b.ID, &b.Name, &b.LastUsedAt)
			b.LastUsedAt = b.LastUsedAt.UTC()
			builds = append(builds, b)
			return err
		})
	return builds, err
}

// Expire deletes a build that Expired returned, unless it was used or pinned since.
func (s *Store) Expire(ctx context.Context, id symbolize.BuildID, before time.Time) (deleted bool, err error) {
	return s.deleteBuild(ctx, id, expired, before.UTC())
}

// DeleteBuild removes a build and its index. CollectOriginals and CollectSources remove its files later.
func (s *Store) DeleteBuild(ctx context.Context, alias string) error {
	found, err := s.findRow(ctx, alias)
	if err != nil {
		return err
	}
	deleted, err := s.deleteBuild(ctx, found.BuildID, `id = $2`, found.row)
	if err == nil && !deleted {
		err = unknownBuild(alias)
	}
	return err
}

// deleteBuild deletes a build if it meets a condition, whose argument is $2.
func (s *Store) deleteBuild(ctx context.Context, id symbolize.BuildID, condition string, argument any) (deleted bool, err error) {
	defer s.Changes.record(string(id))
	err = s.transact(ctx, func(tx transaction) error {
		if err := s.dialect.lock(ctx, tx.Tx, []string{string(id)}); err != nil {
			return err
		}
		if err := restartGrace(ctx, tx, id); err != nil {
			return err
		}
		indexIDs, err := column[int64](ctx, tx, `DELETE FROM builds WHERE build_id = $1 AND `+condition+` RETURNING coalesce(index_id, 0)`, id, argument)
		if deleted = len(indexIDs) > 0; err != nil || !deleted {
			return err
		}
		return deleteIndex(ctx, tx, indexIDs[0])
	})
	return deleted, err
}

// restartGrace makes a build's files outlive it by the whole grace period, so
// that a backup of the database from before the deletion still finds them.
func restartGrace(ctx context.Context, tx transaction, id symbolize.BuildID) error {
	for _, table := range [...]struct{ files, links string }{{"originals", "artifacts"}, {"sources", "build_sources"}} {
		hashes, err := column[string](ctx, tx, `SELECT DISTINCT sha256 FROM `+table.links+`
			WHERE build = (SELECT id FROM builds WHERE build_id = $1) ORDER BY sha256`, id)
		if err != nil {
			return err
		}
		// One by one, in the order that uploads lock them in.
		for _, sha256 := range hashes {
			if _, err := tx.ExecContext(ctx, `UPDATE `+table.files+` SET claimed_at = $2 WHERE sha256 = $1`, sha256, now()); err != nil {
				return err
			}
		}
	}
	return nil
}
