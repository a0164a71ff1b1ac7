package store

import (
	"context"

	"github.com/wherefrom/wherefrom/internal/model"
)

// BuildsKnownAs returns the IDs of the newest builds that have an alias, where one that is short may be shared.
func (s *Store) BuildsKnownAs(ctx context.Context, alias string, limit int) ([]string, error) {
	if err := model.CheckText("the key", alias); err != nil {
		return nil, err
	}
	return column[string](ctx, s.reader, `
		SELECT b.build_id FROM build_aliases a JOIN builds b ON b.id = a.build WHERE a.alias = $1 ORDER BY b.id DESC LIMIT $2`, alias, limit)
}
