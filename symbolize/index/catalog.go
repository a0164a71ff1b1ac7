package index

import (
	"context"
	"math"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/maypok86/otter/v2"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A Catalog is all of a build's symbols, ready to be searched. It is shared, and must not be changed.
type Catalog struct {
	Symbols []Symbol // by address
	shelves []shelf
}

const shelfSize = 64

// A shelf is what a search reads of some symbols. Shelves are made apart, on all cores.
type shelf struct {
	text   string // each symbol's searchable fields, in lower case
	starts [shelfSize + 1]int
	filter trigramFilter
}

func (c *Catalog) textOf(symbol int) string {
	s, i := &c.shelves[symbol/shelfSize], symbol%shelfSize
	return s.text[s.starts[i]:s.starts[i+1]]
}

func (c *Catalog) weight() int {
	size := len(c.Symbols) * int(unsafe.Sizeof(Symbol{}))
	for i := range c.shelves {
		size += int(unsafe.Sizeof(shelf{})) + 2*len(c.shelves[i].text) // the symbols have it once more
	}
	return size
}

const catalogBlock = math.MaxUint32

// Catalog lists the build's symbols. The first call fetches and demangles them all, and calls that
// come meanwhile wait for it. The cache keeps the result.
func (ix *Index) Catalog(ctx context.Context) (*Catalog, error) {
	load := func(ctx context.Context, _ cacheKey) (block, error) { return ix.readCatalog(ctx) }
	catalog, err := ix.cache.blocks.Get(context.WithoutCancel(ctx), cacheKey{ix.id, catalogBlock}, otter.LoaderFunc[cacheKey, block](load))
	if err != nil {
		return nil, err
	}
	return catalog.(*Catalog), nil
}

func (ix *Index) readCatalog(ctx context.Context) (_ *Catalog, err error) {
	defer cursor.Catch(&err, "the index's symbols")
	listings, blocks := ix.listings(ctx), ix.newBlockSet(0, ix.Len())
	for _, l := range listings {
		def, _ := ix.defs.place(uint64(l.def))
		unit, _ := ix.files.place(uint64(l.unit))
		blocks.want(def)
		blocks.want(unit)
	}
	if err := blocks.fetch(ctx); err != nil {
		return nil, err
	}
	c := &Catalog{make([]Symbol, len(listings)), make([]shelf, (len(listings)+shelfSize-1)/shelfSize)}
	return c, inParallel(len(c.shelves), func(n int) (err error) {
		defer cursor.Catch(&err, "the index's symbols")
		first, end := n*shelfSize, min((n+1)*shelfSize, len(listings))
		symbols := c.Symbols[first:end]
		for i, l := range listings[first:end] {
			s := &symbols[i]
			block, place := ix.defs.place(uint64(l.def))
			decodeDef(blocks.defs(block).value(place), &s.Frame)
			if s.Address, s.Size = l.address, l.size; s.Module == "" {
				s.Module = blocks.file(l.unit)
			}
		}
		detach(symbols)
		c.shelves[n].fill(symbols)
		return nil
	})
}

// scratchText is memory for text that is copied once its size is known.
var scratchText = sync.Pool{New: func() any { return new([]byte) }}

// detach copies the symbols' strings, which would keep every block of text in memory. A field that repeats the last symbol's is shared.
func detach(symbols []Symbol) {
	fieldsOf := func(f *symbolize.Frame) [8]*string {
		return [...]*string{&f.Name, &f.Symbol, &f.Type, &f.Module, &f.Package, &f.Kind, (*string)(&f.Origin), &f.Span.File}
	}
	last := fieldsOf(new(symbolize.Frame))
	for i := range symbols {
		s := &symbols[i]
		fields := fieldsOf(&s.Frame)
		for j, text := range fields {
			if *text == *last[j] {
				*text = *last[j]
			} else {
				*text = strings.Clone(*text)
			}
		}
		for j, alias := range s.Aliases {
			s.Aliases[j] = strings.Clone(alias)
		}
		last = fields
	}
}

func (s *shelf) fill(symbols []Symbol) {
	scratch := scratchText.Get().(*[]byte)
	defer scratchText.Put(scratch)
	text := (*scratch)[:0]
	for i := range symbols {
		f := &symbols[i].Frame
		for _, field := range append([]string{f.Name, f.Symbol, f.Module, f.Span.File, f.Type}, f.Aliases...) {
			text = append(appendLower(text, field), 0)
		}
		s.starts[i+1] = len(text)
		s.filter.add(i, text[s.starts[i]:])
	}
	s.text, *scratch = string(text), text
}

// appendLower is [strings.ToLower] with no allocation for ASCII.
func appendLower(dst []byte, s string) []byte {
	start := len(dst)
	dst = append(dst, s...)
	var all byte
	for i, c := range dst[start:] {
		dst[start+i], all = lowerASCII[c], all|c
	}
	if all >= utf8.RuneSelf {
		return append(dst[:start], strings.ToLower(s)...)
	}
	return dst
}

var lowerASCII = func() (table [256]byte) {
	for c := range utf8.RuneSelf {
		table[c] = byte(unicode.ToLower(rune(c)))
	}
	return table
}()
