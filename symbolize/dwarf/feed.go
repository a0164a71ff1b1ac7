package dwarf

import (
	"fmt"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// jobSize is how many bytes of units make a job. Handing over small units one by one costs more than decoding them.
const jobSize = 128 << 10

// A job is some consecutive units.
type job struct {
	number int
	lent   bool // its memory counts against the window
	data   []byte
	end    int // in the section
	units  []*unit
	damage error // why the section cannot be read beyond them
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
	window  *window
	err     error // set before jobs is closed
}

func (s *source) startFeed(info *object.Section, workers int) *feed {
	f := &feed{source: s, section: info, window: newWindow(workers + 1)}
	abbrev, err := s.loadAbbrev()
	var content *object.SectionReader
	if err == nil {
		content, err = info.Open()
	}
	if err != nil {
		f.jobs, f.err = make(chan job), err
		close(f.jobs)
		return f
	}
	// A worker may wait for a later unit, so there must be room for every job.
	most := content.Left()/jobSize + 1
	f.jobs, f.linked = make(chan job, most), linksUnits(abbrev)
	s.feeding = f.linked // else no unit is kept, and a worker that waited for one would hold up the feed for good
	go func() {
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
		kept = make([]byte, 0, content.Plausible())
	}
	trail := f.trail()
	var last []job
	defer func() { f.sendLargestFirst(last) }()
	for number, offset := 0, uint64(0); content.Left() > 0; number++ {
		isLast := f.section.Compression == object.Uncompressed && content.Left() < 2*windowBytes
		j := job{number: number, data: kept, lent: !f.linked && !isLast}
		if j.lent {
			j.data = f.window.take()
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
			// Reading headers maps the pages around them, and this loop may be far ahead of the workers, who map them again.
			trail.Reach(int(offset))
		} else if j.lent {
			f.window.bytes += cap(j.data)
		}
		j.end = int(offset) + len(j.data)
		offset += uint64(len(j.data))
		if isLast {
			last = append(last, j)
		} else {
			f.jobs <- j
		}
	}
	return nil
}

// sendLargestFirst keeps a large unit near the end from leaving one core to finish alone.
func (f *feed) sendLargestFirst(jobs []job) {
	if len(jobs) == 0 {
		return
	}
	largest := slices.MaxFunc(jobs, func(a, b job) int { return len(a.data) - len(b.data) })
	f.jobs <- largest
	for _, j := range jobs {
		if j.number != largest.number {
			f.jobs <- j
		}
	}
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
	if j.lent {
		f.window.free <- j.data
	}
}

// A window bounds how far a feed runs ahead: by a few jobs, or by more while they are small.
type window struct {
	free           chan []byte
	least          int
	buffers, bytes int // that are lent or free
}

const windowBytes = 2 << 20

func newWindow(least int) *window {
	return &window{free: make(chan []byte, least+windowBytes/jobSize), least: least}
}

// take waits for empty memory. The caller adds its size to w.bytes once it has been filled.
func (w *window) take() []byte {
	for {
		if len(w.free) == 0 && (w.buffers < w.least || w.bytes < windowBytes) && w.buffers < cap(w.free) {
			w.buffers++
			return nil
		}
		buffer := <-w.free
		w.bytes -= cap(buffer)
		if w.buffers <= w.least || w.bytes < windowBytes {
			return buffer[:0]
		}
		w.buffers--
	}
}
