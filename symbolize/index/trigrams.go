package index

import (
	"iter"
	"math/bits"
)

const trigramBits = 10

// A trigramFilter covers a shelf. For each hash of three bytes, it has a bit for each symbol whose text has such bytes.
type trigramFilter [1 << trigramBits]uint64

// trigramsOf passes on the hash of each three bytes in a row.
func trigramsOf(text []byte, yield func(uint32)) {
	var window uint32
	for i, c := range text {
		if window = window<<8 | uint32(c); i >= 2 {
			yield(window & 0xffffff * 0x9e3779b1 >> (32 - trigramBits))
		}
	}
}

func (f *trigramFilter) add(symbol int, text []byte) {
	bit := uint64(1) << symbol
	trigramsOf(text, func(hash uint32) { f[hash] |= bit })
}

// candidates yields, in order, every symbol whose text may have all the words. It is fast
// because it rules out 64 symbols with a few ANDs, and reads none of their text.
func (c *Catalog) candidates(words []word) iter.Seq[int] {
	var trigrams []uint32
	for _, w := range words {
		trigramsOf([]byte(w.text), func(hash uint32) { trigrams = append(trigrams, hash) })
	}
	return func(yield func(int) bool) {
		for n := range c.shelves {
			left := ^uint64(0)
			for i := 0; i < len(trigrams) && left != 0; i++ {
				left &= c.shelves[n].filter[trigrams[i]]
			}
			for ; left != 0; left &= left - 1 {
				if symbol := shelfSize*n + bits.TrailingZeros64(left); symbol >= len(c.Symbols) || !yield(symbol) {
					return
				}
			}
		}
	}
}
