package ghc

import (
	"bytes"
	"encoding/binary"
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A provenance is one entry of the map. Its strings share the file's bytes.
type provenance struct {
	tableName, typeName, label, module, unit string
	span                                     symbolize.Span
	stored                                   index.StoredDef
}

// An infoMap is what was found of the map, apart from the entries, which hang on their tables.
type infoMap struct {
	entries int
	// damaged counts the entries, and lostModules the whole nodes, that contradict themselves or the code.
	damaged, lostModules int
	// pointers is where the map keeps info pointers, which would pass for the headers of static closures.
	pointers []symbolize.Range
}

// A mapReader tries each word of a program's data as the start of each layout.
type mapReader struct {
	*image
	infoMap
	nodes   map[symbolize.Address]bool
	missed  []table // those that the map vouches for and the scan did not find
	spare   []provenance
	decoder *zstd.Decoder
	// budget is the bytes that may yet be read. Nodes can share or inflate their parts, and must not do so without bound.
	budget int64
}

// readMap hangs each entry of the map on its table.
func (im *image) readMap(initializers []initializer, symbols *object.SymbolTable) infoMap {
	const bytesPerFileByte = 64
	r := &mapReader{image: im, nodes: map[symbolize.Address]bool{}, budget: 16 << 20}
	for _, s := range im.Segments {
		r.budget += bytesPerFileByte * int64(len(s.Data))
	}
	for start, data := range im.data {
		for at := 0; at+3*wordSize <= len(data) && r.budget > 0; {
			address, size := start+symbolize.Address(at), 0
			if binary.LittleEndian.Uint64(data[at:]) != 0 {
				size = r.readLoneEntry(address, data[at:])
			} else if size = r.readIndirectNode(data[at:]); size == 0 {
				size = r.readInlineNode(address, data[at:])
			}
			if size > 0 {
				r.nodes[address] = true
			}
			at += max(size, wordSize)
		}
	}
	if r.decoder != nil {
		r.decoder.Close()
	}
	r.countLostModules(initializers, symbols)
	if len(r.missed) > 0 {
		im.tables = append(im.tables, r.missed...)
		im.sortTables()
	}
	return r.infoMap
}

// data yields the file's part of each writable segment, from its first whole word on.
func (im *image) data(yield func(symbolize.Address, []byte) bool) {
	for _, s := range im.Segments {
		if skip := -s.Address & (wordSize - 1); s.Writable && int(skip) < len(s.Data) && !yield(s.Address+skip, s.Data[skip:]) {
			return
		}
	}
}

func word(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i*wordSize:]) }

func pointer(data []byte, i int) symbolize.Address { return symbolize.Address(word(data, i)) }

// readLoneEntry reads an entry of GHC 9.2, which has no nodes. Like the other layouts' readers, it gives the
// number of bytes that it took, which is 0 if they are something else.
func (r *mapReader) readLoneEntry(address symbolize.Address, data []byte) int {
	const size = 7 * wordSize
	if len(data) < size || !r.code.Contains(pointer(data, 0)) || r.code.Contains(pointer(data, 2)) || !isDigit(byte(r.word(pointer(data, 2)))) {
		return 0
	}
	closureType, ok := ParseClosureType(r.text(pointer(data, 2)))
	if !ok {
		return 0
	}
	var fields [7]string
	for _, i := range [...]int{1, 3, 4, 5, 6} {
		fields[i], ok = r.CString(pointer(data, i))
		if r.budget -= int64(len(fields[i])); !ok {
			return 0
		}
	}
	p := provenance{tableName: fields[1], typeName: fields[3], label: fields[4], module: fields[5], span: ParseLocation(fields[6])}
	if !r.attach(pointer(data, 0), closureType, &p) {
		return 0
	}
	r.pointers = append(r.pointers, symbolize.Range{Start: address, End: address + size})
	return size
}

// The sizes of an entry, less any info pointer. They tell the layouts apart.
const (
	entryWithLocation = 24 // 9.4: file and span are one string
	entryWithModule   = 32 // 9.6 and 9.8
	entryOfSix        = 24 // from 9.10: the closure type is a number, and the module is the node's
)

