package index

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/names"
)

// A Def is the part of a frame that is the same at all its addresses. Equal Defs are stored once, and
// one that no entry uses is not stored.
type Def struct {
	Name, Symbol, Module, Package, Type, Kind string
	Origin                                    symbolize.Origin

	// At is where it is defined. Search shows it, and lines are stored as their distance from it.
	At Span
	// Aliases are the other symbols of the same bytes.
	Aliases []string
	// Hint becomes the hint of a location whose outermost frame this is.
	Hint string
	// Mangled means that the name is the demangled symbol. Working it out when it is first asked
	// for keeps the longest strings of a C++ program, and their cost, out of the index.
	Mangled bool
	// Keyed means that it describes an exact key, so that an answer from a range is inexact.
	Keyed bool
	// Unlisted keeps one that has only exact keys out of search, as it describes a call and not a function.
	Unlisted bool
}

// A def record is NUL-terminated strings between two groups of numbers, in an order that puts what
// neighbours share side by side:
//
//	flags, origin, kind, module, file, symbol, name, type, package, hint, line, column, end line, end column, aliases
const (
	flagMangled = 1 << iota
	flagKeyed
	flagNameIsSymbol
	flagUnlisted
)

// A DefKey is a reader's own name for a definition. No two readers of one build may use the same key.
type DefKey uint64

type pendingDef struct {
	text   []byte // nil if the builder has it already
	hash   uint64
	key    DefKey
	at     place
	stored DefID // the builder's number for it, plus one
}

// Define numbers a definition.
func (e *Entries) Define(d Def) DefID {
	const usualRest = 512
	room := e.defText.Room(len(d.Name) + len(d.Symbol) + len(d.Type) + usualRest)
	text := e.defText.Keep(appendDef(room, &d, e.files[d.At.File]))
	e.defs = bulk.Append(e.defs, pendingDef{text: text, hash: xxh3.Hash(text), at: place{d.At.File, d.At.Line}})
	return DefID(len(e.defs) - 1)
}

// DefineOnce is [Entries.Define] for a definition that is costly to work out and is met many times. It
// calls build only if no entries added so far have used the key, which must not be 0.
func (e *Entries) DefineOnce(key DefKey, build func() Def) DefID {
	if stored, known := e.builder.defsByKey.Get(uint64(key)); known {
		e.defs = bulk.Append(e.defs, pendingDef{stored: stored + 1})
		return DefID(len(e.defs) - 1)
	}
	id := e.Define(build())
	e.defs[id].key = key
	return id
}

func appendDef(dst []byte, d *Def, file string) []byte {
	var flags byte
	if d.Mangled {
		flags |= flagMangled
	}
	if d.Keyed {
		flags |= flagKeyed
	}
	if d.Unlisted {
		flags |= flagUnlisted
	}
	if d.Name == d.Symbol {
		flags, d.Name = flags|flagNameIsSymbol, ""
	}
	dst = append(dst, flags)
	for _, text := range [...]string{string(d.Origin), d.Kind, d.Module, file, d.Symbol, d.Name, d.Type, d.Package, d.Hint} {
		dst = appendText(dst, text)
	}
	for _, n := range [...]uint32{d.At.Line, d.At.Column, d.At.EndLine, d.At.EndColumn} {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	for _, alias := range d.Aliases {
		dst = appendText(dst, alias)
	}
	return dst
}

func appendText(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, 0)
	}
	if strings.IndexByte(text, 0) >= 0 {
		text = strings.ReplaceAll(text, "\x00", "\uFFFD")
	}
	return append(append(dst, text...), 0)
}

// decodeDef fills an empty frame, whose span is where it is defined. It shares the record's bytes.
func decodeDef(record []byte, f *symbolize.Frame) (hint string, keyed bool) {
	c := cursor.Cursor{Data: record}
	flags := c.U8()
	for _, text := range [...]*string{(*string)(&f.Origin), &f.Kind, &f.Module, &f.Span.File, &f.Symbol, &f.Name, &f.Type, &f.Package, &hint} {
		*text = c.CString()
	}
	for _, n := range [...]*uint32{&f.Span.Line, &f.Span.Column, &f.Span.EndLine, &f.Span.EndColumn} {
		*n = uint32(c.Uleb())
	}
	switch {
	case flags&flagMangled != 0:
		f.Name = names.Demangle(f.Symbol)
	case flags&flagNameIsSymbol != 0:
		f.Name = f.Symbol
	}
	for c.Left() > 0 {
		if alias := names.Demangle(c.CString()); alias != f.Name && !slices.Contains(f.Aliases, alias) {
			f.Aliases = append(f.Aliases, alias)
		}
	}
	return hint, flags&flagKeyed != 0
}
