package dwarf

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/symtab"
)

// A function is a mark whose code is live, and is worker.ranges[first:end]. It is entered at the first range.
type function struct {
	mark       int32
	first, end int
}

// maxFunctionSize bounds the time that a false range can cost.
const maxFunctionSize = 1 << 28

// findFunctions lists the functions to add. The ranges of those that an earlier unit gave are listed too.
func (w *worker) findFunctions() {
	w.functions, w.ranges = w.functions[:0], w.ranges[:0]
	var e entry
	discards := false
	for i, m := range w.marks {
		if m.role != roleFunction {
			continue
		}
		ref{w.unit, m.pos}.read(&e)
		first := len(w.ranges)
		w.scratch = e.appendRanges(w.scratch[:0])
		for _, raw := range w.scratch {
			placed, live := w.place(raw)
			if discards = discards || !live; live && placed.Size() <= maxFunctionSize && !w.isBetterNamedBySymbol(placed) {
				w.ranges = append(w.ranges, placed)
			}
		}
		if slices.ContainsFunc(w.ranges[first:], func(r symbolize.Range) bool { return !w.isTaken(r) }) {
			w.functions = append(w.functions, function{int32(i), first, len(w.ranges)})
		}
	}
	if discards {
		w.functions = slices.DeleteFunc(w.functions, w.isStrayed)
	}
}

// isTaken spares the work on a copy that would be dropped. C has so few that asking costs more.
func (w *worker) isTaken(r symbolize.Range) bool {
	return w.unit.root.language != langC && w.entries.Taken(r)
}

// isBetterNamedBySymbol holds for assembly, which has an entry for each of a routine's names and prefers none.
func (w *worker) isBetterNamedBySymbol(r symbolize.Range) bool {
	if w.unit.root.language != langAssembly {
		return false
	}
	symbols := w.program.Symbols.At(r.Start)
	return len(symbols) > 0 && symbols[0].Size > 0
}

// isStrayed recognises a discarded function that gold left at its offset in its section, amid other code.
func (w *worker) isStrayed(f function) bool {
	start := w.ranges[f.first].Start
	s := w.program.Symbols.Covering(start)
	return s != nil && s.Address != start && len(w.program.Symbols.At(start)) == 0
}

func (w *worker) addFunction(f function) {
	ranges := w.ranges[f.first:f.end]
	w.sites.Begin(ranges[0])
	var d declaration
	d.gather(ref{w.unit, w.marks[f.mark].pos})
	root := w.entries.Scope(index.NoScope, w.defineAt(&d, ranges[0].Start), index.Span{})
	w.scopes[f.mark], w.inlined = root+1, w.inlined[:0]

	var e entry
	for i := f.mark + 1; i < w.marks[f.mark].end; i++ {
		switch m := w.marks[i]; m.role {
		case roleFunction: // a nested function has code of its own
			i = m.end - 1
		case roleInlined:
			ref{w.unit, m.pos}.read(&e)
			w.scratch = e.appendRanges(w.scratch[:0])
			for _, r := range w.scratch {
				r.Start, r.End = r.Start+w.file.TableBias, r.End+w.file.TableBias
				w.inlined = bulk.Append(w.inlined, index.Inlined{Range: r, Scope: w.inlinedScope(i, &e, 0)})
			}
		case roleCall:
			ref{w.unit, m.pos}.read(&e)
			w.addCall(&e, ranges[0].Start)
		}
	}
	for i, r := range ranges {
		if i > 0 {
			w.sites.AddPart(ranges[0].Start, r)
		}
		for r.Start < r.End {
			part, lines := w.linesFrom(r, &d)
			w.entries.AddFunction(index.Function{Range: part, Scope: root, Unit: w.unitFile, Inlined: w.inlined, Lines: lines})
			r.Start = part.End
		}
	}
}

// maxInlineDepth is far beyond what compilers do.
const maxInlineDepth = 4096

// inlinedScope makes the scope of an inlined copy when it is first needed, as many have no code left.
func (w *worker) inlinedScope(i int32, e *entry, depth int) index.ScopeID {
	if w.scopes[i] == 0 {
		parent := w.marks[i].parent
		if w.scopes[parent] == 0 {
			if depth > maxInlineDepth {
				cursor.Fail("inlined functions nest too deeply")
			}
			var outer entry
			ref{w.unit, w.marks[parent].pos}.read(&outer)
			w.inlinedScope(parent, &outer, depth+1)
		}
		call := index.Span{Line: uint32(e.constant(atCallLine)), Column: uint32(e.constant(atCallColumn))}
		if e.has(atCallFile) {
			call.File = w.fileID(w.unit, e.constant(atCallFile))
		}
		w.scopes[i] = w.entries.Scope(w.scopes[parent]-1, w.defineInlined(e), call) + 1
	}
	return w.scopes[i] - 1
}

