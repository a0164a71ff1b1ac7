package store

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// among returns what follows a column to match it against some texts, and those as parameters from $1.
func among[T ~string](values []T) (condition string, args []any) {
	marks := []string{"NULL"} // so that the list is never empty
	for i, value := range values {
		marks, args = append(marks, "$"+strconv.Itoa(i+1)), append(args, string(value))
	}
	return `IN (` + strings.Join(marks, ", ") + `)`, args
}

// FilesOf is Files for many builds.
func (s *Store) FilesOf(ctx context.Context, ids []symbolize.BuildID) ([]File, error) {
	wanted, args := among(ids)
	return selectFiles(ctx, s.reader, `a.error = '' AND a.build IN (SELECT id FROM builds WHERE build_id `+wanted+`)`, args...)
}

// FilesHashed returns, for each of the hashes that some build has, that file of one of them.
func (s *Store) FilesHashed(ctx context.Context, hashes []string) ([]File, error) {
	wanted, args := among(hashes)
	return selectFiles(ctx, s.reader, `(a.build, a.sha256) IN (
		SELECT max(build), sha256 FROM artifacts WHERE error = '' AND sha256 `+wanted+` GROUP BY sha256)`, args...)
}

// Renew does for builds what uploading one of their files again would: it labels them and
// counts as a use. It returns those that are still there.
func (s *Store) Renew(ctx context.Context, ids []symbolize.BuildID, labels model.Labels) ([]model.Build, error) {
	wanted, args := among(ids)
	rows, err := column[int64](ctx, s.reader, `SELECT id FROM builds WHERE build_id `+wanted, args...)
	if err != nil || len(rows) == 0 {
		return []model.Build{}, err
	}
	oneOf, list := s.dialect.oneOf(rows)
	_, err = s.exec(ctx, `UPDATE builds SET last_used_at = $2 WHERE id `+oneOf+` AND last_used_at < $3`, list, now(), now().Add(-time.Hour))
	if err == nil && labels != (model.Labels{}) {
		_, err = s.exec(ctx, `INSERT INTO build_labels (build, project, version, commit_id, created_at)
			SELECT id, $2, $3, $4, $5 FROM builds WHERE id `+oneOf+` ORDER BY id ON CONFLICT DO NOTHING`,
			list, labels.Project, labels.Version, labels.Commit, now())
	}
	if err != nil {
		return nil, err
	}
	builds, _, err := s.loadBuilds(ctx, `b.id `+oneOf, list)
	return builds, err
}
