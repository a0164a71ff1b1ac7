package index

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A block of records is a count, each key as its distance from the one before, each value's length, and the values.

// These are the sizes before compression at which a block of records is closed. Text needs many
// neighbours to compress well; tables of numbers gain more from small fetches.
const (
	textBlockSize   = 48 << 10
	numberBlockSize = 16 << 10
)

// SortedRecords is a table of bytes by key that is compressed as it is filled. It is for one goroutine.
type SortedRecords struct {
	table                 *tableWriter
	blockSize             int
	count                 int
	firstKey, lastKey     uint64
	keys, lengths, values []byte
}

// SortedRecords starts a table in which a reader leaves what its decoder will need at lookup. Name it
// after the package, as in "ghc.frames", and start it only once.
func (b *Builder) SortedRecords(name string) *SortedRecords {
	return b.compressor.sortedRecords(name, numberBlockSize)
}

func (c *compressor) sortedRecords(name string, blockSize int) *SortedRecords {
	w := &SortedRecords{table: c.table(name), blockSize: blockSize}
	w.table.complete = w.flush
	return w
}

// Add copies one record, unless its key is not above the last.
func (w *SortedRecords) Add(key uint64, value []byte) {
	if key <= w.lastKey && w.count+len(w.table.blocks) > 0 {
		return
	}
	if w.count == 0 {
		w.firstKey, w.lastKey = key, key
	}
	w.keys = binary.AppendUvarint(w.keys, key-w.lastKey)
	w.lengths = binary.AppendUvarint(w.lengths, uint64(len(value)))
	w.values = append(bulk.Grow(w.values, len(value)), value...)
	w.count, w.lastKey = w.count+1, key
	if len(w.keys)+len(w.lengths)+len(w.values) >= w.blockSize {
		w.flush()
	}
}

func (w *SortedRecords) flush() {
	if w.count == 0 {
		return
	}
	s := w.table.next()
	raw := binary.AppendUvarint(bulk.Grow(s.raw[:0], binary.MaxVarintLen64+len(w.keys)+len(w.lengths)+len(w.values)), uint64(w.count))
	s.raw = append(append(append(raw, w.keys...), w.lengths...), w.values...)
	w.table.add(w.firstKey, s, nil)
	w.count, w.keys, w.lengths, w.values = 0, w.keys[:0], w.lengths[:0], w.values[:0]
}

// readBack decodes the block that holds a key which has been added.
func (w *SortedRecords) readBack(key uint64) *recordBlock {
	if key >= w.firstKey {
		w.flush()
	}
	i := bulk.Floor(w.table.firstKeys, key)
	return decodeRecords(inflate(w.table.block(i).bytes), w.table.firstKeys[i])
}

// Records is [SortedRecords] for keys in any order. Of several values for a key the first is kept.
type Records struct {
	records []pendingRecord
	values  []byte
}

type pendingRecord struct {
	key        uint64
	start, end int
}

// Records starts a table, as [Builder.SortedRecords] does.
func (b *Builder) Records(name string) *Records {
	r, sorted := new(Records), b.SortedRecords(name)
	sorted.table.complete = func() {
		bulk.Sort(r.records, func(r *pendingRecord) uint64 { return r.key }, nil)
		for _, record := range r.records {
			sorted.Add(record.key, r.values[record.start:record.end])
		}
		sorted.flush()
	}
	return r
}

// Add copies one record.
func (r *Records) Add(key uint64, value []byte) {
	r.records = bulk.Append(r.records, pendingRecord{key, len(r.values), len(r.values) + len(value)})
	r.values = append(bulk.Grow(r.values, len(value)), value...)
}

type recordBlock struct {
	keys   []uint64
	bounds []uint32 // value i is values[bounds[i]:bounds[i+1]]
	values []byte
}

func decodeRecords(raw []byte, firstKey uint64) *recordBlock {
	c := cursor.Cursor{Data: raw}
	count := c.Count(c.Uleb(), 2)
	b := &recordBlock{keys: make([]uint64, count), bounds: make([]uint32, count+1)}
	for i := range b.keys {
		firstKey += c.Uleb()
		b.keys[i] = firstKey
	}
	for i := range count {
		b.bounds[i+1] = b.bounds[i] + uint32(c.Uleb())
	}
	b.values = c.Bytes(int(b.bounds[count]))
	if count == 0 || !slices.IsSorted(b.bounds) {
		cursor.Fail("a block's records overlap")
	}
	return b
}

func (b *recordBlock) value(i int) []byte { return b.values[b.bounds[i]:b.bounds[i+1]:b.bounds[i+1]] }

func (b *recordBlock) weight() int { return len(b.values) + 16*len(b.keys) }

// A Record is one entry of a [Table]. Its value must not be changed.
type Record struct {
	Key   uint64
	Value []byte
}

// A Table reads what a reader left in [SortedRecords] or [Records]. It keeps the blocks that it has fetched, so use
// one for each question, and from one goroutine.
type Table struct {
	blocks blockSet
	table  *table
}

// Table opens a table of records. One that the index lacks is empty.
func (ix *Index) Table(name string) *Table {
	t := ix.table(name)
	return &Table{ix.newBlockSet(t.firstBlock, len(t.Keys)), t}
}

// Empty reports whether the table has no records.
func (t *Table) Empty() bool { return len(t.table.Keys) == 0 }

// Prefetch fetches in one round trip what looking up these keys will need.
func (t *Table) Prefetch(ctx context.Context, keys ...uint64) error {
	for _, key := range keys {
		if n, ok := t.table.blockFor(key); ok {
			t.blocks.want(n)
		}
	}
	return t.blocks.fetch(ctx)
}

// Floor finds the record with the highest key that is not above this one.
func (t *Table) Floor(ctx context.Context, key uint64) (record Record, found bool, err error) {
	n, ok := t.table.blockFor(key)
	if !ok {
		return Record{}, false, nil
	}
	t.blocks.want(n)
	if err := t.blocks.fetch(ctx); err != nil {
		return Record{}, false, err
	}
	b := t.blocks.records(n)
	i := bulk.Floor(b.keys, key)
	return Record{b.keys[i], b.value(i)}, true, nil
}

// Get finds the value of exactly this key.
func (t *Table) Get(ctx context.Context, key uint64) (value []byte, found bool, err error) {
	record, found, err := t.Floor(ctx, key)
	if !found || record.Key != key {
		return nil, false, err
	}
	return record.Value, true, nil
}

// All gives every record, in order.
func (t *Table) All(ctx context.Context) ([]Record, error) {
	for i := range t.table.Keys {
		t.blocks.want(t.table.firstBlock + uint32(i))
	}
	if err := t.blocks.fetch(ctx); err != nil {
		return nil, err
	}
	var all []Record
	for i := range t.table.Keys {
		b := t.blocks.records(t.table.firstBlock + uint32(i))
		for j, key := range b.keys {
			all = append(all, Record{key, b.value(j)})
		}
	}
	return all, nil
}
