package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

var listQueries = map[model.Kind]string{
	model.KindOriginal: `SELECT DISTINCT sha256 FROM artifacts WHERE sha256 > $1`,
	model.KindSource:   `SELECT DISTINCT sha256 FROM build_sources WHERE sha256 > $1`,
	model.KindIndex:    `SELECT build_id FROM builds WHERE index_id IS NOT NULL AND build_id > $1`,
	model.KindReport:   `SELECT id FROM saved_reports WHERE id > $1`,
}

// List returns the next IDs of the things of a kind that are in use, in order.
func (s *Store) List(ctx context.Context, kind model.Kind, after string, limit int) ([]string, error) {
	return column[string](ctx, s.reader, listQueries[kind]+` ORDER BY 1 LIMIT $2`, after, limit)
}

// checkObject says what is wrong with an object, or "".
func (s *Store) checkObject(ctx context.Context, key, want string) (string, error) {
	blob, err := s.Blobs.Open(ctx, key)
	if errors.Is(err, model.ErrNotFound) {
		return "is missing from the object store", nil
	} else if err != nil {
		return "", err
	}
	defer blob.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, blob); err != nil {
		return "", blobError(key, err, false)
	}
	if hex.EncodeToString(hash.Sum(nil)) != want {
		return "has changed in the object store", nil
	}
	return "", nil
}

// CheckOriginal reads an original, and fails with symbolize.ErrDamaged unless it
// has its hash. With mark, the next upload of that file replaces it.
func (s *Store) CheckOriginal(ctx context.Context, sha256 string, mark bool) error {
	fault, err := s.checkObject(ctx, OriginalKey(sha256), sha256)
	if err != nil || fault == "" {
		return err
	}
	files, err := selectFiles(ctx, s.reader, `a.sha256 = $1`, sha256)
	if err != nil || len(files) == 0 {
		return err // its build was deleted meanwhile
	}
	if mark {
		if err := s.MarkDamaged(ctx, sha256); err != nil {
			return err
		}
	}
	return model.Errorf(symbolize.ErrDamaged, "%s of build %s %s; upload it again, or restore %s from a backup",
		files[0].Name, files[0].Identity.BuildID, fault, OriginalKey(sha256))
}

// CheckSource is CheckOriginal for a source. With mark, a bad one counts as not uploaded, until it is sound again.
func (s *Store) CheckSource(ctx context.Context, sha256 string, mark bool) error {
	// A source that was offered and never sent is no fault, so what was promised is read first.
	paths, err := column[string](ctx, s.reader, `SELECT l.path FROM build_sources l JOIN sources s ON s.sha256 = l.sha256
		WHERE s.stored AND s.sha256 = $1 LIMIT 1`, sha256)
	if err != nil {
		return err
	}
	fault, err := s.checkObject(ctx, SourceKey(sha256), sha256)
	if sound, promised := fault == "", len(paths) > 0; err != nil || sound == promised {
		return err
	}
	if mark {
		_, err = s.exec(ctx, `UPDATE sources SET stored = $2 WHERE sha256 = $1`, sha256, fault == "")
	}
	if err != nil || fault == "" {
		return err
	}
	return model.Errorf(symbolize.ErrDamaged, "%s %s; upload its build again with --source-root, or restore %s from a backup",
		paths[0], fault, SourceKey(sha256))
}
