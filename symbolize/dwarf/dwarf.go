// Package dwarf reads DWARF 2 to 5, with GNU's extensions for dwz and split DWARF.
//
// .debug_info is a series of units. Each is a tree of entries, and each entry is the code of an abbreviation
// followed by the values of the attributes that the abbreviation lists. Units are decoded in parallel while
// the section is still being inflated, each in two passes: a quick one that only finds the entries with code
// and the scopes that qualify names (outline.go), and one that reads those entries (code.go).
package dwarf

import (
	"fmt"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Origin marks frames that come from DWARF.
const Origin symbolize.Origin = "dwarf"

// A reader is the state that all workers share.
type reader struct {
	builder  *index.Builder
	program  *object.Program
	file     *object.File
	main     *source
	loaded   chan error
	splits   splitUnits
	total    tally
	allSites calls.Sites
}

// A result is what decoding one job gives.
type result struct {
	entries *index.Entries
	sites   calls.Sites
	size    int // of the job, as the queue counts it
	number  int
	// How far into .debug_info and .debug_line its units reach.
	infoEnd, linesEnd int
	tally
}

// A tally is what decoding some units leaves beside their entries.
type tally struct {
	units, damaged, missingSplits int
	firstDamage                   error
}

func (t *tally) addDamage(err error) {
	if t.damaged++; t.firstDamage == nil {
		t.firstDamage = err
	}
}

func (t *tally) add(other tally) {
	t.units, t.damaged, t.missingSplits = t.units+other.units, t.damaged+other.damaged, t.missingSplits+other.missingSplits
	if t.firstDamage == nil {
		t.firstDamage = other.firstDamage
	}
}

// Start begins to inflate the program's richest DWARF, and uses none of its symbols. The reader that it gives
// adds the functions and variables, and is to be called once.
func Start(b *index.Builder, p *object.Program) func(*index.Builder, *object.Program) error {
	file, info := p.Section(".debug_info")
	if info == nil || len(p.Code) == 0 {
		return func(*index.Builder, *object.Program) error { return nil }
	}
	pending := &reader{builder: b, program: p, file: file, main: newSource(file, 0), loaded: make(chan error, 1)}
	b.Go(pending.load)
	return func(*index.Builder, *object.Program) error {
		r := pending
		pending = nil // so that the sections' memory is free for the readers to come
		return r.read(info)
	}
}

func (r *reader) read(info *object.Section) error {
	if err := r.run(info); err != nil {
		return err
	}
	if r.total.damaged > 0 && r.total.damaged >= r.total.units {
		return object.Blame(r.file, fmt.Errorf("%w; upload the file again", r.total.firstDamage))
	}
	b, sites := r.builder, r.allSites
	r.summarize(&b.Summary)
	b.Go(func() { sites.Write(b) })
	return nil
}

// run decodes units on all cores, and adds their entries in the order of the section.
func (r *reader) run(info *object.Section) error {
	workers := index.Workers()
	feed := r.main.startFeed(info, workers)
	loadErr := <-r.loaded

	units, lines := feed.trail(), object.Trail{Releaser: r.file.Releaser, Data: r.main.line}
	q := newQueue(feed.jobs, workers, r.builder, func(finished *result) {
		// Whether a worker knew that a function was taken depends on timing. Here it does not.
		r.allSites.Take(&finished.sites, finished.entries.Taken)
		r.builder.Add(finished.entries)
		r.total.add(finished.tally)
		units.Reach(finished.infoEnd)
		lines.Reach(finished.linesEnd)
	})
	var working sync.WaitGroup
	for range workers {
		working.Go(func() {
			w := &worker{reader: r}
			for j, result := q.next(); result != nil; j, result = q.next() {
				if w.result = result; loadErr == nil {
					w.decodeAll(j)
				}
				feed.recycle(j)
				q.finish(result)
			}
		})
	}
	working.Wait()
	if loadErr != nil {
		return loadErr
	}
	return object.Blame(r.file, feed.err)
}

func (r *reader) load() { r.loaded <- r.loadSections() }

// loadSections gets ready all that units refer to: the other sections, the dwz file and the split units.
func (r *reader) loadSections() (err error) {
	if err := r.main.load(""); err != nil {
		return err
	}
	if err := r.main.loadUnits(r.file.Section(".debug_types"), true); err != nil {
		return err
	}
	for _, f := range r.program.Supplements {
		if r.main.supplement == nil && len(r.file.Needs) > 0 && f.BuildID == r.file.Needs[0] {
			r.main.supplement = newSource(f, 1)
			if err := r.main.supplement.load(""); err != nil {
				return err
			}
			if err := r.main.supplement.loadUnits(f.Section(".debug_info"), false); err != nil {
				return err
			}
		}
	}
	r.splits, err = loadSplitUnits(r.program.Files)
	return err
}

func (r *reader) summarize(s *index.Summary) {
	s.AddTable("dwarf")
	hint := ""
	if len(r.file.Needs) > 0 && r.main.supplement == nil {
		hint = fmt.Sprintf("names and types were moved to a dwz file; upload it (build ID %s)", r.file.Needs[0])
		s.AddHint(hint)
	}
	if n := r.total.missingSplits; n > 0 {
		hint = fmt.Sprintf("%d of %d units are split DWARF, so inlined frames and types are missing; upload the .dwp or .dwo files with this build's ID", n, r.total.units)
		s.AddHint(hint)
	}
	if hint != "" {
		s.OriginHints = append(s.OriginHints, index.OriginHint{Origin: Origin, Hint: hint})
	}
	if n := r.total.damaged; n > 0 {
		s.AddHint(fmt.Sprintf("%d of %d DWARF units could not be read, and only symbols cover their code; the first: %v", n, r.total.units, r.total.firstDamage))
	} else {
		s.Described = r.program.Code
	}
}
