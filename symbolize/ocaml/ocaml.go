// Package ocaml reads the tables of OCaml 4.08 to 5.4: a native program's frame tables and symbols, and a
// bytecode executable's debug events.
//
// Each native compilation unit has a frame table in its data, which no stripping removes: a 64-bit count,
// then that many descriptors, each aligned to 8.
//
//	u64      a return address
//	u16      the frame's size; bit 0: it has debuginfo; bit 1: it allocates; 0xFFFF: it returns into C
//	u16 n    and n more, the live slots
//	u8 k     and k more, if it allocates: the sizes of the allocations that were merged here
//	k × u32  aligned to 4, if it has debuginfo: the distance to each one's record, or 0
//
// Before 4.11 the last two are instead one aligned pointer to a record. debuginfo.go has the records'
// layouts, and bytecode.go and events.go those of bytecode.
package ocaml

import (
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Origin marks frames of native code. A call's come from a frame table, and a function's from its symbol,
// the frame descriptors inside it and the line table.
const Origin symbolize.Origin = "ocaml"

const tableName = "ocaml-frametable"

// Read adds the calls and functions of a native OCaml program. It leaves any other program alone.
// Damaged tables cost a hint, not the build, which its symbols and line table still describe.
func Read(b *index.Builder, p *object.Program) error {
	if damage := readNative(b, p); damage != nil {
		b.Summary.AddHint(fmt.Sprintf("some OCaml calls are lost (%v); upload the file as the linker wrote it", damage))
	}
	return nil
}

func readNative(b *index.Builder, p *object.Program) (err error) {
	defer cursor.Catch(&err, "the OCaml frame tables")
	symbols := findUnitSymbols(p.Symbols)
	tables := findTables(p, symbols)
	if tables == nil && len(symbols.units) == 0 {
		return nil
	}
	functions := listFunctions(p, symbols, tables)
	lines, err := readLines(p)
	cursor.Check(err)
	hasLines, err := writeAll(b, p, tables, functions, lines)
	if err != nil {
		return err
	}
	describe(&b.Summary, p, tables, len(symbols.units) > 0, hasLines)
	if tables != nil {
		judgeFramePointers(&b.Summary, p.Arch, tables.memory, functions)
	}
	return nil
}

func describe(s *index.Summary, p *object.Program, tables *frameTables, hasSymbols, hasLines bool) {
	noLine := "OCaml recorded no line for this address; the compiler made this code itself, or its unit was built without -g"
	if !hasLines {
		noLine = "only calls, raises and allocations have lines here, and must be asked for as return addresses; " +
			"for a function's own line, build with ocamlopt -g and upload the file before it is stripped, or its debug file"
		s.AddHint("OCaml's functions have no lines of their own; build with ocamlopt -g, and upload the file before it is stripped, or its debug file")
	}
	if !hasSymbols {
		noLine = "with no symbols, a function is named only after the calls in it; " + noLine
	}
	s.OriginHints = append(s.OriginHints, index.OriginHint{Origin: Origin, Hint: noLine, IfNoLine: true})
	switch {
	case tables != nil:
		s.AddTable(tableName)
	case p.Executable == nil:
		s.AddHint("OCaml's frame tables, which have each call's exact span and inline chain, are only in the executable; upload it too")
	default:
		s.AddHint("OCaml's frame tables could not be read; those of OCaml 4.08 to 5.4 on 64-bit targets can")
	}
}
