// Package heapprof reads GHC's heap profiles, from a .hp file or an eventlog.
//
// A .hp file is text: a header that begins with JOB, and then samples.
//
//	BEGIN_SAMPLE seconds
//	band <tab> bytes
//	END_SAMPLE seconds
//
// An eventlog is big-endian. Its header declares the size of each type of event, or -1 where that varies. An event
// is a u16 type, a u64 time in nanoseconds, a u16 length if its size varies, and a payload, in which s is a string
// that ends in NUL. Type 0xFFFF ends the file.
//
//	162, 165  a sample begins, ends
//	164       u8 profile, u64 bytes, s band
//	169       u64 the start of an info table, s name, s closure type, s type, s label, s module, s location
package heapprof

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A Profile is the sizes over time of the parts of a heap.
type Profile struct {
	Format   string // hp or eventlog
	Bands    []Band // the largest first
	Warnings []string
}

// A Band is the closures of one info table or, in a profile by something else, of one name.
type Band struct {
	Name string // as the profile has it
	// Table is the run-time address of the info table's start, or 0 if the name is no address.
	Table symbolize.Address
	// Frame is what the profile's own map says of the table, if it has one.
	Frame *symbolize.Frame
	Peak  int64
	// Series has each sample that holds the band, and a zero at each end of a stretch of those that do not.
	Series []Sample

	last int // the number of the last sample that held it
}

// A Sample is a band's size at one time.
type Sample struct {
	Seconds float64
	Bytes   int64
}

// Parse gives nil and no error for data of another format. Of a profile that is cut off or damaged it gives what
// came before that, with a warning. The profile shares no memory with the data.
func Parse(data []byte) (*Profile, error) {
	if bytes.HasPrefix(data, []byte("hdrb")) {
		return parseEventlog(data)
	}
	if text := bytes.TrimLeft(bytes.TrimPrefix(data, []byte("\ufeff")), " \t\r\n"); bytes.HasPrefix(text, []byte(`JOB "`)) {
		return parseHP(text)
	}
	return nil, nil
}

// maxBands bounds memory, as a band of a few bytes takes hundreds once it is read.
const maxBands = 1_000_000

// A census gathers samples into bands.
type census struct {
	bands  []Band
	byName map[string]int
	// times are those of the samples that held anything. A .hp file begins and ends with empty ones that measure nothing.
	times       []float64
	now         float64
	open, empty bool
	tooMany     bool
}

func (c *census) begin(seconds float64) { c.now, c.open, c.empty = seconds, true, true }

func (c *census) end() { c.open = false }

func (c *census) add(name []byte, size int64) {
	if c.empty {
		c.times, c.empty = append(c.times, c.now), false
	}
	i, known := c.byName[string(name)]
	if !known {
		if len(c.bands) == maxBands {
			c.tooMany = true
			return
		}
		if c.byName == nil {
			c.byName = map[string]int{}
		}
		i, c.bands = len(c.bands), append(c.bands, newBand(string(name)))
		c.byName[c.bands[i].Name] = i
	}
	b, n := &c.bands[i], len(c.times)-1
	if b.last != n {
		b.fillGap(c.times[:n])
		b.Series, b.last = append(b.Series, Sample{Seconds: c.now}), n
	}
	sample := &b.Series[len(b.Series)-1]
	sample.Bytes += size
	b.Peak = max(b.Peak, sample.Bytes)
}

func newBand(name string) Band {
	b := Band{Name: name, last: -1}
	if strings.HasPrefix(strings.ToLower(name), "0x") {
		b.Table, _ = symbolize.ParseAddress(name) // else it is a name like any other
	}
	return b
}

// fillGap marks both ends of the samples that the band was missing from, of those at these times.
func (b *Band) fillGap(times []float64) {
	if missing := times[min(b.last+1, len(times)):]; len(missing) > 0 {
		b.Series = append(b.Series, Sample{Seconds: missing[0]})
		if len(missing) > 1 {
			b.Series = append(b.Series, Sample{Seconds: missing[len(missing)-1]})
		}
	}
}

// finish sorts the bands. One that an unfinished sample lacks may only have been cut off, and gets no zero there.
func (c *census) finish() []Band {
	whole := c.times
	if c.open && !c.empty {
		whole = whole[:len(whole)-1]
	}
	for i := range c.bands {
		c.bands[i].fillGap(whole)
	}
	slices.SortFunc(c.bands, func(a, b Band) int { return cmp.Or(cmp.Compare(b.Peak, a.Peak), strings.Compare(a.Name, b.Name)) })
	return c.bands
}
