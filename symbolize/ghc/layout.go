package ghc

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// The records that stack walks need. Each value is a closure type, a number of words, and a bit for each word.
const (
	recordsFrames    = "ghc.frames"    // by info pointer: the frame's payload
	recordsArguments = "ghc.arguments" // by a static function's closure: its arguments on a stack
)

// A Bitmap says which of some words on a stack are pointers.
type Bitmap struct {
	Words int
	bits  []byte // set for a word that is not a pointer
}

// IsPointer reports whether word i, which must be below Words, is a pointer.
func (b Bitmap) IsPointer(i int) bool { return b.bits[i/8]>>(i%8)&1 == 0 }

// A Layout describes the words that follow an info pointer on a stack.
type Layout struct {
	Type ClosureType
	Bitmap
}

func (l Layout) appendTo(dst []byte) []byte {
	return append(binary.AppendUvarint(append(dst, byte(l.Type)), uint64(l.Words)), l.bits[:(l.Words+7)/8]...)
}

func smallBitmap(word uint64, buffer *[wordSize]byte) Bitmap {
	binary.LittleEndian.PutUint64(buffer[:], word>>6)
	return Bitmap{int(word & 63), buffer[:]}
}

// largeBitmap reads a number of words, and then their bits.
func (im *image) largeBitmap(address symbolize.Address) (b Bitmap, ok bool) {
	words, bits := im.word(address), im.At(address+wordSize)
	if words <= maxSmallWords || words >= maxWords || uint64(len(bits)) < (words+7)/8 {
		return b, false
	}
	return Bitmap{int(words), bits}, true
}

// A function's table has the number of one of these patterns of arguments, or else a bitmap of its own.
const (
	patternSmallBitmap = iota
	patternLargeBitmap
	patternInterpreted
	firstPattern
)

// argumentPatterns has a letter for each word: p for a pointer.
var argumentPatterns = [...]string{
	"", "n", "p", "n", "n", "n", "nn", "nnnn", "nnnnnnnn", "nn", "np", "pn", "pp",
	"nnn", "nnp", "npn", "npp", "pnn", "pnp", "ppn", "ppp", "pppp", "ppppp", "pppppp", "ppppppp", "pppppppp",
}

func (im *image) argumentPattern(t *table) uint32 {
	return uint32(im.word(t.info - im.tableSize() - wordSize))
}

// arguments describes what a function's heap check leaves on the stack.
func (im *image) arguments(t *table, buffer *[wordSize]byte) (b Bitmap, ok bool) {
	own := t.info - im.tableSize() - 2*wordSize
	switch pattern := im.argumentPattern(t); {
	case pattern == patternSmallBitmap:
		return smallBitmap(im.word(own), buffer), true
	case pattern == patternLargeBitmap:
		return im.largeBitmap(im.relative(t.info, own))
	case pattern-firstPattern < uint32(len(argumentPatterns)):
		letters := argumentPatterns[pattern-firstPattern]
		word := uint64(len(letters))
		for i := range letters {
			if letters[i] != 'p' {
				word |= 1 << (6 + i)
			}
		}
		return smallBitmap(word, buffer), true
	}
	return b, false
}

// addLayouts keeps what a walk needs of the code's bytes, as a query never sees the file.
func (im *image) addLayouts(b *index.Builder, closures []staticClosure) {
	var buffer [wordSize]byte
	var value []byte
	room := 64 * len(im.tables) // tables can share a large bitmap, and must not multiply it without bound
	add := func(records *index.Records, key symbolize.Address, l Layout) {
		if value = l.appendTo(value[:0]); len(value) <= room+maxWords {
			records.Add(uint64(key), value)
			room -= len(value)
		}
	}
	frames, arguments := b.Records(recordsFrames), b.Records(recordsArguments)
	for i := range im.tables {
		switch t := &im.tables[i]; {
		case t.kind == RetBig:
			if bitmap, ok := im.largeBitmap(t.info + symbolize.Address(int32(t.layout))); ok {
				add(frames, t.info, Layout{t.kind, bitmap})
			}
		case t.kind.isFrame():
			add(frames, t.info, Layout{t.kind, smallBitmap(t.layout, &buffer)})
		}
	}
	for _, c := range closures {
		if c.table.kind == funStatic {
			if bitmap, ok := im.arguments(c.table, &buffer); ok {
				add(arguments, c.address, Layout{funStatic, bitmap})
			}
		}
	}
}

// Layouts answers a stack walk's questions about one build. It is for one goroutine.
type Layouts struct{ frames, arguments *index.Table }

// OpenLayouts fetches nothing yet.
func OpenLayouts(ix *index.Index) *Layouts {
	return &Layouts{ix.Table(recordsFrames), ix.Table(recordsArguments)}
}

// Empty reports whether the build has no frames at all: it is not Haskell, or its code was not uploaded.
func (l *Layouts) Empty() bool { return l.frames.Empty() }

// Prefetch fetches in one round trip the layouts of whichever of these addresses are info pointers.
func (l *Layouts) Prefetch(ctx context.Context, addresses []uint64) error {
	return l.frames.Prefetch(ctx, addresses...)
}

// Frame gives the layout of the stack frames that begin with an info pointer.
func (l *Layouts) Frame(ctx context.Context, info symbolize.Address) (layout Layout, found bool, err error) {
	return getLayout(ctx, l.frames, info)
}

// Arguments describes the arguments of the static function that a closure pointer, tagged or not, points to.
func (l *Layouts) Arguments(ctx context.Context, closure symbolize.Address) (b Bitmap, found bool, err error) {
	layout, found, err := getLayout(ctx, l.arguments, Untag(closure))
	return layout.Bitmap, found, err
}

// Untag clears the bits in which a pointer to a closure says whether it is evaluated.
func Untag(pointer symbolize.Address) symbolize.Address { return pointer &^ (wordSize - 1) }

func getLayout(ctx context.Context, records *index.Table, key symbolize.Address) (layout Layout, found bool, err error) {
	value, found, err := records.Get(ctx, uint64(key))
	if !found {
		return layout, false, err
	}
	words, n := binary.Uvarint(value[min(1, len(value)):])
	if n <= 0 || words >= maxWords || uint64(len(value)-1-n) != (words+7)/8 {
		return layout, false, fmt.Errorf("%w: the index's layout for %s is malformed", symbolize.ErrDamaged, key)
	}
	return Layout{ClosureType(value[0]), Bitmap{int(words), value[1+n:]}}, true, nil
}
