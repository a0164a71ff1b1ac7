package calls

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// A Site is one call.
type Site struct {
	Caller symbolize.Address // the entry point of the function that holds it
	Return symbolize.Address // the address after the instruction
	Target symbolize.Address // the callee's entry point; 0 if the call is indirect or leaves the build
	Import Import            // the callee, if the call is direct and leaves the build
	Tail   bool
}

// An Import stands for the name of a function in another build. 0 is none.
type Import uint32

// ImportOf hashes a linkage name.
func ImportOf(name string) Import { return Import(xxh3.HashString(name)) | 1 }

// target is the callee as one number: 0 if unknown, an import's odd hash, or twice an address.
func (s *Site) target() uint64 { return cmp.Or(uint64(s.Target)<<1, uint64(s.Import)) }

func (s *Site) readTarget(c *cursor.Cursor) {
	if n := c.Uleb(); n&1 == 0 {
		s.Target, s.Import = symbolize.Address(n>>1), 0
	} else {
		s.Target, s.Import = 0, Import(n)
	}
}

// Sites collects a build's call sites, in any order. The zero value is empty.
type Sites struct {
	calls     []call
	merged    [][]call
	tails     []Site
	parts     []part
	functions []function
}

// A call is what is kept of a site that is no tail call, as a large program has millions.
type call struct {
	after  symbolize.Address
	target uint64
}

// Add notes one site.
func (s *Sites) Add(site Site) {
	if site.Tail {
		s.tails = bulk.Append(s.tails, site)
	} else {
		s.calls = bulk.Append(s.calls, call{site.Return, site.target()})
	}
}

// A part is code that a compiler split off from a function, such as its cold paths.
type part struct{ entry, end symbolize.Address }

// AddPart notes a function's code that does not follow its entry.
func (s *Sites) AddPart(entry symbolize.Address, code symbolize.Range) {
	s.parts = bulk.Append(s.parts, part{entry, code.End})
}

// A function is where its sites begin in each list.
type function struct {
	code                symbolize.Range
	calls, tails, parts int
}

// Begin says that the sites and parts to come are those of the function that is entered at this code.
func (s *Sites) Begin(code symbolize.Range) {
	s.functions = bulk.Append(s.functions, function{code, len(s.calls), len(s.tails), len(s.parts)})
}

// Take moves here the sites of the functions that other has begun, but for those to skip. It leaves other its memory.
func (s *Sites) Take(other *Sites, skip func(symbolize.Range) bool) {
	other.Begin(symbolize.Range{})
	calls := make([]call, 0, len(other.calls))
	for i, end := range other.functions[1:] {
		if f := other.functions[i]; !skip(f.code) {
			calls = append(calls, other.calls[f.calls:end.calls]...)
			s.tails = append(bulk.Grow(s.tails, end.tails-f.tails), other.tails[f.tails:end.tails]...)
			s.parts = append(bulk.Grow(s.parts, end.parts-f.parts), other.parts[f.parts:end.parts]...)
		}
	}
	s.merged = append(s.merged, calls)
	*other = Sites{calls: other.calls[:0], tails: other.tails[:0], parts: other.parts[:0], functions: other.functions[:0]}
}

// Write stores the sites.
func (s *Sites) Write(b *index.Builder) {
	lists := append(s.merged, s.calls)
	if !readsCode(&b.Summary) { // a stack is walked by the executable's tables, so without it no tail call is looked for
		writeListed(b.SortedRecords(tableListed), lists)
		return
	}
	tails := sortByReturn(s.tails)
	writeParts(b.SortedRecords(tableParts), s.parts, tails)
	writeTargets(b.SortedRecords(tableTargets), lists, writeTails(b.SortedRecords(tableTails), tails))
}

func writeListed(records *index.SortedRecords, lists [][]call) {
	count := 0
	for _, calls := range lists {
		count += len(calls)
	}
	returns := make([]symbolize.Address, 0, count)
	for _, calls := range lists {
		for _, c := range calls {
			returns = append(returns, c.after)
		}
	}
	bulk.Sort(returns, func(a *symbolize.Address) uint64 { return uint64(*a) }, nil)
	writeAddresses(records, slices.Compact(returns))
}

// sortByReturn keeps the least of the sites that folded functions have at one address.
func sortByReturn(sites []Site) []Site {
	bulk.Sort(sites, func(s *Site) uint64 { return uint64(s.Return) }, func(a, b Site) int {
		return cmp.Or(cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.target(), b.target()))
	})
	return slices.CompactFunc(sites, func(a, b Site) bool { return a.Return == b.Return })
}

// writeTails gives the functions from which a chain of tail calls can be followed, by their numbers as targets.
func writeTails(records *index.SortedRecords, tails []Site) *bulk.Map[struct{}] {
	bulk.Sort(tails, func(s *Site) uint64 { return uint64(s.Caller) }, nil)
	callers := new(bulk.Map[struct{}])
	var value []byte
	known := true
	for i := range tails {
		s := &tails[i]
		value = binary.AppendUvarint(binary.AppendVarint(value, int64(s.Return-s.Caller)), s.target())
		known = known && s.target() != 0
		if i+1 == len(tails) || tails[i+1].Caller != s.Caller {
			records.Add(uint64(s.Caller), value)
			if known {
				callers.Add(uint64(s.Caller)<<1, struct{}{})
			}
			value, known = value[:0], true
		}
	}
	return callers
}

func writeTargets(records *index.SortedRecords, lists [][]call, tailCallers *bulk.Map[struct{}]) {
	var kept []call
	for _, calls := range lists {
		for _, c := range calls {
			if _, goesOn := tailCallers.Get(c.target); goesOn && c.target != 0 || c.target&1 == 1 {
				kept = bulk.Append(kept, c)
			}
		}
	}
	bulk.Sort(kept, func(c *call) uint64 { return uint64(c.after) }, func(a, b call) int { return cmp.Compare(a.target, b.target) })
	var value []byte
	for some := range slices.Chunk(slices.CompactFunc(kept, func(a, b call) bool { return a.after == b.after }), perRecord) {
		last := some[0].after
		for _, c := range some {
			value, last = binary.AppendUvarint(binary.AppendUvarint(value, uint64(c.after-last)), c.target), c.after
		}
		records.Add(uint64(some[0].after), value)
		value = value[:0]
	}
}

// writeParts notes the parts of the functions that tail calls reach.
func writeParts(records *index.SortedRecords, parts []part, tails []Site) {
	var targets bulk.Map[struct{}]
	for i := range tails {
		targets.Add(uint64(tails[i].Target), struct{}{})
	}
	bulk.Sort(parts, func(p *part) uint64 { return uint64(p.end) }, func(a, b part) int { return cmp.Compare(a.entry, b.entry) })
	for _, p := range parts {
		if _, reached := targets.Get(uint64(p.entry)); reached {
			records.Add(uint64(p.end), binary.AppendUvarint(nil, uint64(p.entry)))
		}
	}
}

// WriteExports lets the imports of other builds be found in a shared library.
func WriteExports(b *index.Builder, p *object.Program) {
	f := p.Executable
	if f == nil || f.Section(".dynamic") == nil || f.SOName == "" && f.Section(".interp") != nil {
		return
	}
	records := b.Records(tableExports)
	var value []byte
	for i := range p.Symbols.All {
		if s := &p.Symbols.All[i]; s.Kind == object.Function && s.Binding <= object.Weak {
			value = binary.AppendUvarint(value[:0], uint64(s.Address))
			records.Add(uint64(ImportOf(s.Name)), value)
		}
	}
}