// linesFrom gives the first part of a range that one sequence covers, or that none does.
func (w *worker) linesFrom(r symbolize.Range, d *declaration) (symbolize.Range, []index.Line) {
	sequences := w.lines.sequences
	after := sort.Search(len(sequences), func(i int) bool { return sequences[i].Start > r.Start })
	if after == 0 || sequences[after-1].End <= r.Start {
		if after < len(sequences) {
			r.End = min(r.End, sequences[after].Start)
		}
		return r, nil
	}
	first := after - 1
	for first > 0 && sequences[first-1].Range == sequences[first].Range {
		first--
	}
	s := sequences[first]
	if first < after-1 { // functions were folded, and each kept its own lines: take those nearest to this one
		at := w.span(d)
		s = slices.MinFunc(sequences[first:after], func(a, b sequence) int {
			return cmp.Compare(distance(at, w.lines.rows[a.first]), distance(at, w.lines.rows[b.first]))
		})
	}
	r.End = min(r.End, s.End)
	return r, w.lines.rows[s.first:s.end]
}

func distance(definition index.Span, first index.Line) uint32 {
	if first.File != definition.File || first.Line < definition.Line {
		return math.MaxUint32
	}
	return first.Line - definition.Line
}

// addUndescribedCode gives lines to code that has no entry, such as assembly, thunks and split units
// that are missing. Symbols say whose code it is, and rows that lie in no symbol are padding.
func (w *worker) addUndescribedCode() {
	slices.SortFunc(w.ranges, func(a, b symbolize.Range) int { return cmp.Compare(a.Start, b.Start) })
	described := w.ranges
	for _, s := range w.lines.sequences {
		for len(described) > 0 && described[0].End <= s.Start {
			described = described[1:]
		}
		if len(described) > 0 && described[0].Start <= s.Start && described[0].End >= s.End {
			continue
		}
		done := s.Start
		for symbols := w.program.Symbols.From(s.Start); len(symbols) > 0 && symbols[0].Address < s.End; {
			group := w.program.Symbols.At(symbols[0].Address)
			symbols = symbols[len(group):]
			r := group[0].Range()
			if group[0].Size == 0 && w.unit.root.language == langAssembly && r.Start >= done {
				if r.End = s.End; len(symbols) > 0 {
					r.End = symbols[0].Address // the rows show that instructions follow the label
				}
			} else if group[0].Size == 0 {
				continue
			}
			for len(described) > 0 && described[0].End <= r.Start {
				described = described[1:]
			}
			if r.End = min(r.End, s.End); len(described) == 0 || described[0].Start >= r.End {
				w.addSymbolCode(r, group, w.lines.rows[s.first:s.end])
			}
			done = max(done, r.End)
		}
	}
}

func (w *worker) addSymbolCode(r symbolize.Range, group []object.Symbol, rows []index.Line) {
	// A row from before the symbol is the last line of some other function.
	rows = rows[sort.Search(len(rows), func(i int) bool { return rows[i].Address >= r.Start }):]
	if len(rows) == 0 || rows[0].Address >= r.End {
		return
	}
	def := symtab.Def(group, true)
	def.Kind, def.Origin, def.Module, def.At = symbolize.KindFunction, Origin, "", index.Span{File: rows[0].File, Line: rows[0].Line}
	root := w.entries.Scope(index.NoScope, w.entries.Define(def), index.Span{})
	w.entries.AddFunction(index.Function{Range: r, Scope: root, Unit: w.unitFile, Lines: rows})
}

func (w *worker) addCall(e *entry, caller symbolize.Address) {
	var after uint64
	switch {
	case e.has(atReturnPC):
		after = e.address(atReturnPC)
	case e.has(atCallPC): // clang gives a tail call's own address; one past it steps back into the instruction
		after = e.address(atCallPC) + 1
	case e.has(atLowPC):
		after = e.address(atLowPC)
	default:
		return
	}
	site := calls.Site{Caller: caller, Return: symbolize.Address(after) + w.file.TableBias, Tail: e.flag(atTailCall)}
	// Targets serve only to walk stacks, which takes the executable.
	if callee := e.reference(atOrigin); callee.valid() && w.program.Executable != nil {
		target, known := w.targets.Get(callee.key())
		if !known {
			target, _ = w.targets.Add(callee.key(), w.findTarget(callee))
		}
		site.Target, site.Import = target.Target, target.Import
	}
	w.sites.Add(site)
}

// findTarget gives the part of a site that says which function a call names.
func (w *worker) findTarget(callee ref) calls.Site {
	var e entry
	callee.mustRead(&e)
	if w.scratch = e.appendRanges(w.scratch[:0]); len(w.scratch) > 0 {
		if placed, live := w.place(w.scratch[0]); live {
			return calls.Site{Target: placed.Start}
		}
	}
	for range maxHops {
		if e.has(atLinkageName) || !e.follow() {
			break
		}
	}
	name := cmp.Or(e.text(atLinkageName), e.text(atName))
	if s := w.program.Symbols.Callee(name); s != nil {
		return calls.Site{Target: s.Address}
	}
	if e.flag(atDeclaration) && e.flag(atExternal) {
		return calls.Site{Import: calls.ImportOf(name)}
	}
	return calls.Site{}
}
