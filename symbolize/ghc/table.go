package ghc

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

const wordSize = 8

// TableSize is the distance from a table's start, which eventlogs and heap profiles print, to its info pointer.
func TableSize(profiled bool) symbolize.Address {
	if profiled {
		return 4 * wordSize
	}
	return 2 * wordSize
}

// A table is an info table in a program's code.
type table struct {
	info symbolize.Address // the info pointer
	// layout is a closure's numbers of pointers and other words, or a frame's bitmap.
	layout uint64
	kind   ClosureType
	size   uint32      // of its code, if it has an entry
	entry  *provenance // nil unless the map has one
}

// An image is a loaded Haskell program or library.
type image struct {
	*object.Memory
	code     symbolize.Ranges
	aarch64  bool
	profiled bool
	tables   []table // by address
}

func (im *image) tableSize() symbolize.Address { return TableSize(im.profiled) }

// word is the 64 bits at an address, or 0 if the file has none there.
func (im *image) word(address symbolize.Address) uint64 {
	if data := im.At(address); len(data) >= wordSize {
		return binary.LittleEndian.Uint64(data)
	}
	return 0
}

// relative follows the 32-bit offset from an info pointer that is stored at an address.
func (im *image) relative(info, at symbolize.Address) symbolize.Address {
	return info + symbolize.Address(int32(im.word(at)))
}

// text is the name at an address outside the code, or nothing if what is there is no name.
func (im *image) text(address symbolize.Address) string {
	const longestName = 4096
	data := im.At(address)
	text, _, ended := bytes.Cut(data[:min(len(data), longestName)], []byte{0})
	if !ended || im.code.Contains(address) || slices.ContainsFunc(text, func(c byte) bool { return c < ' ' }) {
		return ""
	}
	return cursor.String(text)
}

func (im *image) isWritable(address symbolize.Address) bool {
	for i := range im.Segments {
		if s := &im.Segments[i]; s.Writable && s.Range().Contains(address) {
			return true
		}
	}
	return false
}

