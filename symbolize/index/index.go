package index

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// ErrVersion means that an index has another [FormatVersion], and must be built again from the originals.
var ErrVersion = errors.New("the index has another format version")

// A Source holds an index's blocks.
type Source interface {
	// Blocks gives the stored bytes of these blocks, in the same order. A missing block is an error.
	Blocks(ctx context.Context, numbers []uint32) ([][]byte, error)
}

// An Index answers questions about one build. It is safe for concurrent use.
type Index struct {
	source  Source
	cache   *Cache
	id      [16]byte // of the content, so that equal indexes share cached blocks and others never do
	digest  [sha256.Size]byte
	summary Summary

	tables              []*table
	ranges, defs, files *table
	keyed               [keyKinds]*table
}

type table struct {
	name        string
	firstBlock  uint32
	bulk.Finder // of the blocks' first keys
}

// blockFor is the only block that can hold a key.
func (t *table) blockFor(key uint64) (n uint32, ok bool) {
	i := t.Floor(key)
	return t.firstBlock + uint32(i), i >= 0
}

// place is blockFor in a table whose records are numbered without gaps, with the record's place in the block.
func (t *table) place(number uint64) (n uint32, i int) {
	block := t.Floor(number)
	return t.firstBlock + uint32(block), int(number - t.Keys[block])
}

// Open reads an index's directory. It fetches no block.
func Open(directory []byte, source Source, cache *Cache) (ix *Index, err error) {
	defer cursor.Catch(&err, "the index's directory")
	if directory[0] != FormatVersion {
		return nil, fmt.Errorf("%w: %d, not %d; index the build's files again", ErrVersion, directory[0], FormatVersion)
	}
	id := sha256.Sum256(directory)
	c := cursor.Cursor{Data: inflate(directory[1:])}
	opened := &Index{source: source, cache: cache, id: [16]byte(id[:]), digest: [sha256.Size]byte(c.Bytes(sha256.Size))}
	if err := json.Unmarshal(c.Bytes(int(c.Uleb())), &opened.summary); err != nil {
		cursor.Fail("%v", err)
	}
	for next := uint32(0); c.Left() > 0; {
		t := &table{name: c.CString(), firstBlock: next}
		firstKeys := make([]uint64, c.Count(c.Uleb(), 1))
		var key uint64
		for i := range firstKeys {
			key += c.Uleb()
			firstKeys[i] = key
		}
		t.Finder = bulk.NewFinder(firstKeys, 2)
		opened.tables, next = append(opened.tables, t), next+uint32(len(t.Keys))
	}
	opened.ranges, opened.defs, opened.files = opened.table(tableRanges), opened.table(tableDefs), opened.table(tableFiles)
	for key, name := range keyTables {
		opened.keyed[key] = opened.table(name)
	}
	return opened, nil
}

func inflate(packed []byte) []byte {
	raw, err := zstdDecoder().DecodeAll(packed, nil)
	if err != nil {
		cursor.Fail("%v", err)
	}
	return raw
}

// Summary describes the build. It must not be changed.
func (ix *Index) Summary() *Summary { return &ix.summary }

// Len is the number of blocks.
func (ix *Index) Len() (n int) {
	for _, t := range ix.tables {
		n += len(t.Keys)
	}
	return n
}

func (ix *Index) table(name string) *table {
	if i := slices.IndexFunc(ix.tables, func(t *table) bool { return t.name == name }); i >= 0 {
		return ix.tables[i]
	}
	return &table{}
}

// decode checks and decodes one stored block.
func (ix *Index) decode(n uint32, packed []byte) (b block, err error) {
	defer cursor.Catch(&err, "a block of the index")
	t := ix.tables[sort.Search(len(ix.tables), func(i int) bool { return ix.tables[i].firstBlock > n })-1]
	raw, firstKey := inflate(packed), t.Keys[n-t.firstBlock]
	switch {
	case t == ix.ranges || slices.Contains(ix.keyed[:], t):
		return decodeRows(raw, firstKey), nil
	case t == ix.defs:
		return decodeDefs(raw, firstKey), nil
	}
	return decodeRecords(raw, firstKey), nil
}

// Verify fetches and decodes every block, past the cache, and compares them with the directory's digest.
// An error that wraps [symbolize.ErrDamaged] means that the index must be built again.
func (ix *Index) Verify(ctx context.Context) error {
	numbers := make([]uint32, ix.Len())
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	digest := sha256.New()
	for some := range slices.Chunk(numbers, blocksPerFetch) {
		blocks, err := ix.source.Blocks(ctx, some)
		if err != nil {
			return err
		}
		for i, packed := range blocks {
			hash := sha256.Sum256(packed)
			digest.Write(hash[:])
			if _, err := ix.decode(some[i], packed); err != nil {
				return err
			}
		}
	}
	if [sha256.Size]byte(digest.Sum(nil)) != ix.digest {
		return fmt.Errorf("%w: the blocks are not those that the directory describes", symbolize.ErrDamaged)
	}
	return nil
}

// Files lists the source files that the build's tables name.
func (ix *Index) Files(ctx context.Context) ([]string, error) {
	files, err := ix.Table(tableFiles).All(ctx)
	if err != nil {
		return nil, err
	}
	units, err := ix.Table(tableUnits).All(ctx)
	if err != nil {
		return nil, err
	}
	paths := make([]string, 0, len(files))
	for _, file := range files {
		if len(units) > 0 && units[0].Key == file.Key {
			units = units[1:]
		} else {
			paths = append(paths, string(file.Value))
		}
	}
	slices.Sort(paths)
	return paths, nil
}
