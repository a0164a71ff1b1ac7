package store

import (
	"context"
	"errors"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// ErrIndexGone means that an index was replaced or deleted since it was found.
var ErrIndexGone = errors.New("the index is gone")

// FoundIndex is what a lookup needs to know of a build.
type FoundIndex struct {
	BuildID    symbolize.BuildID
	Name       string
	Indexing   bool
	LastUsedAt time.Time
	// IndexID is 0 if the build has no index.
	IndexID       int64
	FormatVersion int
	Directory     []byte

	row            int64
	indexerVersion int
}

// A build's own ID comes before another's alias.
const findIndexQuery = `
	SELECT b.id, b.build_id, b.name, b.generation > b.indexed_generation, b.last_used_at, b.indexer_version,
		coalesce(i.id, 0), coalesce(i.format_version, 0), CASE WHEN i.id <> $2 THEN i.directory END
	FROM build_aliases a JOIN builds b ON b.id = a.build LEFT JOIN indexes i ON i.id = b.index_id
	WHERE a.alias = $1 ORDER BY b.build_id = $1 DESC LIMIT 2`

// FindIndex finds a build by its ID or an alias, as symbolize.NormalizeAlias gives
// it, in one query. The directory is left out if the index is the one already known.
func (s *Store) FindIndex(ctx context.Context, alias string, knownIndexID int64) (*FoundIndex, error) {
	return s.findBuild(ctx, alias, knownIndexID)
}

// findRow finds a build like FindIndex, but never fetches its directory.
func (s *Store) findRow(ctx context.Context, alias string) (*FoundIndex, error) {
	return s.findBuild(ctx, alias, nil) // "<> NULL" is never true
}

func (s *Store) findBuild(ctx context.Context, alias string, knownIndexID any) (*FoundIndex, error) {
	if err := model.CheckText("the build ID", alias); err != nil {
		return nil, err
	}
	var found []FoundIndex
	err := s.dialect.lookUp(ctx, findIndexQuery, []any{alias, knownIndexID}, func(r row) error {
		var f FoundIndex
		err := r.Scan(&f.row, &f.BuildID, &f.Name, &f.Indexing, &f.LastUsedAt, &f.indexerVersion, &f.IndexID, &f.FormatVersion, &f.Directory)
		found = append(found, f)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, unknownBuild(alias)
	case len(found) > 1 && string(found[0].BuildID) != alias:
		return nil, model.Errorf(model.ErrNotFound, "%s stands for several builds, such as %s and %s; use a full build ID",
			alias, found[0].BuildID, found[1].BuildID)
	}
	return &found[0], nil
}

func unknownBuild(alias string) error {
	return model.Errorf(model.ErrNotFound, "no build has the ID %q; upload its binary or debug file with `wherefrom upload`", alias)
}

// MarkUsed records that a build answered a query now.
func (s *Store) MarkUsed(ctx context.Context, id symbolize.BuildID) error {
	_, err := s.exec(ctx, `UPDATE builds SET last_used_at = $2 WHERE build_id = $1`, id, now())
	return err
}

// BlockSource reads the blocks of one index. It is an index.Source.
type BlockSource struct {
	dialect dialect
	indexID int64
}

// BlockSource returns the source of an index's blocks.
func (s *Store) BlockSource(indexID int64) BlockSource { return BlockSource{s.dialect, indexID} }

// Blocks returns the blocks in the order of their numbers, in one query.
func (b BlockSource) Blocks(ctx context.Context, numbers []uint32) ([][]byte, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	blocks := make([][]byte, len(numbers))
	gone := false
	query, wanted := b.dialect.blocksQuery(numbers)
	err := b.dialect.lookUp(ctx, query, []any{b.indexID, wanted}, func(r row) error {
		var position int64
		var block []byte
		err := r.Scan(&position, &block)
		blocks[position], gone = block, gone || block == nil
		return err
	})
	if err == nil && gone {
		err = ErrIndexGone
	}
	return blocks, err
}

func deleteIndex(ctx context.Context, tx transaction, id int64) error {
	if id == 0 {
		return nil
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM index_blocks WHERE index_id = $1`, id); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM indexes WHERE id = $1`, id)
	return err
}