// readInlineNode reads a node of GHC 9.4 or 9.6, whose entries follow it, each led by its info pointer.
func (r *mapReader) readInlineNode(address symbolize.Address, data []byte) int {
	const header = 3 * wordSize
	count := word(data, 2)
	if count == 0 || count > uint64(len(data)-header)/(wordSize+entryWithLocation) || !r.code.Contains(pointer(data, 3)) {
		return 0
	}
	text := stringTable{data: r.At(pointer(data, 1)), budget: &r.budget}
	stride := wordSize + entryWithLocation
	// In 9.6 the word after these fields is a span and padding; in 9.4 it is the next entry's info pointer.
	if rest := data[header:]; count <= uint64(len(rest))/(wordSize+entryWithModule) && text.isSpan(word(rest, 4)) && !text.isLocation(word(rest, 3)>>32) {
		stride = wordSize + entryWithModule
	}
	// The count is believed only as far as the entries bear it out, so that a wrong one hides nothing that follows.
	const patience = 4
	found, end := r.entries, 0
	for at := header; at < header+int(count)*stride && at < max(end, header)+patience*stride; at += stride {
		if closureType, p, ok := text.readEntry(data[at+wordSize : at+stride]); ok && r.attach(pointer(data[at:], 0), closureType, &p) {
			end = at + stride
		}
	}
	if end > 0 {
		r.damaged += int(count) - (r.entries - found)
		r.pointers = append(r.pointers, symbolize.Range{Start: address, End: address + symbolize.Address(end)})
	}
	return end
}

// An indirectNode is the header of a node from GHC 9.8 on.
type indirectNode struct {
	compressed               bool
	count                    int
	tables, entries, strings symbolize.Address
	entrySize                int
	stringsSize              uint64
	names                    uint64 // the offsets of the unit and the module, if the entries have no module
}

// parseIndirectNode checks that the size of the entries agrees with their count, which little else in data does.
func parseIndirectNode(data []byte) (n indirectNode, ok bool) {
	if len(data) < 8*wordSize || word(data, 1) > 1 || word(data, 2)-1 >= 1<<31 {
		return n, false
	}
	n = indirectNode{compressed: word(data, 1) == 1, count: int(word(data, 2)), tables: pointer(data, 3), entries: pointer(data, 4),
		strings: pointer(data, 6), stringsSize: word(data, 7)}
	switch size := word(data, 5); {
	case size == entryWithModule*uint64(n.count):
		n.entrySize = entryWithModule
	case size == entryOfSix*uint64(n.count) && len(data) >= 9*wordSize:
		n.entrySize, n.names = entryOfSix, word(data, 8)
	}
	return n, n.entrySize > 0
}

// readIndirectNode reads a node that points to its info pointers, its entries and its strings. The newest layout
// has one more zero at its start, and so is found a word late.
func (r *mapReader) readIndirectNode(data []byte) int {
	n, ok := parseIndirectNode(data)
	if !ok {
		return 0
	}
	tables := r.At(n.tables)
	if len(tables)/wordSize < n.count || !r.code.Contains(pointer(tables, 0)) && !r.code.Contains(pointer(tables, n.count-1)) {
		return 0
	}
	r.pointers = append(r.pointers, symbolize.Range{Start: n.tables, End: n.tables + symbolize.Address(n.count*wordSize)})
	entries := r.readPart(n.entries, uint64(n.count*n.entrySize), n.compressed)
	text := stringTable{data: r.readPart(n.strings, n.stringsSize, n.compressed), budget: &r.budget}
	if entries == nil || text.data == nil {
		r.lostModules++
		return 8 * wordSize
	}
	var unit, module string
	if n.entrySize == entryOfSix {
		unit, _ = text.at(uint32(n.names))
		module, _ = text.at(uint32(n.names >> 32))
	}
	for i := range n.count {
		var closureType ClosureType
		var p provenance
		if entry := entries[i*n.entrySize:][:n.entrySize]; n.entrySize == entryOfSix {
			closureType, p, ok = text.readShortEntry(entry)
			p.unit, p.module = unit, module
		} else {
			closureType, p, ok = text.readEntry(entry)
		}
		if !ok || !r.attach(pointer(tables, i), closureType, &p) {
			r.damaged++
		}
	}
	return 8 * wordSize
}

// readPart gives a node's entries or strings, or nil if the file does not hold them whole.
func (r *mapReader) readPart(address symbolize.Address, size uint64, compressed bool) []byte {
	const magic = "\x00EPI\x00EPI" // 0x4950450049504500, which leads each part in the newest layout
	data := bytes.TrimPrefix(r.At(address), []byte(magic))
	if size > uint64(max(r.budget, 0)) || !compressed && size > uint64(len(data)) {
		return nil
	}
	if r.budget -= int64(size); !compressed {
		return data[:size]
	}
	// The compressed length is not stored, but the decoder reads no further than it must.
	var err error
	if r.decoder == nil {
		r.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	}
	if err != nil || r.decoder.Reset(bytes.NewReader(data)) != nil {
		return nil
	}
	inflated, err := io.ReadAll(io.LimitReader(r.decoder, int64(size)))
	if err != nil || uint64(len(inflated)) != size {
		return nil
	}
	return inflated
}

