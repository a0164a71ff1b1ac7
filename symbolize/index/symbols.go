package index

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A record of the symbols table is a count of listings and four columns of as many varints: the distance
// from the end of the listing before, the size, and the distances from its def and from its unit's file.
const listingsPerRecord = 1024

// A listing is a function or variable as search finds it.
type listing struct {
	address symbolize.Address
	size    uint64 // 0 for an exact key
	def     DefID
	unit    FileID
}

// List makes search find a definition at a range, for a reader whose ranges do not tell one function from the
// next. It takes the place of whatever else would be listed at its start. Only one goroutine may call it.
func (b *Builder) List(r symbolize.Range, d StoredDef) {
	b.listings = bulk.Append(b.listings, listing{r.Start, r.Size(), d.id, 0})
}

// A lister lists each unbroken stretch of a function or variable, and then each definition that has only keys.
type lister struct {
	listings []listing
	own      int // how many of them a reader gave
	listed   []bool
}

func (l *lister) addRange(r symbolize.Range, def DefID, unit FileID) {
	if n := len(l.listings); n > l.own {
		if last := &l.listings[n-1]; last.def == def && last.address+symbolize.Address(last.size) == r.Start {
			last.size += r.Size()
			return
		}
	}
	l.listings, l.listed[def] = bulk.Append(l.listings, listing{r.Start, r.Size(), def, unit}), true
}

func (l *lister) addKey(address symbolize.Address, def DefID, unit FileID) {
	if !l.listed[def] {
		l.listings, l.listed[def] = bulk.Append(l.listings, listing{address, 0, def, unit}), true
	}
}

func (l *lister) write(records *SortedRecords) {
	bulk.Sort(l.listings, func(s *listing) uint64 { return uint64(s.address) }, nil)
	var value []byte
	var columns [4][]byte
	for some := range slices.Chunk(slices.CompactFunc(l.listings, func(a, b listing) bool { return a.address == b.address }), listingsPerRecord) {
		last := listing{address: some[0].address}
		for _, s := range some {
			columns[0] = binary.AppendVarint(columns[0], int64(s.address-last.address)-int64(last.size))
			columns[1] = binary.AppendUvarint(columns[1], s.size)
			columns[2] = binary.AppendVarint(columns[2], int64(s.def)-int64(last.def))
			columns[3] = binary.AppendVarint(columns[3], int64(s.unit)-int64(last.unit))
			last = s
		}
		value = binary.AppendUvarint(value[:0], uint64(len(some)))
		for i, column := range columns {
			value, columns[i] = append(value, column...), column[:0]
		}
		records.Add(uint64(some[0].address), value)
	}
}

// listings reads the symbols table. It fails as a cursor does.
func (ix *Index) listings(ctx context.Context) (all []listing) {
	records, err := ix.Table(tableSymbols).All(ctx)
	cursor.Check(err)
	for _, record := range records {
		c, first := cursor.Cursor{Data: record.Value}, len(all)
		count := c.Count(c.Uleb(), 4)
		all = bulk.Grow(all, count)[:first+count]
		some := all[first:]
		for i := range some {
			some[i].address = symbolize.Address(c.Varint())
		}
		for i, end := 0, symbolize.Address(record.Key); i < count; i++ {
			some[i].address, some[i].size = some[i].address+end, c.Uleb()
			end = some[i].address + symbolize.Address(some[i].size)
		}
		for i, def := 0, DefID(0); i < count; i++ {
			def += DefID(c.Varint())
			some[i].def = def
		}
		for i, unit := 0, FileID(0); i < count; i++ {
			unit += FileID(c.Varint())
			some[i].unit = unit
		}
	}
	return all
}
