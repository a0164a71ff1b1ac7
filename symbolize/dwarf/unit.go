package dwarf

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// The DW_UT codes whose headers have more fields.
const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
)

// A unit is one tree of entries. All but its header is worked out on first use, by whichever worker gets there.
type unit struct {
	source   *source
	sections *sections // the source's, or a split unit's part of them
	data     []byte    // from the first byte of the header, which is what references count from
	offset   uint64
	serial   uint32
	oldTypes bool // it is in DWARF 4's .debug_types
	kept     bool // it outlives its job

	encoding
	abbrevOffset          uint64
	signature, typeOffset uint64 // the signature is a type's, or joins a skeleton and its split unit
	first                 int
	lastWord              int // the last position at which eight bytes can be read as a little-endian number
	isSkeleton, isSplit   bool

	// skeleton holds a split unit's addresses and lines. Any other unit is its own.
	skeleton *unit

	opened  sync.Once
	err     error
	abbrevs *abbrevTable
	root    unitRoot

	outlined   sync.Once
	outline    outline
	outlineErr error

	filesRead sync.Once
	lines     lineHeader
	linesErr  error
}

// A unitRoot is what a unit's first entry says about the rest.
type unitRoot struct {
	tag                                                     tag
	language                                                language
	name, compDir                                           string
	hasLines                                                bool
	stmtList, baseAddress                                   uint64
	strOffsetsBase, addrBase, rngListsBase, splitRangesBase uint64
}

// unitSerial tells apart all units that are in memory together.
var unitSerial atomic.Uint32

func newUnit(s *source, data []byte, offset uint64, oldTypes bool) *unit {
	u := &unit{source: s, sections: &s.sections, data: data, offset: offset, oldTypes: oldTypes}
	u.skeleton, u.serial = u, unitSerial.Add(1)
	if u.lastWord = -1; !s.file.BigEndian {
		u.lastWord = len(data) - 8
	}
	u.err = u.readHeader()
	return u
}

func (u *unit) end() uint64 { return u.offset + uint64(len(u.data)) }

func (u *unit) cursor(pos int) cursor.Cursor {
	return cursor.Cursor{Data: u.data, Pos: pos, BigEndian: u.source.file.BigEndian}
}

func (u *unit) readHeader() (err error) {
	defer cursor.Catch(&err, "its header")
	c := u.cursor(0)
	_, u.offsetSize = initialLength(&c)
	if u.version = c.U16(); u.version < 2 || u.version > 5 {
		cursor.Fail("DWARF version %d is unknown", u.version)
	}
	var kind uint8
	if u.version == 5 {
		kind, u.addressSize, u.abbrevOffset = c.U8(), width(c.U8()), c.Uint(int(u.offsetSize))
	} else {
		u.abbrevOffset, u.addressSize = c.Uint(int(u.offsetSize)), width(c.U8())
	}
	if u.addressSize < 1 || u.addressSize > 8 || uint64(len(u.data)) > math.MaxUint32 {
		cursor.Fail("it has addresses of %d bytes and a length of %d", u.addressSize, len(u.data))
	}
	switch {
	case kind == unitType || kind == unitSplitType || u.oldTypes:
		u.signature, u.typeOffset = c.U64(), c.Uint(int(u.offsetSize))
	case kind == unitSkeleton || kind == unitSplitCompile:
		u.signature, u.isSkeleton = c.U64(), kind == unitSkeleton
	}
	u.first = c.Pos
	return nil
}

// open reads the unit's abbreviations and first entry. A unit that is not kept may borrow a parser's memory.
func (u *unit) open(parser *abbrevParser) {
	u.opened.Do(func() {
		if u.err == nil {
			u.err = u.readRoot(parser)
		}
	})
	cursor.Check(u.err)
}

func (u *unit) readRoot(parser *abbrevParser) (err error) {
	defer cursor.Catch(&err, "its first entry")
	if table := u.sections.abbrev[u.abbrevOffset:]; u.kept || parser == nil {
		u.abbrevs = u.source.sharedAbbrevs(table, u.encoding)
	} else {
		u.abbrevs = parser.parse(table, u.encoding)
	}
	var e entry
	ref{u, uint32(u.first)}.mustRead(&e)
	r := &u.root
	r.tag, r.hasLines, r.stmtList = e.tag, e.has(atStmtList), e.constant(atStmtList)
	r.strOffsetsBase, r.addrBase = e.constant(atStrOffsetsBase), e.constant(atAddrBase)
	r.rngListsBase, r.splitRangesBase = e.constant(atRngListsBase), e.constant(atSplitRangesBase)
	if u.isSplit && u.version == 5 { // its tables begin right after their headers
		lengthSize := uint64(2*u.offsetSize - 4)
		r.strOffsetsBase, r.rngListsBase = lengthSize+4, lengthSize+8
	}
	if e.has(atSplitID) {
		u.signature, u.isSkeleton = e.constant(atSplitID), !u.isSplit
	}
	if e.has(atLanguage) {
		r.language = languageOf(e.constant(atLanguage))
	}
	r.name, r.compDir = e.text(atName), e.text(atCompDir)
	if !u.isSplit {
		r.baseAddress = e.address(atLowPC)
	}
	return nil
}

func (s *source) sharedAbbrevs(table []byte, e encoding) *abbrevTable {
	key := abbrevKey{&table[0], e}
	s.mutex.Lock()
	known := s.abbrevTables[key]
	s.mutex.Unlock()
	if known == nil {
		known = parseToKeep(table, e)
		s.mutex.Lock()
		s.abbrevTables[key] = cmp.Or(s.abbrevTables[key], known)
		s.mutex.Unlock()
	}
	return known
}

// entryAt refers to an entry of a unit that may not be open yet.
func (u *unit) entryAt(pos uint64) ref {
	u.open(nil)
	return u.ref(pos)
}

func (u *unit) ref(pos uint64) ref {
	if pos < uint64(u.first) || pos >= uint64(len(u.data)) {
		cursor.Fail("a reference leads out of its unit")
	}
	return ref{u, uint32(pos)}
}

// indexedAddress reads an entry of .debug_addr.
func (u *unit) indexedAddress(i uint64) uint64 {
	s := u.skeleton
	c := s.source.cursor(s.sections.addr, s.root.addrBase+i*uint64(u.addressSize))
	return c.Uint(int(u.addressSize))
}

// stringAt finds where a string is that does not lie among the entries. The section is nil for a dwz file that is missing.
func (u *unit) stringAt(kind class, value uint64) (owner *source, section []byte, offset uint64) {
	switch s := u.source; kind {
	case classStringOffset:
		return s, s.str, value
	case classLineStringOffset:
		return nil, s.lineStr, value
	case classStringIndex:
		c := s.cursor(u.sections.strOffsets, u.root.strOffsetsBase+value*uint64(u.offsetSize))
		return s, s.str, c.Uint(int(u.offsetSize))
	case classSupplementString:
		if s.supplement != nil {
			return s.supplement, s.supplement.str, value
		}
	}
	return nil, nil, 0
}

// text gives a string value that was read from data. It shares the bytes that hold it.
func (u *unit) text(data []byte, kind class, value uint64) string {
	if kind == classString {
		return cursor.String(inlineBytes(data, value))
	}
	if _, section, offset := u.stringAt(kind, value); section != nil {
		return cursor.CString(section, offset)
	}
	return ""
}

func inlineBytes(data []byte, value uint64) []byte { return data[uint32(value):][:value>>32] }
