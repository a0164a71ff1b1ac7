package index

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// Finish writes the index in the form that [OpenFile] reads. The builder is then spent.
func (b *Builder) Finish(w io.Writer) error {
	b.defs.flush()
	b.Go(b.writeFiles)
	symbols := lister{listings: bulk.Grow(b.listings, len(b.ranges)+len(b.ranges)/8), own: len(b.listings), listed: b.unlisted}
	b.writeRows(tableRanges, b.ranges, &symbols)
	for key, claims := range b.keyed {
		b.writeRows(keyTables[key], b.separateKeys(claims), nil)
		if Key(key) == KeyReturn {
			continue
		}
		for _, c := range claims {
			symbols.addKey(c.Start, b.code.segments[c.first].def, c.unit)
		}
	}
	symbols.write(b.SortedRecords(tableSymbols))

	b.Wait()
	directory, blocks, err := b.collect()
	if err != nil {
		return err
	}
	return writeFile(w, directory, blocks)
}

func (b *Builder) writeFiles() {
	files, units := b.compressor.sortedRecords(tableFiles, textBlockSize), b.SortedRecords(tableUnits)
	for id, path := range b.files {
		files.Add(uint64(id), []byte(path))
		if id == 0 || !b.isSource[id] {
			units.Add(uint64(id), nil)
		}
	}
	files.flush()
}

// writeRows writes what the claims win. It is given a lister for ranges, and none for keys.
func (b *Builder) writeRows(name string, claims []claim, symbols *lister) {
	table, clipper := b.compressor.table(name), clipper{code: &b.code}
	var won, block []part
	var rows uint32
	flush := func() {
		s, chunks := table.next(), b.code.chunks
		s.parts, block, rows = block, s.parts[:0], 0
		table.add(uint64(s.parts[0].start), s, func() { s.raw = s.writer.write(s.raw[:0], chunks, s.parts, symbols != nil) })
	}
	overlay(claims, func(c *claim, r symbolize.Range) {
		won = clipper.appendParts(won[:0], c, r)
		if symbols != nil {
			symbols.addRange(r, won[0].def, c.unit)
		}
		for _, p := range won {
			block, rows = bulk.Append(block, p), rows+p.rows
			if rows >= rowsPerBlock {
				flush()
			}
		}
	})
	if len(block) > 0 {
		flush()
	}
}

// collect completes all tables, and puts them in order of name.
func (b *Builder) collect() (directory []byte, blocks [][]byte, err error) {
	tables := b.compressor.tables
	slices.SortFunc(tables, func(x, y *tableWriter) int { return cmp.Compare(x.name, y.name) })
	for _, t := range tables {
		if t.complete != nil {
			t.complete()
		}
	}
	digest := sha256.New()
	for _, t := range tables {
		for i := range t.blocks {
			digest.Write(t.block(i).hash[:])
			blocks = append(blocks, t.block(i).bytes)
		}
	}
	directory, err = b.directory(digest.Sum(nil))
	return directory, blocks, err
}

// directory is the format version as one byte, then compressed: a digest of the blocks' hashes, which makes the
// directory name its index's content; the summary as JSON; and each table's name and first keys.
func (b *Builder) directory(digest []byte) ([]byte, error) {
	summary, err := json.Marshal(&b.Summary)
	if err != nil {
		return nil, err
	}
	raw := append(binary.AppendUvarint(digest, uint64(len(summary))), summary...)
	for _, t := range b.compressor.tables {
		raw = binary.AppendUvarint(appendText(raw, t.name), uint64(len(t.firstKeys)))
		var last uint64
		for _, key := range t.firstKeys {
			raw, last = binary.AppendUvarint(raw, key-last), key
		}
	}
	return zstdEncoder().EncodeAll(raw, []byte{FormatVersion}), nil
}
