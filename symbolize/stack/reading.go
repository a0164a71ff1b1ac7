package stack

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A reader adds what helps a person read traces: cycles, the first frame of their own code, and a fingerprint.
type reader struct {
	space *space
	// own caches ownFrames by the first frame of a list, which equal places share.
	own map[*symbolize.Frame][]int
	// The rest is scratch space.
	keys   []uint64
	counts map[string]int
	names  []string
	text   []byte
}

func newReader(s *space) *reader {
	return &reader{space: s, own: map[*symbolize.Frame][]int{}, counts: map[string]int{}}
}

func (r *reader) read(t *Trace) {
	if t.Entries == nil {
		t.Entries = []Entry{}
	}
	if t.Cycles == nil && t.History == nil {
		r.keys = r.keys[:0]
		for i := range t.Entries {
			r.keys = append(r.keys, t.Entries[i].key())
		}
		t.Cycles = findCycles(r.keys)
	}
	t.FirstOwn = r.firstOwn(t.Entries)
	t.Fingerprint = r.fingerprint(t)
}

// firstOwn passes over a signal handler, as what it interrupted is the news.
func (r *reader) firstOwn(entries []Entry) (first *FramePlace) {
	interrupted := true
	for i := range entries {
		if entries[i].SignalFrame {
			interrupted = true
		} else if !interrupted {
			continue
		} else if own := r.ownFrames(&entries[i]); len(own) > 0 {
			first, interrupted = &FramePlace{Entry: i, Frame: own[0]}, false
		}
	}
	return first
}

// ownFrames lists which of an entry's frames are the user's code.
func (r *reader) ownFrames(e *Entry) []int {
	if len(e.Frames) == 0 || e.SignalFrame || e.Image > 0 && r.space.images[e.Image-1].system {
		return nil
	}
	own, ok := r.own[&e.Frames[0]]
	if !ok {
		// Where a build has lines, code without any was linked in from elsewhere.
		lined := e.Image > 0 && r.space.images[e.Image-1].build != nil && r.space.images[e.Image-1].summary().Lines
		for i := range e.Frames {
			if f := &e.Frames[i]; !isRuntimeFrame(f) && (!lined || f.Origin != "symtab") {
				own = append(own, i)
			}
		}
		r.own[&e.Frames[0]] = own
	}
	return own
}

// fingerprint hashes the names of the user's functions, from the first on, or with none of them all names.
// Addresses, lines, inlining and whether the system's libraries are at hand do not change it. Neither does
// a recursion's depth, nor in which of its functions the stack ran out.
func (r *reader) fingerprint(t *Trace) string {
	clear(r.counts)
	r.names = r.names[:0]
	add := func(f *symbolize.Frame) {
		if name := f.Title(); name != "??" {
			r.names = append(r.names, name)
			r.counts[name]++
		}
	}
	for i := range t.Entries {
		switch e := &t.Entries[i]; {
		case t.FirstOwn == nil:
			for j := range e.Frames {
				add(&e.Frames[j])
			}
		case i >= t.FirstOwn.Entry:
			for _, j := range r.ownFrames(e) {
				add(&e.Frames[j])
			}
		}
	}
	if len(r.names) == 0 {
		return ""
	}
	r.text = r.text[:0]
	for _, name := range r.names {
		if r.counts[name] == 1 {
			r.text = append(append(r.text, name...), 0)
			delete(r.counts, name)
		}
	}
	if len(r.counts) > 0 {
		r.text = append(r.text, strings.Join(slices.Sorted(maps.Keys(r.counts)), "\x00")...)
	}
	sum := sha256.Sum256(r.text)
	return hex.EncodeToString(sum[:8])
}
