package calls

import (
	"context"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A Place is a link-time address in one build.
type Place struct {
	Index   *index.Index
	Address symbolize.Address
}

// maxTailSites bounds one search, as the number of paths can grow exponentially.
const maxTailSites = 2000

// TailCalls finds the frames that tail calls removed between the call that returns to caller and the
// function whose code, or one part of it, is callee in the build calleeIndex. They come innermost first,
// as the addresses after the jumps.
//
// As in gdb, where several chains are possible only the frames that all of them begin or end with are
// given, and an indirect tail call on the way leaves nothing certain.
func TailCalls(ctx context.Context, caller Place, calleeIndex *index.Index, callee symbolize.Range) (frames []Place, err error) {
	defer cursor.Catch(&err, "the index's tail calls")
	site, found := siteAt(ctx, caller)
	if !found {
		return nil, nil
	}
	s := tailSearch{goal: Place{calleeIndex, entryOf(ctx, calleeIndex, callee)}}
	if !s.follow(ctx, caller.Index, site) {
		return nil, nil
	}
	frames = slices.Concat(s.first[:s.outer], s.first[max(s.outer, len(s.first)-s.inner):])
	slices.Reverse(frames)
	return frames, nil
}

func siteAt(ctx context.Context, at Place) (site Site, found bool) {
	record, _, err := at.Index.Table(tableTargets).Floor(ctx, uint64(at.Address))
	cursor.Check(err)
	site.Return = symbolize.Address(record.Key)
	for c := (cursor.Cursor{Data: record.Value}); c.Left() > 0; {
		site.Return += symbolize.Address(c.Uleb())
		if site.readTarget(&c); site.Return == at.Address {
			return site, true
		}
	}
	return site, false
}

func entryOf(ctx context.Context, ix *index.Index, code symbolize.Range) symbolize.Address {
	record, found, err := ix.Table(tableParts).Floor(ctx, uint64(code.End))
	cursor.Check(err)
	if found && record.Key > uint64(code.Start) {
		return symbolize.Address((&cursor.Cursor{Data: record.Value}).Uleb())
	}
	return code.Start
}

type tailSearch struct {
	goal  Place
	path  []Place // outermost first
	sites int

	found        bool
	first        []Place // the first chain that was found
	outer, inner int     // how many of its frames, from each end, all chains share
}

// follow tries every chain that starts with a call, and reports whether anything can still be certain.
func (s *tailSearch) follow(ctx context.Context, ix *index.Index, call Site) bool {
	target := Place{ix, call.Target}
	if call.Target == 0 {
		if call.Import == 0 {
			return false
		}
		entry := get(ctx, s.goal.Index, tableExports, uint64(call.Import))
		if entry.Left() == 0 {
			return false // it is in a third build, which may have jumped anywhere
		}
		target = Place{s.goal.Index, symbolize.Address(entry.Uleb())}
	}
	if target == s.goal {
		return s.addChain()
	}
	for c := get(ctx, target.Index, tableTails, uint64(target.Address)); c.Left() > 0; {
		jump := Site{Return: target.Address + symbolize.Address(c.Varint())}
		jump.readTarget(&c)
		frame := Place{target.Index, jump.Return}
		if s.sites++; s.sites > maxTailSites {
			return false
		}
		if slices.Contains(s.path, frame) {
			continue
		}
		s.path = append(s.path, frame)
		if !s.follow(ctx, target.Index, jump) {
			return false
		}
		s.path = s.path[:len(s.path)-1]
	}
	return true
}

func (s *tailSearch) addChain() bool {
	if !s.found {
		s.found, s.first, s.outer, s.inner = true, slices.Clone(s.path), len(s.path), len(s.path)
	}
	outer, inner := 0, 0
	for outer < min(s.outer, len(s.path)) && s.first[outer] == s.path[outer] {
		outer++
	}
	for inner < min(s.inner, len(s.path)) && s.first[len(s.first)-1-inner] == s.path[len(s.path)-1-inner] {
		inner++
	}
	s.outer, s.inner = outer, inner
	return outer+inner > 0
}

func get(ctx context.Context, ix *index.Index, table string, key uint64) cursor.Cursor {
	value, _, err := ix.Table(table).Get(ctx, key)
	cursor.Check(err)
	return cursor.Cursor{Data: value}
}
