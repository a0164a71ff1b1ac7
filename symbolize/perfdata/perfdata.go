// Package perfdata reads the samples of a perf.data file, as `perf record` writes it to a file or a pipe.
//
// A file is the magic, the header's size, an event's size, the offset and size of the events, of the records
// and of an unused part, and a bitmap of features. The offset and size of each feature follow the records.
// An event is a perf_event_attr and the place of its IDs. In a pipe the header ends after its size, and
// events and features come as records. A record is a type, flags, its size, and fields that depend on its event.
package perfdata

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

const magic = "PERFILE2"

// A Recording is an opened perf.data. Its fields are complete once its files or samples have been read.
type Recording struct {
	Arch string
	// Lost counts the records that perf could not keep up with.
	Lost uint64
	// CutOff says that the file ends early, and so lacks its last samples and its table of build IDs.
	CutOff bool

	records    []byte
	isPipe     bool
	events     []*Event
	eventsByID map[uint64]*Event
	buildIDs   map[string]string // by path
}

// An Event is one thing that was sampled, such as cycles.
type Event struct {
	Name string

	fields, readFormat, branchFields, registers uint64
	stampsAll                                   bool // records other than samples end with a time, too
}

// Open reads a recording's header. It gives nil and no error for a file that is no perf.data.
func Open(data []byte) (recording *Recording, err error) {
	if bytes.HasPrefix(data, []byte("2ELIFREP")) {
		return nil, fmt.Errorf("%w: this perf.data is from a big-endian machine; send the output of `perf script` instead", symbolize.ErrUnsupported)
	} else if !bytes.HasPrefix(data, []byte(magic)) {
		return nil, nil
	}
	defer cursor.Catch(&err, "the perf.data")
	r := &Recording{eventsByID: map[uint64]*Event{}, buildIDs: map[string]string{}}
	c := cursor.Cursor{Data: data, Pos: len(magic)}
	const pipeHeaderSize, sectionSize, smallestEvent = 16, 16, 64
	if c.U64() == pipeHeaderSize {
		r.records, r.isPipe = data[pipeHeaderSize:], true
		return r, nil
	}
	eventSize := int(c.U64())
	if eventSize < smallestEvent+sectionSize {
		cursor.Fail("its events are %d bytes long", eventSize)
	}
	idRoom := len(data) // bounds the work on events that all claim the same bytes
	for events := section(data, &c); events.Left() > 0; {
		attributes := events.Bytes(eventSize - sectionSize)
		ids := section(data, &events)
		if idRoom -= ids.Left(); idRoom < 0 {
			cursor.Fail("the IDs of its events overlap")
		}
		r.addEvent(attributes, ids)
	}
	start, size := c.U64(), c.U64()
	c.Bytes(sectionSize)
	// A perf that was killed has not written the size.
	if r.records = data[start:]; size == 0 || size > uint64(len(r.records)) {
		r.CutOff = true
		return r, nil
	}
	table := cursor.Cursor{Data: r.records[size:]}
	r.records = r.records[:size]
	r.CutOff = r.readFeatures(data, c.U64(), table) != nil
	return r, nil
}

func section(data []byte, c *cursor.Cursor) cursor.Cursor {
	at := cursor.Cursor{Data: data, Pos: int(c.U64())}
	return at.Sub(int(c.U64()))
}

func (r *Recording) addEvent(attributes []byte, ids cursor.Cursor) {
	var padded [88]byte // older kernels' attributes are shorter
	copy(padded[:], attributes)
	c := cursor.Cursor{Data: padded[:], Pos: 24}
	const sampleIDAll = 1 << 18
	e := &Event{Name: fmt.Sprintf("event %d", len(r.events)+1), fields: c.U64(), readFormat: c.U64(), stampsAll: c.U64()&sampleIDAll != 0}
	c.Pos = 72
	e.branchFields, e.registers = c.U64(), c.U64()
	r.events = append(r.events, e)
	for ids.Left() >= 8 {
		r.eventsByID[ids.U64()] = e
		checkLimit(len(r.eventsByID), maxEventIDs, "IDs of events")
	}
	checkLimit(len(r.events), maxEvents, "events")
}

// The features that are read.
const (
	featureBuildIDs   = 2
	featureArch       = 6
	featureEventNames = 12
)

func (r *Recording) readFeatures(data []byte, present uint64, table cursor.Cursor) (err error) {
	defer cursor.Catch(&err, "its features")
	for feature := range uint64(featureEventNames + 1) {
		if present>>feature&1 != 0 {
			r.readFeature(feature, section(data, &table))
		}
	}
	return nil
}

func (r *Recording) readFeature(feature uint64, c cursor.Cursor) {
	text := func() string { return paddedString(c.Bytes(int(c.U32()))) }
	switch feature {
	case featureBuildIDs:
		for c.Left() > 0 {
			r.readBuildID(readRecord(&c))
		}
	case featureArch:
		r.Arch = strings.Replace(text(), "arm64", "aarch64", 1)
	case featureEventNames:
		count, size := c.U32(), int(c.U32())
		for _, e := range r.events[:min(int(count), len(r.events))] {
			c.Bytes(size)
			ids := int(c.U32())
			e.Name = text()
			c.Bytes(8 * ids)
		}
	}
}

func (r *Recording) readBuildID(rec record) {
	const hasSize = 1 << 15
	c := cursor.Cursor{Data: rec.body, Pos: 4}
	id, size := c.Bytes(24), 20
	if rec.flags&hasSize != 0 {
		size = min(int(id[20]), size)
	}
	path, text := paddedString(c.Bytes(c.Left())), hex.EncodeToString(id[:size])
	if other, seen := r.buildIDs[path]; seen && other != text {
		text = "" // two files had this path, as in two containers, and the table does not say which process had which
	}
	r.buildIDs[path] = text
	checkLimit(len(r.buildIDs), maxFiles, "build IDs")
}

func paddedString(data []byte) string {
	text, _, _ := bytes.Cut(data[:min(len(data), maxPath)], []byte{0})
	return string(text)
}
