package stack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
)

// Fit says how well a report's addresses agree with a build that was presumed to be theirs.
type Fit string

// The degrees of fit.
const (
	FitGood      Fit = "good"
	FitUnchecked Fit = "unchecked" // they lie in its code, and nothing more could be tested
	FitDoubtful  Fit = "doubtful"  // a few of them do not fit
	FitWrong     Fit = "wrong"     // so many do not fit that the build's answers are withheld
)

// A fit counts the distinct places that speak for and against a build.
type fit struct {
	seen      map[place]bool
	good, bad int
	example   string // of what is wrong
	// unlisted are return addresses that a debug file's list of calls lacks, though it has calls around them.
	// Compilers leave some indirect calls out, so it takes many to tell.
	unlisted int
}

// A place identifies a frame within its image.
type place struct {
	address symbolize.Address
	symbol  string
}

func (f *fit) verdict() Fit {
	switch {
	case f == nil:
		return ""
	case f.bad >= 2 && 2*f.bad >= f.good, f.good == 0 && f.misfits() >= 4:
		return FitWrong
	case f.bad > 0, f.unlisted >= 2 && f.unlisted > f.good:
		return FitDoubtful
	case f.good > 0:
		return FitGood
	}
	return FitUnchecked
}

func (f *fit) misfits() int { return f.bad + f.unlisted }

const faultUnlisted = "is none of the calls that it lists"

// count notes what a step says of its build: a fault, or with none that it fits.
func (f *fit) count(st *step, fault string) {
	key, shown := place{address: st.Address}, st.Address.String()
	if st.linked {
		key.address = st.link
	} else if st.Symbol != nil {
		key = place{symbolize.Address(st.Symbol.Offset), st.Symbol.Name}
	}
	if f == nil || f.seen[key] {
		return
	}
	if f.seen == nil {
		f.seen = map[place]bool{}
	}
	if f.seen[key] = true; fault == "" {
		f.good++
		return
	}
	if st.Symbol != nil {
		shown = st.Symbol.Name + "+" + symbolize.Address(st.Symbol.Offset).String()
	}
	if fault == faultUnlisted {
		f.unlisted++
	} else {
		f.bad++
	}
	f.example = cmp.Or(f.example, shown+" "+fault)
}

// judgeFit tests the addresses in each presumed build, since the wrong build gives plausible lines too.
func (s *space) judgeFit(ctx context.Context, walks []*walk, code codeFacts, found []symbolize.Location) error {
	for _, w := range walks {
		for i := range w.steps {
			if m := w.steps[i].image; m != nil && m.fit != nil {
				w.judge(i, code, found)
				if err := w.steps[i].judgeCode(ctx); err != nil {
					return err
				}
			}
		}
	}
	for _, m := range s.images {
		switch f := m.fit; f.verdict() {
		case FitWrong:
			s.warn("WRONG BUILD: %s is not the build of %s that made this report, so its lines are withheld: %d of %d addresses do not fit it (%s); name the build that ran",
				m.build.ID, m.Title(), f.misfits(), f.misfits()+f.good, f.example)
		case FitDoubtful:
			s.warn("POSSIBLY THE WRONG BUILD: %d of %d addresses in %s do not fit build %s (%s); its lines may be plausible and false",
				f.misfits(), f.misfits()+f.good, m.Title(), m.build.ID, f.example)
		}
	}
	return nil
}

func (w *walk) judge(i int, code codeFacts, found []symbolize.Location) {
	st := &w.steps[i]
	f, summary := st.image.fit, st.image.summary()
	if !st.linked {
		if st.Symbol == nil && st.Known == nil && summary.HasCode && (st.Offset != nil || len(st.image.Mappings) > 0) {
			f.count(st, "is in no part of it")
		}
		return
	}
	location, inside := &found[st.answer], st.link
	if st.returns {
		inside = summary.StepBack(inside)
	}
	// A heap band is no code, and neither is every key of a language's own table.
	if location.Status != symbolize.StatusOK || location.Frames[0].Kind == symbolize.KindVariable && st.returns {
		if len(summary.Code) > 0 && !summary.Code.Contains(inside) {
			f.count(st, "is outside its code")
			return
		}
	}
	if !st.returns || st.TailCall || st.Role == Exact || w.needsNoCall(i, found) {
		return
	}
	switch verdict := code.at(st, st.link).followsCall; {
	case verdict == calls.Yes:
		f.count(st, "")
	case st.Known != nil && agrees(st.Known, location.Frames): // gdb lists tail calls unmarked
	case verdict == calls.No:
		f.count(st, "follows no call")
	case location.Status == symbolize.StatusNotFound && st.image.summary().Described.Contains(inside):
		f.count(st, "is in no function")
	case code.at(st, st.link).amongCalls && hasLine(location.Frames):
		f.count(st, faultUnlisted)
	}
}

// needsNoCall recognises the return addresses that a runtime makes up.
func (w *walk) needsNoCall(i int, found []symbolize.Location) bool {
	st := &w.steps[i]
	if frames := found[st.answer].Frames; len(frames) > 0 &&
		(slices.Contains([]string{"runtime.goexit", "__start_context"}, frames[0].Name) || strings.HasPrefix(string(frames[0].Origin), "ghc")) {
		return true
	}
	if i == 0 {
		return st.Role == Either && w.listsLogicalFrames(st)
	}
	if before := &w.steps[i-1]; before.linked {
		frames := found[before.answer].Frames
		return w.listsLogicalFrames(st) && len(frames) > 1 ||
			len(frames) > 0 && slices.Contains([]string{"runtime.sigpanic", "runtime.asyncPreempt"}, frames[0].Name)
	}
	return false
}

// agrees reports whether a build names a function, or gives a line, that the report itself has for the frame.
func agrees(known, frames []symbolize.Frame) bool {
	for i := range frames {
		f := &frames[i]
		for _, k := range known {
			if k.Name != "" && (k.Name == f.Name || k.Name == f.Symbol) || sameLine(k.Span, f.Span) {
				return true
			}
		}
	}
	return false
}

func sameLine(a, b symbolize.Span) bool {
	return a.Line > 0 && a.Line == b.Line && ModuleName(a.File) == ModuleName(b.File)
}
