package dwarf

import (
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// jobSize is how many bytes of units make a job. Handing over small units one by one costs more than decoding them.
const jobSize = 128 << 10

// A job is some consecutive units.
type job struct {
	data   []byte
	end    int // in the section
	units  []*unit
	damage error // why the section cannot be read beyond them

	done chan *result
}

// A feed cuts .debug_info into jobs, and inflates it on the way if it is compressed.
//
// Where units stand alone, only a window of them is in memory. Where they refer to each other, as after
// LTO or dwz and in Go, all that were inflated are kept.
type feed struct {
	source  *source
	section *object.Section
	linked  bool
	jobs    chan job
	order   chan chan *result // each job's done, in turn
	free    chan []byte
	err     error // set before order is closed
}

func (s *source) startFeed(info *object.Section, window int) *feed {
	f := &feed{source: s, section: info, free: make(chan []byte, window)}
	abbrev, err := s.loadAbbrev()
	var content *object.SectionReader
	if err == nil {
		content, err = info.Open()
	}
	if err != nil {
		f.jobs, f.order, f.err = make(chan job), make(chan chan *result), err
		close(f.jobs)
		close(f.order)
		return f
	}
	// A worker may wait for a later unit, so there must be room for every job.
	most := content.Left()/jobSize + 1
	f.jobs, f.order, f.linked, s.feeding = make(chan job, most), make(chan chan *result, most), linksUnits(abbrev), true
	for range window {
		f.free <- nil
	}
	go func() {
		defer close(f.order)
		defer close(f.jobs)
		defer content.Close()
		f.err = f.run(content)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.feeding = false
		s.arrived.Broadcast()
	}()
	return f
}

func (f *feed) run(content *object.SectionReader) (err error) {
	var kept []byte
	if f.linked && f.section.Compression != object.Uncompressed {
		kept = make([]byte, 0, content.Left())
	}
	trail := f.trail()
	for offset := uint64(0); content.Left() > 0; {
		j := job{data: kept, done: make(chan *result, 1)}
		if !f.linked {
			j.data = <-f.free
		}
		whole := true
		for len(j.data) < jobSize && content.Left() > 0 && whole {
			if j.data, whole, err = f.appendUnit(j.data, content); err != nil {
				return err
			}
		}
		if !whole {
			j.damage = fmt.Errorf("%w: .debug_info ends inside the unit at %#x", symbolize.ErrDamaged, offset+uint64(len(j.data)))
			if err := content.Skip(); err != nil {
				return err
			}
		}
		j.units, _ = f.source.cutUnits(j.data, offset, false) // their lengths were checked above
		if f.linked {
			f.source.keep(j.units)
			kept = j.data[len(j.data):]
			trail.Reach(int(offset)) // nothing holds this loop back, so it may be far ahead of the workers
		}
		j.end = int(offset) + len(j.data)
		f.jobs <- j
		f.order <- j.done
		offset += uint64(len(j.data))
	}
	return nil
}

// appendUnit reads the next unit, unless its length cannot be right.
func (f *feed) appendUnit(data []byte, content *object.SectionReader) (_ []byte, whole bool, err error) {
	start := len(data)
	read := func(n uint64) bool {
		if n > content.Left() {
			return false
		}
		data, err = content.Extend(data, n)
		return err == nil
	}
	number := func(size uint64) uint64 {
		c := f.source.cursor(data, uint64(len(data))-size)
		return c.Uint(int(size))
	}
	switch {
	case !read(4):
	case number(4) != dwarf64Mark:
		whole = read(number(4))
	default:
		whole = read(8) && read(number(8))
	}
	if !whole {
		data = data[:start]
	}
	return data, whole, err
}

// trail releases the section's bytes, unless they are compressed, and so are released as they are inflated.
func (f *feed) trail() object.Trail {
	if f.section.Compression != object.Uncompressed {
		return object.Trail{}
	}
	return object.Trail{Releaser: f.source.file.Releaser, Data: f.section.Data}
}

// recycle lets the feed go on, with the memory of a job that has been decoded.
func (f *feed) recycle(j job) {
	if !f.linked {
		f.free <- j.data[:0]
	}
}
