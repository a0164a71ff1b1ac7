package index

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// Finish writes the index in the form that [OpenFile] reads. The builder is then spent.
func (b *Builder) Finish(w io.Writer) error {
	b.defs.flush()
	symbols := symbolLister{records: b.Records(tableSymbols), listed: b.unlisted}
	ranges := overlay(b.ranges)
	var listing sync.WaitGroup
	listing.Go(func() { symbols.addRanges(ranges) })
	b.writeRows(tableRanges, ranges, true)
	listing.Wait()
	for key, pieces := range b.keyed {
		pieces = overlayKeys(pieces)
		b.writeRows(keyTables[key], pieces, false)
		if Key(key) != KeyReturn {
			symbols.addKeys(b.keyed[key])
		}
	}

	files := recordWriter{table: b.compressor.table(tableFiles), blockSize: textBlockSize}
	for id, path := range b.files {
		files.add(uint64(id), []byte(path))
		if id == 0 || !b.isSource[id] {
			b.Records(tableUnits).Add(uint64(id), nil)
		}
	}
	files.flush()

	b.Wait()
	slices.SortFunc(b.records, func(x, y *Records) int { return cmp.Compare(x.name, y.name) })
	for _, records := range b.records {
		records.writeTo(b.compressor.table(records.name))
	}
	if err := b.compressor.group.Wait(); err != nil {
		return err
	}

	var blocks [][]byte
	for _, t := range b.compressor.tables {
		for _, block := range t.blocks {
			blocks = append(blocks, *block)
		}
	}
	directory, err := b.directory(blocks)
	if err != nil {
		return err
	}
	return writeFile(w, directory, blocks)
}

// writeRows cuts pieces into blocks, between functions unless one is too long for that.
func (b *Builder) writeRows(name string, pieces []piece, gaps bool) {
	table := b.compressor.table(name)
	encoders := &sync.Pool{New: func() any { return &rowEncoder{origins: b.defOrigins} }}
	add := func(block ...piece) {
		table.addLater(uint64(block[0].Start), func() []byte {
			encoder := encoders.Get().(*rowEncoder)
			defer encoders.Put(encoder)
			return encoder.encode(table.buffer(), block, gaps)
		})
	}
	isLong := func(p *piece) bool { return p.end-p.first > 2*rowsPerBlock }
	for len(pieces) > 0 {
		p := pieces[0]
		if isLong(&p) {
			for isLong(&p) {
				cut := p.address(&p.batch.rows[p.first+rowsPerBlock])
				add(p.clip(p.Start, cut))
				p = p.clip(cut, p.End)
			}
			add(p)
			pieces = pieces[1:]
			continue
		}
		n := 0
		for rows := uint32(0); n < len(pieces) && rows < rowsPerBlock && !isLong(&pieces[n]); n++ {
			rows += pieces[n].end - pieces[n].first
		}
		add(pieces[:n]...)
		pieces = pieces[n:]
	}
}

// directory is the format version as one byte, then compressed: a digest of the blocks, which makes the
// directory name its index's content; the summary as JSON; and each table's name and first keys.
func (b *Builder) directory(blocks [][]byte) ([]byte, error) {
	digest := sha256.New()
	for _, block := range blocks {
		digest.Write(block)
	}
	summary, err := json.Marshal(&b.Summary)
	if err != nil {
		return nil, err
	}
	raw := append(binary.AppendUvarint(digest.Sum(nil), uint64(len(summary))), summary...)
	for _, t := range b.compressor.tables {
		raw = binary.AppendUvarint(appendText(raw, t.name), uint64(len(t.firstKeys)))
		var last uint64
		for _, key := range t.firstKeys {
			raw, last = binary.AppendUvarint(raw, key-last), key
		}
	}
	return zstdEncoder().EncodeAll(raw, []byte{FormatVersion}), nil
}

// A symbolLister fills the symbols table: by address, a size and the numbers of a def and of its unit's file.
type symbolLister struct {
	records *Records
	listed  []bool
}

func (l *symbolLister) add(p *piece, size uint64) {
	def := p.outermostDef()
	value := make([]byte, 0, 3*binary.MaxVarintLen64)
	for _, n := range [...]uint64{size, uint64(def), uint64(p.unit)} {
		value = binary.AppendUvarint(value, n)
	}
	l.records.Add(uint64(p.Start), value)
	l.listed[def] = true
}

// addRanges lists each unbroken stretch of a function or variable.
func (l *symbolLister) addRanges(pieces []piece) {
	l.records.records = bulk.Grow(l.records.records, len(pieces))
	for i := 0; i < len(pieces); {
		first, def := &pieces[i], pieces[i].outermostDef()
		end := first.End
		for i++; i < len(pieces) && pieces[i].Start == end && pieces[i].outermostDef() == def; i++ {
			end = pieces[i].End
		}
		l.add(first, uint64(end-first.Start))
	}
}

// addKeys lists each definition that has no range at the first key that was added for it.
func (l *symbolLister) addKeys(pieces []piece) {
	for i := range pieces {
		if p := &pieces[i]; !l.listed[p.outermostDef()] {
			l.add(p, 0)
		}
	}
}

func (p *piece) outermostDef() DefID {
	s := &p.batch.scopes[p.batch.rows[p.first].scope]
	for s.parent != NoScope {
		s = &p.batch.scopes[s.parent]
	}
	return s.def
}
