package index

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A definition is a def record that is ready for answers. What each of them needs comes first.
type definition struct {
	json               symbolize.FrameJSON
	line               uint32
	keyed              bool
	hint, hintIfNoLine string
	frame              symbolize.Frame // its span is where it is defined
}

func newDefinition(record []byte, originHints []OriginHint) *definition {
	d := new(definition)
	d.hint, d.keyed = decodeDef(record, &d.frame)
	d.json, d.line, d.hintIfNoLine = d.frame.PrepareJSON(), d.frame.Span.Line, d.hint
	for _, o := range originHints {
		if o.Origin == d.frame.Origin && d.frame.Kind != symbolize.KindVariable {
			if d.hintIfNoLine = cmp.Or(d.hintIfNoLine, o.Hint); !o.IfNoLine {
				d.hint = cmp.Or(d.hint, o.Hint)
			}
		}
	}
	return d
}

// size counts the names too, as they may have been demangled.
func (d *definition) size() int {
	size := int(unsafe.Sizeof(*d)) + d.json.Len() + len(d.frame.Name)
	for _, alias := range d.frame.Aliases {
		size += int(unsafe.Sizeof(alias)) + len(alias)
	}
	return size
}

// A defBlock decodes each record on first use, and so grows while it is in the cache.
type defBlock struct {
	*recordBlock
	decoded []atomic.Pointer[definition]
	// The bytes that decoded records hold, and those that the cache has been told of.
	used, charged atomic.Int64
}

func decodeDefs(raw []byte, firstKey uint64) *defBlock {
	b := &defBlock{recordBlock: decodeRecords(raw, firstKey)}
	b.decoded = make([]atomic.Pointer[definition], len(b.keys))
	b.charged.Store(int64(len(b.values) / 4))
	return b
}

func (b *defBlock) weight() int {
	return b.recordBlock.weight() + 8*len(b.decoded) + int(b.charged.Load())
}

func (s *blockSet) def(id DefID) *definition {
	n, i := s.index.defs.place(uint64(id))
	b := s.defs(n)
	if d := b.decoded[i].Load(); d != nil {
		return d
	}
	d := newDefinition(b.value(i), s.index.summary.OriginHints)
	b.decoded[i].Store(d)
	if used := b.used.Add(int64(d.size())); used > b.charged.Load() {
		b.charged.Store(used + used/2)
		s.index.cache.reweigh(cacheKey{s.index.id, n}, b)
	}
	return d
}
