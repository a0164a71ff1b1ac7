package ocaml

import (
	"cmp"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/marshal"
	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/printtyp"
)

const (
	kindPseudo    = 1 // of an event that the compiler added for backtraces alone
	wordSize      = 4
	opcodeRestart = 41 // where a partial application resumes
	opcodeGrab    = 42 // with one operand, it begins a function of several parameters
)

// An event is an Instruct.debug_event, whose fields are: offset, module, location, kind, name (from
// 4.11), info, typing environment, substitution, compilation environment, and two more.
type event struct {
	address      symbolize.Address
	module, name string
	location     marshal.Value
	kind         marshal.Value // after a call, a block with the result's type
	isFunction   bool          // it is at the start of a function's body
	environment  marshal.Value
	variables    marshal.Value
}

func decodeEvent(v marshal.Value, base int64) event {
	e := event{address: symbolize.Address(base + v.Field(0).Int()), module: v.Field(1).Text(), location: v.Field(2), kind: v.Field(3)}
	const fieldsWithName = 11
	info := 4
	if v.Len() >= fieldsWithName {
		e.name, info = knownName(v.Field(4).Text()), 5
	}
	e.isFunction = v.Field(info).IsInt() && v.Field(info).Int() == 0
	e.environment, e.variables = v.Field(info+1), v.Field(info+3)
	return e
}

// A position is a Lexing.position.
type position struct {
	file                    string
	line, lineStart, offset int64
}

func decodePosition(v marshal.Value) position {
	return position{v.Field(0).Text(), v.Field(1).Int(), v.Field(2).Int(), v.Field(3).Int()}
}

func (p position) character() int64 { return p.offset - p.lineStart }

// An eventUnit is the events of one compilation unit.
type eventUnit struct {
	program *bytecode
	entries *index.Entries
	events  []event
	types   map[marshal.Value]string
	defs    map[eventDef]index.DefID
}

type eventDef struct{ module, name, typ string }

func newEventUnit(program *bytecode, entries *index.Entries, list marshal.Value, base int64) *eventUnit {
	u := &eventUnit{program: program, entries: entries, types: map[marshal.Value]string{}, defs: map[eventDef]index.DefID{}}
	for v := range list.Items() {
		u.events = append(u.events, decodeEvent(v, base))
	}
	return u
}

func (u *eventUnit) span(e *event) index.Span {
	start, end := decodePosition(e.location.Field(0)), decodePosition(e.location.Field(1))
	if start.line <= 0 || start.offset < 0 { // the compiler's "no location"
		return index.Span{}
	}
	return index.Span{
		File: u.entries.File(start.file), Line: uint32(start.line), Column: uint32(max(start.character()+1, 0)),
		EndLine: uint32(max(end.line, 0)), EndColumn: uint32(max(end.character(), 0)),
	}
}

func (u *eventUnit) typeText(t marshal.Value) string {
	text, known := u.types[t]
	if !known {
		text = printtyp.Print(t, u.program.release)
		u.types[t] = text
	}
	return text
}

func (e *event) def() index.Def {
	return index.Def{Name: e.name, Module: e.module, Kind: symbolize.KindFunction, Origin: OriginEvents}
}

// addFunctions adds each place that a closure's code pointer can hold.
func (u *eventUnit) addFunctions() {
	values := collectBindings(u.events)
	for i := range u.events {
		e := &u.events[i]
		if !e.isFunction {
			continue
		}
		def := e.def()
		def.At = u.span(e)
		if t, found := values.typeOfFunction(e); found {
			def.Type = u.typeText(t)
		}
		site := index.Site{Def: u.entries.Define(def), Span: def.At}
		if grab := e.address - 2*wordSize; u.program.opcodeAt(grab) == opcodeGrab && u.program.opcodeAt(grab-wordSize) == opcodeRestart {
			u.entries.AddKey(index.KeyExact, grab, site)
			u.entries.AddKey(index.KeyExact, grab-wordSize, site)
		}
		u.entries.AddKey(index.KeyExact, e.address, site)
	}
}

// An eventPosition is an event as a backtrace shows it.
type eventPosition struct {
	address   symbolize.Address
	site      index.Site
	endOffset int64
}

func (u *eventUnit) appendPositions(positions []eventPosition) []eventPosition {
	for i := range u.events {
		e := &u.events[i]
		key := eventDef{module: e.module, name: e.name}
		if !e.kind.IsInt() {
			key.typ = u.typeText(e.kind.Field(0))
		}
		id, known := u.defs[key]
		if !known {
			def := e.def()
			def.Type, def.Unlisted = key.typ, true
			id = u.entries.Define(def)
			u.defs[key] = id
		}
		endOffset := decodePosition(e.location.Field(1)).offset - decodePosition(e.location.Field(0)).lineStart
		positions = append(positions, eventPosition{e.address, index.Site{Def: id, Span: u.span(e)}, endOffset})
	}
	return positions
}

// addPositions answers a pc as the runtime does: with the last event at it, or else the first one a word
// later, as the compiler may move an event past the PUSH that follows a call.
func addPositions(entries *index.Entries, positions []eventPosition) {
	slices.SortFunc(positions, func(a, b eventPosition) int {
		if a.address != b.address {
			return cmp.Compare(a.address, b.address)
		}
		return cmp.Or(cmp.Compare(a.site.Span.Line, b.site.Span.Line), cmp.Compare(a.site.Span.Column, b.site.Span.Column), cmp.Compare(a.endOffset, b.endOffset))
	})
	for i, p := range positions {
		if p.address >= wordSize && (i == 0 || positions[i-1].address < p.address-wordSize) {
			entries.AddKey(index.KeyReturn, p.address-wordSize, p.site)
		}
		if i == len(positions)-1 || positions[i+1].address != p.address {
			entries.AddKey(index.KeyAny, p.address, p.site)
		}
	}
}
