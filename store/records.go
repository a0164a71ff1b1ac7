package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strconv"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// NextBuildRecord returns the oldest build after a cursor, and its own cursor; or nil at the end.
func (s *Store) NextBuildRecord(ctx context.Context, after string) (*model.BuildRecord, string, error) {
	last, err := strconv.ParseInt(cmp.Or(after, "0"), 10, 64)
	if err != nil {
		return nil, "", model.Errorf(symbolize.ErrInvalid, "%q is not a cursor; pass the `next` of the page before", after)
	}
	var b model.BuildRecord
	var build int64
	err = eachRow(ctx, s.reader, `SELECT id, build_id, pinned, created_at, last_used_at FROM builds WHERE id > $1 ORDER BY id LIMIT 1`,
		[]any{last}, func(r row) error { return r.Scan(&build, &b.ID, &b.Pinned, &b.CreatedAt, &b.LastUsedAt) })
	if err != nil || build == 0 {
		return nil, "", err
	}
	files, err := selectFiles(ctx, s.reader, `a.build = $1`, build)
	if err != nil {
		return nil, "", err
	}
	for _, file := range files {
		b.Files = append(b.Files, file.Artifact)
	}
	slices.SortStableFunc(b.Files, func(a, b model.Artifact) int { return cmp.Compare(a.Error, b.Error) })
	if b.Names, err = column[string](ctx, s.reader, `SELECT name FROM build_names WHERE build = $1`, build); err != nil {
		return nil, "", err
	}
	hashOf, err := s.Sources(ctx, b.ID)
	if err != nil {
		return nil, "", err
	}
	for path, sha256 := range hashOf {
		b.Sources = append(b.Sources, model.SourceFile{Path: path, SHA256: sha256})
	}
	err = eachRow(ctx, s.reader, `SELECT project, version, commit_id, created_at FROM build_labels WHERE build = $1`, []any{build}, func(r row) error {
		var l model.LabelRecord
		err := r.Scan(&l.Project, &l.Version, &l.Commit, &l.CreatedAt)
		b.Labels = append(b.Labels, l)
		return err
	})
	return &b, strconv.FormatInt(build, 10), err
}

// RestoreBuild adds a record to a build whose files were uploaded, and returns
// the hashes that PutSource must still be given.
func (s *Store) RestoreBuild(ctx context.Context, b model.BuildRecord) (missing map[string]bool, err error) {
	err = s.transact(ctx, func(tx transaction) (err error) {
		// The first time, the upload that made the build does not count as a use.
		builds, err := column[int64](ctx, tx, `UPDATE builds SET pinned = pinned OR $2,
				last_used_at = CASE WHEN created_at > $3 OR last_used_at < $4 THEN $4 ELSE last_used_at END,
				created_at = CASE WHEN created_at > $3 THEN $3 ELSE created_at END
			WHERE build_id = $1 RETURNING id`, b.ID, b.Pinned, b.CreatedAt.UTC(), b.LastUsedAt.UTC())
		if err != nil || len(builds) == 0 {
			return cmp.Or(err, unknownBuild(string(b.ID)))
		}
		write := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.ExecContext(ctx, statement, append([]any{builds[0]}, args...)...)
			}
		}
		for _, file := range b.Files {
			write(`UPDATE artifacts SET uploaded_at = $3 WHERE build = $1 AND sha256 = $2`, file.SHA256, file.UploadedAt.UTC())
		}
		for _, name := range b.Names {
			write(`INSERT INTO build_names (build, name) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name)
		}
		for _, l := range b.Labels {
			write(insertLabels, l.Project, l.Version, l.Commit, l.CreatedAt.UTC())
		}
		return err
	})
	if err != nil || len(b.Sources) == 0 {
		return nil, err
	}
	hashOf := map[string]string{}
	for _, source := range b.Sources {
		hashOf[source.Path] = source.SHA256
	}
	return s.LinkSources(ctx, b.ID, hashOf)
}

// TokenRecords returns every token with its hash.
func (s *Store) TokenRecords(ctx context.Context) (tokens []model.TokenRecord, err error) {
	err = eachRow(ctx, s.reader, `SELECT name, scope, created_at, sha256 FROM tokens ORDER BY name`, nil, func(r row) error {
		var t model.TokenRecord
		err := r.Scan(&t.Name, &t.Scope, &t.CreatedAt, &t.SHA256)
		tokens = append(tokens, t)
		return err
	})
	return tokens, err
}

// RestoreToken adds a token unless it is there. Another of the same name is model.ErrConflict.
func (s *Store) RestoreToken(ctx context.Context, t model.TokenRecord) error {
	_, err := s.exec(ctx, `INSERT INTO tokens (name, scope, sha256, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		t.Name, t.Scope, t.SHA256, t.CreatedAt.UTC())
	if err != nil {
		return err
	}
	hashes, err := column[[]byte](ctx, s.reader, `SELECT sha256 FROM tokens WHERE name = $1`, t.Name)
	if err == nil && (len(hashes) == 0 || !bytes.Equal(hashes[0], t.SHA256)) {
		err = model.Errorf(model.ErrConflict, "another token is named %q; revoke one of the two", t.Name)
	}
	return err
}

// RestoreReport adds a saved report. One that is there stays, and is kept for good if either was.
func (s *Store) RestoreReport(ctx context.Context, r model.ReportRecord) error {
	_, err := s.exec(ctx, `INSERT INTO saved_reports (id, stacks, saved_by, saved_at, expires_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET expires_at = NULL WHERE excluded.expires_at IS NULL`,
		r.ID, r.Stacks, r.SavedBy, r.SavedAt.UTC(), sql.NullTime{Time: r.ExpiresAt.UTC(), Valid: !r.ExpiresAt.IsZero()})
	return err
}
