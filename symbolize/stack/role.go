package stack

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// A codeFact is what a build's code says of a link-time address.
type codeFact struct {
	followsCall calls.Verdict
	trampoline  bool
	amongCalls  bool // whether it follows a call is unknown, but some calls near it are listed
}

type codeFacts map[*Build]map[symbolize.Address]codeFact

func (c codeFacts) at(st *step, link symbolize.Address) codeFact {
	if !st.linked {
		return codeFact{followsCall: calls.Unknown}
	}
	return c[st.image.build][link]
}

// unmoved is the return address of a step whose producer has stepped back: by a byte, or on aarch64 by up to four.
func (st *step) unmoved() symbolize.Address {
	if st.linked && st.image.summary().Arch == "aarch64" {
		return (st.link + 4) &^ 3
	}
	return st.link + 1
}

// examineCode asks about every address whose role or fit is in question.
func examineCode(ctx context.Context, walks []*walk) (codeFacts, error) {
	facts := codeFacts{}
	for _, w := range walks {
		for i := range w.steps {
			st := &w.steps[i]
			if !st.linked || st.Role == Exact || st.Role == Return && st.image.fit == nil {
				continue
			}
			asked := facts[st.image.build]
			if asked == nil {
				asked = map[symbolize.Address]codeFact{}
				facts[st.image.build] = asked
			}
			if st.Role != Moved {
				asked[st.link] = codeFact{}
			}
			if st.Role == Moved || st.Role == MaybeMoved {
				asked[st.unmoved()] = codeFact{}
			}
		}
	}
	for build, asked := range facts {
		addresses := slices.Sorted(maps.Keys(asked))
		verdicts, err := calls.FollowCall(ctx, build.Index, addresses)
		if err != nil {
			return nil, err
		}
		for i, address := range addresses {
			fact := codeFact{followsCall: verdicts[i]}
			if fact.followsCall != calls.Yes {
				if fact.trampoline, err = unwind.IsSignalTrampoline(ctx, build.Index, address); err != nil {
					return nil, err
				}
			}
			if fact.followsCall == calls.Unknown && len(addresses) <= maxSurveyed {
				if fact.amongCalls, err = isAmongCalls(ctx, build, address); err != nil {
					return nil, err
				}
			}
			asked[address] = fact
		}
	}
	return facts, nil
}

// maxSurveyed is the most addresses of a build whose surroundings are looked at. A crash has far fewer.
const maxSurveyed = 2000

func isAmongCalls(ctx context.Context, build *Build, address symbolize.Address) (bool, error) {
	var around [256]symbolize.Address
	for i := range around {
		around[i] = address + symbolize.Address(i-len(around)/2)
	}
	verdicts, err := calls.FollowCall(ctx, build.Index, around[:])
	return slices.Contains(verdicts, calls.Yes), err
}

// settleRoles decides of each step whether it is a return address. The index then steps back, once.
func (s *space) settleRoles(walks []*walk, code codeFacts) {
	moved := wereMoved(walks, code)
	for _, w := range walks {
		for i := range w.steps {
			if st := &w.steps[i]; st.Role == Moved || st.Role == MaybeMoved && moved {
				st.link = st.unmoved()
			}
		}
		for i := range w.steps {
			st := &w.steps[i]
			if st.Role == Exact || st.Role == Return {
				continue
			}
			st.signal = st.signal || code.at(st, st.link).trampoline || w.looksLikeTrampoline(i, code)
			switch {
			case st.signal:
				st.returns = false // the kernel made up the return address, and no call precedes it
			case i > 0 && w.steps[i-1].signal:
				if before := &w.steps[i-1]; !before.linked && before.printedName() == "" && w.inMissingLibc(i-1) && code.at(st, st.link).followsCall == calls.Yes {
					s.warn("%s was taken for a signal's return path by its shape alone; if it is a library that called back, "+
						"the right line for %s is that of the call before it; name libc's build to tell", before.Address, st.Address)
				}
				if st.returns = false; st.Role == MaybeMoved && moved && st.linked {
					st.link -= st.stride()
				}
			case st.Role == Either:
				verdict := code.at(st, st.link).followsCall
				st.returns = len(w.steps) > 1 && (verdict != calls.No || w.listsLogicalFrames(st))
			}
		}
	}
}

// stride is how far unmoved takes the address of an instruction.
func (st *step) stride() symbolize.Address {
	if st.image.summary().Arch == "aarch64" {
		return 4
	}
	return 1
}

// wereMoved lets the addresses vote on whether their producer stepped back. Without evidence they are taken
// as they are: a second step still lands inside the call, which is longer than a byte.
func wereMoved(walks []*walk, code codeFacts) bool {
	votes := 0
	for _, w := range walks {
		for i := range w.steps {
			if st := &w.steps[i]; st.Role == MaybeMoved && st.linked {
				if code.at(st, st.link).followsCall == calls.Yes {
					votes--
				} else if code.at(st, st.unmoved()).followsCall == calls.Yes {
					votes++
				}
			}
		}
	}
	return votes > 0
}

// looksLikeTrampoline recognises a signal's return path in a C library that is not at hand.
//
// It is a frame with no name right under a handler, and glibc aligns it to 16 bytes. A library function that
// calls back, such as qsort, differs in that the program entered it by a name.
func (w *walk) looksLikeTrampoline(i int, code codeFacts) bool {
	st := &w.steps[i]
	if name := st.printedName(); name != "" {
		return strings.HasSuffix(name, "restore_rt") || strings.HasSuffix(name, "_sigreturn")
	}
	if i+1 == len(w.steps) || !w.inMissingLibc(i) || i == 0 && st.image == nil || i > 0 && (w.inMissingLibc(i-1) || w.steps[i-1].signal) {
		return false
	}
	if i > 0 && st.image != nil && strings.Contains(st.image.Name, "vdso") {
		return true // nothing else in it calls out
	}
	address := st.Address
	if st.Role == Moved {
		address++
	}
	aligned, next := address%16 == 0, &w.steps[i+1]
	if !w.inMissingLibc(i + 1) {
		if next.linked && next.returns && code.at(next, next.link).followsCall == calls.No {
			return true
		}
		return aligned && i+2 < len(w.steps) // the last but one is what calls main
	}
	for j := i + 1; aligned && j < len(w.steps) && w.inMissingLibc(j); j++ {
		if slices.Contains([]string{"raise", "gsignal", "abort", "kill", "pthread_kill"}, w.steps[j].printedName()) {
			return true
		}
	}
	return false
}

func (w *walk) inMissingLibc(i int) bool {
	m := w.steps[i].image
	if m == nil {
		return w.raw.Bare
	}
	return m.build == nil && isCLibrary(m.Name)
}

// printedName is the function that the report itself names for a frame.
func (f *Frame) printedName() string {
	switch {
	case len(f.Known) > 0:
		return f.Known[len(f.Known)-1].Name
	case f.Symbol != nil:
		return f.Symbol.Name
	}
	return ""
}