// attach hangs an entry on its table, if the two agree. The map says STACK of every return point.
func (r *mapReader) attach(info symbolize.Address, claimed ClosureType, p *provenance) bool {
	if !strings.HasSuffix(p.tableName, suffixInfo) || p.module == "" {
		return false
	}
	t := r.find(info)
	if t == nil {
		missed, ok := r.tableAt(info)
		if !ok || missed.kind != claimed && (claimed != stackObject || !missed.kind.isFrame()) {
			return false
		}
		r.missed = append(r.missed, missed)
		t = &r.missed[len(r.missed)-1]
	} else if t.kind != claimed && !t.kind.isFrame() {
		return false
	}
	if r.entries++; t.entry == nil {
		if len(r.spare) == 0 {
			r.spare = make([]provenance, 512)
		}
		t.entry, r.spare = &r.spare[0], r.spare[1:]
		*t.entry = *p
	}
	return true
}

// countLostModules notices the nodes that are too damaged to be found by shape, from what refers to them.
func (r *mapReader) countLostModules(initializers []initializer, symbols *object.SymbolTable) {
	lost := map[symbolize.Address]bool{}
	for _, i := range initializers {
		lost[i.argument] = r.resemblesNode(i.argument)
	}
	for i := range symbols.All {
		if s := &symbols.All[i]; strings.HasSuffix(s.Name, "_ipe_buf") && r.isWritable(s.Address) {
			lost[s.Address] = true
		}
	}
	for address, isNode := range lost {
		if isNode && !r.nodes[address] && !r.nodes[address+wordSize] {
			r.lostModules++
		}
	}
}

// resemblesNode reports whether some part of a node is where it should be.
func (r *mapReader) resemblesNode(address symbolize.Address) bool {
	data := r.At(address)
	if len(data) < 8*wordSize || !r.isWritable(address) || word(data, 0) != 0 {
		return false
	}
	if _, ok := parseIndirectNode(data); ok || r.find(pointer(data, 3)) != nil {
		return true
	}
	tables := pointer(data, 3)
	return r.find(symbolize.Address(r.word(tables))) != nil && r.find(symbolize.Address(r.word(tables+wordSize))) != nil
}

// ParseClosureType reads the decimal form of a closure type, which older maps and all eventlogs have.
func ParseClosureType(text string) (ClosureType, bool) {
	if text == "" || !isDigit(text[0]) {
		return 0, false
	}
	n, err := strconv.ParseUint(text, 10, 8)
	return ClosureType(n), err == nil
}

// A stringTable holds a node's NUL-terminated strings.
type stringTable struct {
	data   []byte
	budget *int64
}

// at gives the string that begins at an offset. An offset into the middle of one is damage.
func (t stringTable) at(offset uint32) (text string, ok bool) {
	if uint64(offset) >= uint64(len(t.data)) || offset > 0 && t.data[offset-1] != 0 || *t.budget <= 0 {
		return "", false
	}
	rest := t.data[offset:]
	length := bytes.IndexByte(rest, 0)
	if length < 0 {
		*t.budget -= int64(len(rest))
		return "", false
	}
	*t.budget -= int64(length)
	return cursor.String(rest[:length]), true
}

func (t stringTable) isSpan(offset uint64) bool {
	text, ok := t.at(uint32(offset))
	return ok && offset>>32 == 0 && (text == "" || parseSpan("-", text).Line != 0)
}

func (t stringTable) isLocation(offset uint64) bool {
	text, _ := t.at(uint32(offset))
	return ParseLocation(text).Line != 0
}

// fields reads the strings whose offsets an entry lists.
func (t stringTable) fields(entry []byte, into ...*string) (ok bool) {
	for i, field := range into {
		if field != nil {
			if *field, ok = t.at(binary.LittleEndian.Uint32(entry[4*i:])); !ok {
				return false
			}
		}
	}
	return true
}

// readEntry reads an entry of GHC 9.4 to 9.8.
func (t stringTable) readEntry(entry []byte) (closureType ClosureType, p provenance, ok bool) {
	var digits, file, span string
	if !t.fields(entry, &p.tableName, &digits, &p.typeName, &p.label, &p.module, &file) {
		return 0, p, false
	}
	if len(entry) == entryWithLocation {
		p.span = ParseLocation(file)
	} else if t.fields(entry[entryWithLocation:], &span) {
		p.span = parseSpan(file, span)
	} else {
		return 0, p, false
	}
	closureType, ok = ParseClosureType(digits)
	return closureType, p, ok
}

// readShortEntry reads an entry from GHC 9.10 on.
func (t stringTable) readShortEntry(entry []byte) (closureType ClosureType, p provenance, ok bool) {
	var file, span string
	ok = t.fields(entry, &p.tableName, nil, &p.typeName, &p.label, &file, &span)
	p.span = parseSpan(file, span)
	number := binary.LittleEndian.Uint32(entry[4:])
	return ClosureType(number), p, ok && number <= uint32(lastType)
}
