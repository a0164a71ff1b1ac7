package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// A build shows this many of its newest labels. Filters match all of them.
const shownLabels = 50

// Build returns the build that has this ID or alias, as symbolize.NormalizeAlias gives it.
func (s *Store) Build(ctx context.Context, alias string) (*model.Build, error) {
	found, err := s.findRow(ctx, alias)
	if err != nil {
		return nil, err
	}
	builds, _, err := s.loadBuilds(ctx, `b.id = $1`, found.row)
	if err != nil {
		return nil, err
	}
	if len(builds) == 0 {
		return nil, unknownBuild(alias)
	}
	return &builds[0], nil
}

// Builds returns a page of the builds that the filter selects, newest first.
func (s *Store) Builds(ctx context.Context, filter model.BuildFilter) (*model.BuildList, error) {
	var args []any
	param := func(value any) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	}
	where := `true`
	if filter.After != "" {
		after, err := strconv.ParseInt(filter.After, 10, 64)
		if err != nil {
			return nil, model.Errorf(symbolize.ErrInvalid, "after=%q is not a cursor; pass the `next` of the page before", filter.After)
		}
		where += ` AND b.id < ` + param(after)
	}
	if filter.Labels != (model.Labels{}) {
		where += ` AND b.id IN (SELECT build FROM build_labels WHERE true`
		for _, label := range [][2]string{{"project", filter.Project}, {"version", filter.Version}, {"commit_id", filter.Commit}} {
			if size := len(label[1]); label[0] == "commit_id" && size >= 7 && size < 40 { // abbreviated, as git and the pages show it
				where += fmt.Sprintf(` AND substr(commit_id, 1, %d) = %s`, size, param(label[1]))
			} else if label[1] != "" {
				where += ` AND ` + label[0] + ` = ` + param(label[1])
			}
		}
		where += `)`
	}
	if filter.Name != "" {
		where += ` AND b.id IN (SELECT build FROM build_names WHERE name = ` + param(moduleName(filter.Name)) + `)`
	}
	if filter.Search != "" {
		text := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(filter.Search)
		where += fmt.Sprintf(` AND (lower(b.name) LIKE lower(%s) ESCAPE '\' OR b.build_id LIKE lower(%s) ESCAPE '\')`,
			param("%"+text+"%"), param(text+"%"))
	}
	where += ` ORDER BY b.id DESC LIMIT ` + param(filter.Limit+1)
	builds, rows, err := s.loadBuilds(ctx, where, args...)
	if err != nil {
		return nil, err
	}
	if len(builds) > filter.Limit {
		return &model.BuildList{Builds: builds[:filter.Limit], Next: strconv.FormatInt(rows[filter.Limit-1], 10)}, nil
	}
	return &model.BuildList{Builds: builds}, nil
}

// loadBuilds returns the builds b that the clause selects and their row ids, in three queries.
func (s *Store) loadBuilds(ctx context.Context, where string, args ...any) ([]model.Build, []int64, error) {
	builds := []model.Build{}
	var rows []int64
	err := eachRow(ctx, s.reader, `
		SELECT b.id, b.build_id, b.name, b.generation > b.indexed_generation, b.pinned, b.created_at, b.last_used_at, i.contents
		FROM builds b LEFT JOIN indexes i ON i.id = b.index_id WHERE `+where, args, func(r row) error {
		var (
			b        model.Build
			id       int64
			indexing bool
			contents []byte
		)
		if err := r.Scan(&id, &b.ID, &b.Name, &indexing, &b.Pinned, &b.CreatedAt, &b.LastUsedAt, &contents); err != nil {
			return err
		}
		b.CreatedAt, b.LastUsedAt, b.State = b.CreatedAt.UTC(), b.LastUsedAt.UTC(), model.StateFailed
		if contents != nil {
			b.State = model.StateReady
			if err := json.Unmarshal(contents, &b.Contents); err != nil {
				return err
			}
		}
		if indexing {
			b.State = model.StateIndexing
		}
		builds, rows = append(builds, b), append(rows, id)
		return nil
	})
	if err != nil || len(builds) == 0 {
		return builds, nil, err
	}
	byRow := make(map[int64]*model.Build, len(builds))
	for i, id := range rows {
		byRow[id] = &builds[i]
	}
	oneOf, ids := s.dialect.oneOf(rows)
	files, err := selectFiles(ctx, s.reader, `a.build `+oneOf, ids)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		describeFile(byRow[file.build], file)
	}
	err = eachRow(ctx, s.reader, `
		SELECT build, project, version, commit_id FROM (
			SELECT *, row_number() OVER (PARTITION BY build ORDER BY created_at DESC) AS place FROM build_labels WHERE build `+oneOf+`
		) AS labels WHERE place <= $2 ORDER BY place`, []any{ids, shownLabels}, func(r row) error {
		var id int64
		var labels model.Labels
		if err := r.Scan(&id, &labels.Project, &labels.Version, &labels.Commit); err != nil {
			return err
		}
		byRow[id].Labels = append(byRow[id].Labels, labels)
		return nil
	})
	return builds, rows, err
}

func describeFile(b *model.Build, file File) {
	if file.Error != "" {
		b.Rejected = append(b.Rejected, file.Artifact)
		if b.State == model.StateFailed {
			b.Error = file.Error
		}
		return
	}
	b.Artifacts = append(b.Artifacts, file.Artifact)
	b.SOName = cmp.Or(b.SOName, file.Identity.SOName)
	b.Format = cmp.Or(b.Format, file.Identity.Format)
	b.Architecture = cmp.Or(b.Architecture, file.Identity.Arch)
}
