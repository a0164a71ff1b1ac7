package store

import (
	"context"
	"strings"
)

// FindFiles returns the files of the build that has this ID or alias, indexed or not, without the rejected ones.
func (s *Store) FindFiles(ctx context.Context, alias string) (*FoundIndex, []File, error) {
	found, err := s.findRow(ctx, alias)
	if err != nil {
		return nil, nil, err
	}
	files, err := selectFiles(ctx, s.reader, `a.error = '' AND a.build = $1`, found.row)
	return found, files, err
}

// FilesNamed returns the newest files whose name is exactly this one.
func (s *Store) FilesNamed(ctx context.Context, name string, limit int) ([]File, error) {
	return s.newestFiles(ctx, `name = $2 AND build IN (SELECT build FROM build_names WHERE name = $3)`, limit, name, moduleName(name))
}

// FilesNamedLike returns the newest files whose name has these parts in order, with anything between
// them. SQLite also finds them in another case.
func (s *Store) FilesNamedLike(ctx context.Context, parts []string, limit int) ([]File, error) {
	escape := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
	escaped := make([]string, len(parts))
	for i, part := range parts {
		escaped[i] = escape.Replace(part)
	}
	return s.newestFiles(ctx, `name LIKE $2 ESCAPE '\'`, limit, strings.Join(escaped, "%"))
}

func (s *Store) newestFiles(ctx context.Context, where string, limit int, args ...any) ([]File, error) {
	return selectFiles(ctx, s.reader, `(a.build, a.sha256) IN (
		SELECT build, sha256 FROM artifacts WHERE error = '' AND `+where+` ORDER BY build DESC LIMIT $1)`, append([]any{limit}, args...)...)
}
