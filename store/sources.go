package store

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// SourceKey returns where Blobs keeps the source file that has this SHA-256.
func SourceKey(sha256 string) string { return "sources/" + sha256[:2] + "/" + sha256 }

// LinkSources gives a build's paths these hashes, and returns the hashes that PutSource must still be given.
func (s *Store) LinkSources(ctx context.Context, id symbolize.BuildID, hashOf map[string]string) (missing map[string]bool, err error) {
	missing = map[string]bool{}
	return missing, s.transact(ctx, func(tx transaction) error {
		if err := s.dialect.lock(ctx, tx.Tx, []string{string(id)}); err != nil {
			return err
		}
		builds, err := column[int64](ctx, tx, `SELECT id FROM builds WHERE build_id = $1`, id)
		if err != nil {
			return err
		}
		if len(builds) == 0 {
			return unknownBuild(string(id))
		}
		// In order, so that two builds that share files cannot wait for each other.
		for _, sha256 := range slices.Compact(slices.Sorted(maps.Values(hashOf))) {
			claim := tx.QueryRowContext(ctx, `INSERT INTO sources (sha256, claimed_at) VALUES ($1, $2)
				ON CONFLICT (sha256) DO UPDATE SET claimed_at = excluded.claimed_at RETURNING stored`, sha256, now())
			var stored bool
			if err := claim.Scan(&stored); err != nil {
				return err
			}
			if !stored {
				missing[sha256] = true
			}
		}
		for path, sha256 := range hashOf {
			_, err := tx.ExecContext(ctx, `INSERT INTO build_sources (build, path, sha256) VALUES ($1, $2, $3)
				ON CONFLICT (build, path) DO UPDATE SET sha256 = excluded.sha256`, builds[0], path, sha256)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// PutSource stores the content that has this hash, which LinkSources must have asked for.
func (s *Store) PutSource(ctx context.Context, sha256 string, content []byte) error {
	wanted, err := s.exec(ctx, `UPDATE sources SET claimed_at = $2 WHERE sha256 = $1`, sha256, now())
	if err != nil {
		return err
	}
	if !wanted {
		return model.Errorf(model.ErrNotFound, "no build has a source with this hash; offer it first, at /builds/{id}/sources")
	}
	if err := s.Blobs.Put(ctx, SourceKey(sha256), bytes.NewReader(content), int64(len(content))); err != nil {
		return err
	}
	_, err = s.exec(ctx, `UPDATE sources SET stored = true WHERE sha256 = $1`, sha256)
	return err
}

const selectSources = `SELECT l.path, l.sha256 FROM build_sources l JOIN sources s ON s.sha256 = l.sha256
	WHERE s.stored AND l.build = (SELECT id FROM builds WHERE build_id = $1)`

func (s *Store) sourceHashes(ctx context.Context, query string, args ...any) (map[string]string, error) {
	hashOf := map[string]string{}
	return hashOf, eachRow(ctx, s.reader, query, args, func(r row) error {
		var path, sha256 string
		err := r.Scan(&path, &sha256)
		hashOf[path] = sha256
		return err
	})
}

// Sources returns the hash of each uploaded source of a build, by path.
func (s *Store) Sources(ctx context.Context, id symbolize.BuildID) (map[string]string, error) {
	return s.sourceHashes(ctx, selectSources, id)
}

// SourceHash returns the hash of one source of a build, or "" if it was not uploaded.
func (s *Store) SourceHash(ctx context.Context, id symbolize.BuildID, path string) (string, error) {
	hashOf, err := s.sourceHashes(ctx, selectSources+` AND l.path = $2`, id, path)
	return hashOf[path], err
}

// CollectSources deletes the sources that no build has and that were last offered longer ago than grace.
func (s *Store) CollectSources(ctx context.Context, grace time.Duration) error {
	const unused = `claimed_at < $1 AND NOT EXISTS (SELECT 1 FROM build_sources l WHERE l.sha256 = sources.sha256)`
	before := now().Add(-grace)
	candidates, err := column[string](ctx, s.reader, `SELECT sha256 FROM sources WHERE `+unused, before)
	for _, sha256 := range candidates {
		// If the object goes and the commit fails, the row must not say that it is there.
		if _, err := s.exec(ctx, `UPDATE sources SET stored = false WHERE `+unused+` AND sha256 = $2`, before, sha256); err != nil {
			return err
		}
		// The row stays locked while the object goes, so a claim saves the row or waits and finds neither.
		err := s.transact(ctx, func(tx transaction) error {
			result, err := tx.ExecContext(ctx, `DELETE FROM sources WHERE `+unused+` AND sha256 = $2`, before, sha256)
			if err != nil || !changedRows(result) {
				return err
			}
			return s.Blobs.Delete(ctx, SourceKey(sha256))
		})
		if err != nil {
			return err
		}
	}
	return err
}
