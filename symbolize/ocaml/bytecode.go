package ocaml

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/marshal"
	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/printtyp"
)

// FormatBytecode is the format of a bytecode executable, whose addresses are byte offsets into its code.
const FormatBytecode = "ocaml-bytecode"

// OriginEvents marks frames that come from bytecode's debug events.
const OriginEvents symbolize.Origin = "ocaml-events"

// A bytecode executable ends with its sections, a 4-byte name and a length for each, their number, and
// the magic with a release's three digits. Numbers are big-endian. What comes before, a #! line or a whole
// runtime, is no part of it: the build ID of such a runtime is the same in every program that has it.
const (
	bytecodeMagic = "Caml1999X"
	trailerSize   = 4 + len(bytecodeMagic) + 3
)

type bytecode struct {
	release printtyp.Release
	code    []byte // little-endian words of 32 bits
	debug   []byte // a number of units, and for each its offset in the code, its events and its directories
}

// OpenBytecode reads a bytecode executable's list of sections. See [object.File].
func OpenBytecode(in object.Input) (files []*object.File, err error) {
	trailer := in.Data[max(len(in.Data)-trailerSize, 0):]
	if len(trailer) < trailerSize || !bytes.HasPrefix(trailer[4:], []byte(bytecodeMagic)) {
		return nil, explainNearMiss(in.Data)
	}
	release, err := strconv.Atoi(string(trailer[trailerSize-3:]))
	if err != nil {
		return nil, nil
	}
	defer cursor.Catch(&err, "the OCaml bytecode")
	program := &bytecode{release: printtyp.Release(release)}
	program.findSections(in.Data[:len(in.Data)-trailerSize], int(binary.BigEndian.Uint32(trailer)))
	size := uint64(len(program.code))
	return []*object.File{{
		Identity: symbolize.Identity{Format: FormatBytecode, Executable: true, DebugInfo: program.debug != nil},
		Sections: []*object.Section{{Name: "CODE", Size: size, Loaded: true, Code: true, Data: program.code}},
		Segments: []object.Segment{{Segment: symbolize.Segment{Size: size, FileSize: size, Code: true}}},
		Read:     program.read,
	}}, nil
}

// explainNearMiss names the files that OCaml's users may take for an executable.
func explainNearMiss(data []byte) error {
	line, rest, _ := bytes.Cut(data[:min(len(data), 512)], []byte("\n"))
	switch {
	case bytes.HasPrefix(line, []byte("Caml1999")):
		return fmt.Errorf("%w: this is an OCaml object file, interface or library, whose addresses are not fixed yet; upload the executable that it was linked into", symbolize.ErrUnsupported)
	case bytes.HasPrefix(line, []byte("#!")) && bytes.Contains(line, []byte("ocamlrun")) && bytes.IndexByte(rest, 0) >= 0:
		return fmt.Errorf("%w: this OCaml bytecode is cut off before its list of sections; upload the whole file", symbolize.ErrDamaged)
	}
	return nil
}

func (p *bytecode) findSections(data []byte, count int) {
	const entrySize = 8
	for list, end := data[len(data)-count*entrySize:], len(data)-count*entrySize; len(list) > 0; list = list[:len(list)-entrySize] {
		entry := list[len(list)-entrySize:]
		content := data[end-int(binary.BigEndian.Uint32(entry[4:])) : end : end]
		switch end -= len(content); string(entry[:4]) {
		case "CODE":
			p.code = content
		case "DBUG":
			p.debug = content
		}
	}
	if len(p.code) == 0 {
		cursor.Fail("it has no CODE section")
	}
}

func (p *bytecode) read(b *index.Builder, program *object.Program) (err error) {
	defer cursor.Catch(&err, "the OCaml debug events")
	if p.debug == nil {
		b.Summary.NoTablesHint = "this bytecode has no debug events; compile and link it with ocamlc -g"
		b.Summary.AddHint(b.Summary.NoTablesHint)
		return nil
	}
	if p.release < printtyp.Release408 || p.release > printtyp.Release54 {
		b.Summary.AddHint("types are left out, as they are read only for OCaml 4.08 to 5.4")
	}
	entries := b.NewEntries(index.RankLanguage)
	var message marshal.Message
	var positions []eventPosition
	c := cursor.Cursor{Data: p.debug, BigEndian: true}
	for range c.U32() {
		base := int64(c.U32())
		unit := newEventUnit(p, entries, message.Decode(&c), base)
		unit.addFunctions()
		positions = unit.appendPositions(positions)
		message.Decode(&c)
	}
	addPositions(entries, positions)
	b.Add(entries)
	b.Summary.AddTable(string(OriginEvents))
	b.Summary.Described = program.Code
	b.Summary.NotFoundHint = "no debug event is here: the address is neither a backtrace's pc nor a closure's code, " +
		"or the compiler made this code itself, or its unit was compiled without -g"
	return nil
}

// opcodeAt is the word at an offset of the code, or -1 outside it.
func (p *bytecode) opcodeAt(at symbolize.Address) int64 {
	if at >= symbolize.Address(len(p.code)) || len(p.code[at:]) < wordSize {
		return -1
	}
	return int64(binary.LittleEndian.Uint32(p.code[at:]))
}
