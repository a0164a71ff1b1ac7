package perfdata

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// maxQueued bounds the memory that records take while they wait for their turn.
const maxQueued = 256 << 20

// recordsByTime yields the kernel's records in order of time, and reads perf's own on the way.
//
// Perf empties one processor's buffer after another, so a sample may be stored before the record of
// the mapping that it lies in. When a round ends, all is there that is older than the end of the round before.
func (r *Recording) recordsByTime(yield func(record) bool) {
	if r.Lost = 0; r.isPipe {
		r.events = nil // they are about to be read again
	}
	var queue []record
	var latest, settled uint64
	queued := 0
	flush := func(until uint64) bool {
		slices.SortStableFunc(queue, func(a, b record) int { return cmp.Compare(a.time, b.time) })
		n := 0
		for ; n < len(queue) && queue[n].time <= until; n++ {
			if queued -= queue[n].weight(); !yield(queue[n]) {
				return false
			}
		}
		queue = slices.Delete(queue, 0, n)
		return true
	}
	for rec := range r.allRecords {
		switch c := (cursor.Cursor{Data: rec.body}); rec.kind {
		case recordSample, recordMap, recordMap2, recordName, recordFork:
			rec.time = r.timeOf(rec)
			queue, latest, queued = append(queue, rec), max(latest, rec.time), queued+rec.weight()
			if queued > maxQueued && !flush(latest) {
				return
			}
		case recordRoundEnd:
			if !flush(settled) {
				return
			}
			settled = latest
		case recordLost:
			r.Lost += binary.LittleEndian.Uint64(rec.body[8:])
		case recordEvent:
			r.addEvent(c.Bytes(int(binary.LittleEndian.Uint32(rec.body[4:]))), c.Sub(c.Left()))
		case recordBuildID:
			r.readBuildID(rec)
		case recordFeature:
			r.readFeature(c.U64(), c.Sub(c.Left()))
		}
	}
	flush(math.MaxUint64)
}

func (rec *record) weight() int {
	const overhead = 48
	return len(rec.body) + overhead
}

// eventOf finds a record's event by its ID, which all events put in the same place.
func (r *Recording) eventOf(rec record) *Event {
	if len(r.events) == 0 {
		cursor.Fail("it has records but no events")
	}
	first := r.events[0]
	var offset int
	switch isSample := rec.kind == recordSample; {
	case len(r.events) == 1, !isSample && !first.stampsAll, !first.has(fieldIdentifier | fieldID):
		return first
	case isSample && first.has(fieldIdentifier):
	case isSample:
		offset = first.size(fieldIP | fieldThread | fieldTime | fieldAddress)
	case first.has(fieldIdentifier):
		offset = len(rec.body) - 8
	default:
		offset = len(rec.body) - first.size(fieldID|fieldStream|fieldCPU)
	}
	return cmp.Or(r.eventsByID[binary.LittleEndian.Uint64(rec.body[offset:])], first)
}

func (r *Recording) timeOf(rec record) uint64 {
	switch e := r.eventOf(rec); {
	case !e.has(fieldTime):
	case rec.kind == recordSample:
		return binary.LittleEndian.Uint64(rec.body[e.size(fieldIdentifier|fieldIP|fieldThread):])
	case e.stampsAll:
		return binary.LittleEndian.Uint64(rec.body[len(rec.body)-e.size(fieldTime|fieldID|fieldStream|fieldCPU|fieldIdentifier):])
	}
	return 0
}

func (e *Event) has(fields uint64) bool { return e.fields&fields != 0 }

// size is the bytes taken by those of some one-word fields that the event has.
func (e *Event) size(fields uint64) int { return 8 * bits.OnesCount64(e.fields&fields) }
