package store

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
)

// OriginalKey returns where Blobs keeps the uploaded file that has this SHA-256.
func OriginalKey(sha256 string) string { return "originals/" + sha256[:2] + "/" + sha256 }

// PutOriginal makes an uploaded file durable. AddFile must follow, or it will be collected.
func (s *Store) PutOriginal(ctx context.Context, sha256 string, content io.ReaderAt, size int64) error {
	damaged, err := column[bool](ctx, s.writer, `INSERT INTO originals (sha256, claimed_at) VALUES ($1, $2)
		ON CONFLICT (sha256) DO UPDATE SET claimed_at = excluded.claimed_at RETURNING damaged`, sha256, now())
	if err != nil {
		return err
	}
	if damaged[0] {
		if err = s.Blobs.Put(ctx, OriginalKey(sha256), content, size); err == nil {
			_, err = s.exec(ctx, `UPDATE originals SET damaged = false WHERE sha256 = $1`, sha256)
		}
		return err
	}
	switch stored, err := s.Blobs.Size(ctx, OriginalKey(sha256)); {
	case err == nil && stored == size:
		return nil
	case err != nil && !errors.Is(err, model.ErrNotFound):
		return err
	}
	return s.Blobs.Put(ctx, OriginalKey(sha256), content, size)
}

// MarkDamaged makes the next upload of a file replace its original.
func (s *Store) MarkDamaged(ctx context.Context, sha256 string) error {
	_, err := s.exec(ctx, `UPDATE originals SET damaged = true WHERE sha256 = $1`, sha256)
	return err
}

// Damaged returns those of the hashes whose originals must be uploaded again.
func (s *Store) Damaged(ctx context.Context, hashes []string) ([]string, error) {
	wanted, args := among(hashes)
	return column[string](ctx, s.reader, `SELECT sha256 FROM originals WHERE damaged AND sha256 `+wanted, args...)
}

// CollectOriginals deletes the originals that belong to no build and were last
// uploaded, or lost their build, longer ago than grace, and returns how many they were.
func (s *Store) CollectOriginals(ctx context.Context, grace time.Duration) (int, error) {
	const unused = `claimed_at < $1 AND NOT EXISTS (SELECT 1 FROM artifacts WHERE artifacts.sha256 = originals.sha256)`
	before := now().Add(-grace)
	candidates, err := column[string](ctx, s.reader, `SELECT sha256 FROM originals WHERE `+unused, before)
	if err != nil {
		return 0, err
	}
	collected := 0
	for _, sha256 := range candidates {
		// The row stays locked while the object goes, so an upload's claim either
		// saves both or waits and finds neither.
		err := s.transact(ctx, func(tx transaction) error {
			result, err := tx.ExecContext(ctx, `DELETE FROM originals WHERE `+unused+` AND sha256 = $2`, before, sha256)
			if err != nil || !changedRows(result) {
				return err
			}
			collected++
			return s.Blobs.Delete(ctx, OriginalKey(sha256))
		})
		if err != nil {
			return collected, err
		}
	}
	return collected, nil
}