// find gives the table of an info pointer, or nil.
func (im *image) find(info symbolize.Address) *table {
	low, high := 0, len(im.tables)
	if high == 0 || info < im.tables[0].info || info > im.tables[high-1].info {
		return nil
	}
	for low < high {
		if middle := int(uint(low+high) >> 1); im.tables[middle].info < info {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if im.tables[low].info != info {
		return nil
	}
	return &im.tables[low]
}

// findTables finds every info table by its shape, so that it needs neither symbols nor the map.
func (im *image) findTables(symbols *object.SymbolTable) {
	const usualBytesPerTable = 64
	for _, r := range im.code {
		im.tables = slices.Grow(im.tables, min(len(im.At(r.Start)), int(r.Size()))/usualBytesPerTable)
		data := im.At(r.Start)
		im.scan(r.Start, data[:min(uint64(len(data)), r.Size()+3)]) // the last table's code may be one short jump
	}
	im.sortTables()
	im.profiled = im.hasProfilingFields()
	im.tables = slices.DeleteFunc(im.tables, func(t table) bool {
		// The runtime has a function whose table lacks those fields.
		return !im.fitsExtras(&t) && !slices.ContainsFunc(symbols.At(t.info), func(s object.Symbol) bool { return isRuntimeSymbol(s.Name) })
	})
}

// sortTables keeps the first of those that were added for each address.
func (im *image) sortTables() {
	bulk.Sort(im.tables, func(t *table) uint64 { return uint64(t.info) }, nil)
	im.tables = slices.CompactFunc(im.tables, func(a, b table) bool { return a.info == b.info })
}

// tableAt reads a table that something other than its shape vouches for.
func (im *image) tableAt(info symbolize.Address) (t table, ok bool) {
	kind := uint32(im.word(info - wordSize))
	return table{info: info, layout: im.word(info - 2*wordSize), kind: ClosureType(kind)}, kind-1 < uint32(lastType) && im.code.Contains(info)
}

func (im *image) alignment() int {
	if im.aarch64 {
		return 4
	}
	return wordSize
}

// scan adds the places that have a closure type before them, a layout that suits it, and code after.
// One comparison rules out nearly every word, as instructions seldom hold so small a number.
func (im *image) scan(start symbolize.Address, code []byte) {
	step := im.alignment()
	for at := 2*wordSize + int(-start)&(step-1); at+4 <= len(code); at += step {
		kind := binary.LittleEndian.Uint32(code[at-wordSize:])
		if kind-1 >= uint32(lastType) || binary.LittleEndian.Uint32(code[at:]) <= uint32(lastType) {
			continue // in the second case, these are the earlier fields of a table
		}
		t := table{info: start + symbolize.Address(at), layout: binary.LittleEndian.Uint64(code[at-2*wordSize:]), kind: ClosureType(kind)}
		if im.fits(&t, int32(binary.LittleEndian.Uint32(code[at-4:]))) {
			im.tables = append(im.tables, t)
		}
	}
}

// The most words that a closure or a frame is believed to have, and that a small bitmap describes.
const (
	maxWords      = 1 << 20
	maxSmallWords = 58
)

// fits reports whether a table's layout and its last field, a constructor's tag or the offset of a table of
// static references, are what its type allows.
func (im *image) fits(t *table, last int32) bool {
	if t.kind.isConstructor() {
		return uint32(last) < maxWords && fitsClosure(t.layout, t.kind-constr)
	}
	if last != 0 && (!t.kind.isCompiled() || last != 1 && !im.isWritable(t.info+symbolize.Address(last))) {
		return false
	}
	switch {
	case t.kind.isFunction():
		return fitsClosure(t.layout, t.kind-fun)
	case t.kind.isThunk():
		return fitsClosure(t.layout, t.kind-thunk)
	case t.kind == RetBig:
		_, ok := im.largeBitmap(t.info + symbolize.Address(int32(t.layout)))
		return ok && t.layout>>32 == 0
	case t.kind.isFrame():
		size := t.layout & 63
		return size <= maxSmallWords && t.layout>>6>>size == 0
	}
	return t.layout&^0xf0000000f == 0
}

// fitsClosure checks the sizes that types such as CONSTR_1_0 spell out. Variant counts from the general type.
func fitsClosure(layout uint64, variant ClosureType) bool {
	const other = 1 << 32
	if special := [...]uint64{1, other, 2, 1 + other, 2 * other}; variant >= 1 && int(variant) <= len(special) {
		return layout == special[variant-1]
	}
	return uint32(layout) < maxWords && layout>>32 < maxWords
}

// hasProfilingFields reports whether most functions and thunks have the two strings that -prof adds.
func (im *image) hasProfilingFields() bool {
	const enough = 64
	with, without := 0, 0
	for i := 0; i < len(im.tables) && max(with, without) < enough; i++ {
		switch t := &im.tables[i]; {
		case !t.kind.isFunction() && !t.kind.isThunk():
		case im.word(t.info-4*wordSize)>>32 == 0 && im.word(t.info-3*wordSize)>>32 == 0 && im.description(t) != "":
			with++
		default:
			without++
		}
	}
	return with > without
}

// description is the second of the strings that -prof adds, such as <Main.go>.
func (im *image) description(t *table) string {
	return im.text(im.relative(t.info, t.info-3*wordSize))
}

// fitsExtras checks the fields that lie before the table's start.
func (im *image) fitsExtras(t *table) bool {
	switch {
	case t.kind.isConstructor():
		text := im.constructorText(t)
		return text != "" && utf8.ValidString(text)
	case t.kind.isFunction():
		extra := im.word(t.info - im.tableSize() - wordSize)
		return uint32(extra) < firstPattern+uint32(len(argumentPatterns)) && extra>>32 < maxWords
	}
	return true
}

func (im *image) constructorText(t *table) string {
	at := t.info - im.tableSize() - wordSize
	if im.word(at)>>32 != 0 {
		return ""
	}
	return im.text(im.relative(t.info, at))
}

// ownName is what a table says of itself: a constructor's name or, under -prof, a binding's.
func (im *image) ownName(t *table) name {
	if t.kind.isConstructor() {
		return parseConstructor(im.constructorText(t))
	}
	if im.profiled && (t.kind.isFunction() || t.kind.isThunk()) {
		// These strings keep only the low byte of each character, so any that is not ASCII may be wrong.
		if text := im.description(t); len(text) > 2 && text[0] == '<' && utf8.RuneCountInString(text) == len(text) && utf8.ValidString(text) {
			n := parseConstructor("-:" + text[1:len(text)-1])
			return name{module: n.module, binding: n.binding}
		}
	}
	return name{}
}

// firstByte is where a table begins, with the fields that its type adds.
func (im *image) firstByte(t *table) symbolize.Address {
	start := t.info - im.tableSize()
	switch {
	case t.kind.isFunction() && im.argumentPattern(t) < patternInterpreted:
		return start - 3*wordSize
	case t.kind.isFunction(), t.kind.isConstructor():
		return start - wordSize
	}
	return start
}
