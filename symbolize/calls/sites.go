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

// A target is stored as one number: 0 if unknown, an import's odd hash, or twice an address.
func (s *Site) appendTarget(dst []byte) []byte {
	if s.Target != 0 {
		return binary.AppendUvarint(dst, uint64(s.Target)<<1)
	}
	return binary.AppendUvarint(dst, uint64(s.Import))
}

func (s *Site) readTarget(c *cursor.Cursor) {
	if n := c.Uleb(); n&1 == 0 {
		s.Target, s.Import = symbolize.Address(n>>1), 0
	} else {
		s.Target, s.Import = 0, Import(n)
	}
}

// Write stores a build's call sites, which come in any order. It reorders them.
func Write(b *index.Builder, sites []Site) {
	if len(sites) == 0 {
		return
	}
	sites = sortByReturn(sites)
	var tails []Site
	for i := range sites {
		if sites[i].Tail {
			tails = append(tails, sites[i])
		}
	}
	if !readsCode(&b.Summary) {
		returns := make([]symbolize.Address, 0, len(sites))
		for i := range sites {
			if !sites[i].Tail {
				returns = append(returns, sites[i].Return)
			}
		}
		writeAddresses(b.Records(tableListed), returns)
		return // a stack is walked by the executable's tables, so without it no tail call is looked for
	}
	writeParts(b.Records(tableParts), sites, tails)
	writeTargets(b.Records(tableTargets), sites, writeTails(b.Records(tableTails), tails))
}

// sortByReturn keeps the least of the sites that folded functions have at one address.
func sortByReturn(sites []Site) []Site {
	bulk.Sort(sites, func(s *Site) uint64 { return uint64(s.Return) }, nil)
	kept := sites[:1]
	for _, s := range sites[1:] {
		if last := &kept[len(kept)-1]; s.Return != last.Return {
			kept = append(kept, s)
		} else if cmp.Or(cmp.Compare(s.Caller, last.Caller), cmp.Compare(s.Target, last.Target), cmp.Compare(s.Import, last.Import)) < 0 {
			*last = s
		}
	}
	return kept
}

type addressSet map[symbolize.Address]struct{}

func (s addressSet) has(address symbolize.Address) bool {
	_, has := s[address]
	return has
}

// writeTails gives the functions from which a chain of tail calls can be followed.
func writeTails(records *index.Records, tails []Site) addressSet {
	slices.SortFunc(tails, func(a, b Site) int { return cmp.Or(cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.Return, b.Return)) })
	callers := addressSet{}
	var value []byte
	known := true
	for i := range tails {
		s := &tails[i]
		value = s.appendTarget(binary.AppendVarint(value, int64(s.Return-s.Caller)))
		known = known && (s.Target != 0 || s.Import != 0)
		if i+1 == len(tails) || tails[i+1].Caller != s.Caller {
			records.Add(uint64(s.Caller), value)
			if known {
				callers[s.Caller] = struct{}{}
			}
			value, known = value[:0], true
		}
	}
	return callers
}

func writeTargets(records *index.Records, sites []Site, tailCallers addressSet) {
	var value []byte
	var first, last symbolize.Address
	count := 0
	for i := range sites {
		s := &sites[i]
		if s.Tail || s.Import == 0 && !tailCallers.has(s.Target) {
			continue
		}
		if count == 0 {
			first, last = s.Return, s.Return
		}
		value, last = s.appendTarget(binary.AppendUvarint(value, uint64(s.Return-last))), s.Return
		if count++; count == perRecord {
			records.Add(uint64(first), value)
			value, count = value[:0], 0
		}
	}
	if count > 0 {
		records.Add(uint64(first), value)
	}
}

// writeParts notes where a function that is reached by a tail call has a cold part, which compilers put below its entry.
func writeParts(records *index.Records, sites, tails []Site) {
	targets := make(addressSet, len(tails))
	for i := range tails {
		targets[tails[i].Target] = struct{}{}
	}
	for i := range sites {
		if s := &sites[i]; s.Return <= s.Caller && (i == 0 || sites[i-1].Caller != s.Caller) && targets.has(s.Caller) {
			records.Add(uint64(s.Return), binary.AppendUvarint(nil, uint64(s.Caller)))
		}
	}
}

// writeExports lets the imports of other builds be found in a shared library.
func writeExports(b *index.Builder, p *object.Program) {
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
