package index

import (
	"iter"
	"math/bits"
)

const trigramBits = 10

// A trigramFilter covers 64 symbols. For each hash of three bytes, it has a bit for each symbol whose text has such bytes.
type trigramFilter [1 << trigramBits]uint64

func trigramAt(text string, i int) uint32 {
	return (uint32(text[i]) | uint32(text[i+1])<<8 | uint32(text[i+2])<<16) * 0x9e3779b1 >> (32 - trigramBits)
}

func (c *Catalog) textOf(symbol int) string { return c.text[c.starts[symbol]:c.starts[symbol+1]] }

func (c *Catalog) fillFilters() {
	c.filters = make([]trigramFilter, (len(c.Symbols)+63)/64)
	for symbol := range c.Symbols {
		filter, bit, text := &c.filters[symbol/64], uint64(1)<<(symbol%64), c.textOf(symbol)
		for i := range len(text) - 2 {
			filter[trigramAt(text, i)] |= bit
		}
	}
}

// candidates yields, in order, every symbol whose text may have all the words. It is fast
// because it rules out 64 symbols with a few ANDs, and reads none of their text.
func (c *Catalog) candidates(words []word) iter.Seq[int] {
	var trigrams []uint32
	for _, w := range words {
		for i := range len(w.text) - 2 {
			trigrams = append(trigrams, trigramAt(w.text, i))
		}
	}
	return func(yield func(int) bool) {
		for n := range c.filters {
			left := ^uint64(0)
			for i := 0; i < len(trigrams) && left != 0; i++ {
				left &= c.filters[n][trigrams[i]]
			}
			for ; left != 0; left &= left - 1 {
				if symbol := 64*n + bits.TrailingZeros64(left); symbol >= len(c.Symbols) || !yield(symbol) {
					return
				}
			}
		}
	}
}
