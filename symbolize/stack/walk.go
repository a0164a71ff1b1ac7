package stack

import (
	"context"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A walk is a stack of native frames on its way to being a trace.
type walk struct {
	raw   *Stack
	trace *Trace
	steps []step
}

// A step is a frame, and what has been worked out about it.
type step struct {
	*Frame
	image  *loadedImage // nil if the address is in none
	link   symbolize.Address
	linked bool // the image has a build, and link is the frame's place in it
	// returns means that link is a return address. Until the roles are settled, it means that it may be one.
	returns   bool
	signal    bool
	contested bool  // it has no image because several hold it
	answer    int32 // its place among the distinct locations
}

func newWalk(raw *Stack, trace *Trace) *walk {
	frames := framesOf(raw)
	w := &walk{raw: raw, trace: trace, steps: make([]step, len(frames))}
	for i := range frames {
		w.steps[i] = step{Frame: &frames[i], returns: frames[i].Role != Exact, signal: frames[i].SignalFrame}
	}
	return w
}

// resolveWalks fills in the traces. All stacks take each stage together, so that a build is asked once for each.
func (s *space) resolveWalks(ctx context.Context, walks []*walk) error {
	if err := s.placeByBands(ctx, walks); err != nil {
		return err
	}
	if err := s.inferBases(ctx, walks); err != nil {
		return err
	}
	for _, w := range walks {
		w.place(s, s.in(w.raw.Process))
	}
	if err := placeByName(ctx, walks); err != nil {
		return err
	}
	code, err := examineCode(ctx, walks)
	if err != nil {
		return err
	}
	s.settleRoles(walks, code)
	found, err := lookUp(ctx, walks)
	if err != nil {
		return err
	}
	if err := s.judgeFit(ctx, walks, code, found); err != nil {
		return err
	}
	for _, w := range walks {
		w.fill(found)
	}
	return nil
}

// place finds each frame's image, and its link-time address unless that takes a name.
func (w *walk) place(s *space, p *process) {
	byOffset := slices.ContainsFunc(w.steps, func(st step) bool { return st.Offset != nil })
	for i := range w.steps {
		st := &w.steps[i]
		if st.Image > 0 {
			st.image = s.images[st.Image-1]
		} else if st.image = st.findImage(p); byOffset && (st.contested || st.image != nil && st.image.atZero()) {
			st.image, st.contested = nil, false // a small number that a broken chain of frame pointers led to
		}
		switch m := st.image; {
		case m == nil || m.build == nil:
		case st.Link != nil:
			st.link, st.linked = *st.Link, true
		case st.Offset != nil:
			st.link, st.linked = m.linkOffset(*st.Offset)
		case st.Symbol != nil && m.LoadBias == nil, st.Address == 0 && st.Known != nil:
		default:
			if st.link, st.linked = m.link(st.Address); !st.linked && st.returns {
				st.link, st.linked = m.link(st.Address - 1)
				st.link++
			}
		}
	}
}

func (st *step) findImage(p *process) *loadedImage {
	c := p.claimOn(st.Address)
	if c.image == nil && !c.contested && st.returns {
		c = p.claimOn(st.Address - 1) // the call was the image's last instruction
	}
	st.contested = c.contested
	if st.Known != nil && (!c.known || st.Address == 0) {
		return nil
	}
	return c.image
}

// lookUp resolves each distinct place once, and leaves in each step where its answer is.
func lookUp(ctx context.Context, walks []*walk) ([]symbolize.Location, error) {
	type batch struct {
		queries []index.Query
		answers []int32
		seen    [2]map[symbolize.Address]int32 // exact and return addresses
	}
	batches, count := map[*Build]*batch{}, int32(0)
	for _, w := range walks {
		for i := range w.steps {
			st := &w.steps[i]
			if !st.linked {
				continue
			}
			b := batches[st.image.build]
			if b == nil {
				b = &batch{seen: [2]map[symbolize.Address]int32{{}, {}}}
				batches[st.image.build] = b
			}
			seen := b.seen[0]
			if st.returns {
				seen = b.seen[1]
			}
			var ok bool
			if st.answer, ok = seen[st.link]; !ok {
				st.answer, seen[st.link], count = count, count, count+1
				b.queries, b.answers = append(b.queries, index.Query{Address: st.link, Return: st.returns}), append(b.answers, st.answer)
			}
		}
	}
	found := make([]symbolize.Location, count)
	for build, b := range batches {
		results, err := build.Index.Resolve(ctx, b.queries)
		if err != nil {
			return nil, err
		}
		for i, answer := range b.answers {
			found[answer] = *results.At(i)
			found[answer].Frames = slices.Clip(append([]symbolize.Frame(nil), found[answer].Frames...))
		}
	}
	return found, nil
}

// fill makes the trace's entries. Equal places share their frames.
func (w *walk) fill(found []symbolize.Location) {
	w.trace.Entries = make([]Entry, len(w.steps))
	for i := range w.steps {
		st, e := &w.steps[i], &w.trace.Entries[i]
		switch m := st.image; {
		case st.contested:
			e.Status, e.Hint = symbolize.StatusUnmapped, "several images hold this address; each needs its own load_bias or base"
		case m == nil:
			e.Status = symbolize.StatusUnmapped
		case m.build == nil:
			e.Status, e.BuildID = m.status, symbolize.BuildID(symbolize.NormalizeAlias(m.BuildID))
		case m.fit.verdict() == FitWrong:
			e.Status, e.Hint = symbolize.StatusUnknownBuild, "the addresses do not fit the build that was named for "+m.Title()
		case !st.linked:
			e.BuildID = m.build.ID
			e.Status, e.Hint = st.whyUnlinked()
		default:
			e.Location, e.BuildID = found[st.answer], m.build.ID
			if w.listsLogicalFrames(st) && len(e.Frames) > 1 {
				e.Frames = []symbolize.Frame{e.Frames[0]}
				e.Frames[0].Inlined = false
			}
			if m.fit.verdict() == FitDoubtful {
				e.Hint = "this may be the wrong build: some of the addresses do not fit it"
			}
		}
		if st.image != nil {
			e.Image = st.image.number
		}
		if st.Known != nil && (len(e.Frames) == 0 || !hasLine(e.Frames) && hasLine(st.Known)) {
			e.Location, e.told = symbolize.Location{Status: symbolize.StatusOK, Frames: st.Known}, true
		}
		if e.Address = st.Address; e.Address == 0 && st.Symbol != nil && !e.told {
			e.Address = st.link
		}
		e.told = e.told || st.Known != nil && sameLines(st.Known, e.Frames)
		e.TailCall, e.SignalFrame, e.FoundBy, e.Line, e.lines = st.TailCall, st.signal, st.FoundBy, st.Line, st.Lines
	}
}

func hasLine(frames []symbolize.Frame) bool {
	return slices.ContainsFunc(frames, func(f symbolize.Frame) bool { return f.Span.Line > 0 })
}

func (st *step) whyUnlinked() (symbolize.Status, string) {
	switch m := st.image; {
	case st.Symbol != nil:
		return symbolize.StatusNotFound, "the build has no one symbol named " + st.Symbol.Name
	case !m.summary().HasCode && (st.Offset != nil || len(m.Mappings) > 0):
		return symbolize.StatusNoTables, "the report gives a place in the file, which a debug file does not keep; upload the executable too"
	case !m.placed && len(m.Mappings) == 0:
		return symbolize.StatusUnmapped, "where " + m.Title() + " was loaded is unknown"
	}
	return symbolize.StatusNotFound, "the address is in no part of the build"
}

// listsLogicalFrames reports whether the stack has an address of its own for each inlined call, as runtime.Callers gives.
func (w *walk) listsLogicalFrames(st *step) bool {
	return w.raw.Bare && st.linked && st.image.isGo()
}
