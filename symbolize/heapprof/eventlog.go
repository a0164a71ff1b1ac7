package heapprof

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// The types of event that are read.
const (
	eventSampleBegin = 162
	eventBand        = 164
	eventSampleEnd   = 165
	eventProvenance  = 169
	eventEnd         = 0xffff
)

const variableSize = -1

type eventlog struct {
	cursor.Cursor
	census
	sizes map[uint16]int
	// provenance has where each entry of the map begins. Few of them are bands, so only those are decoded.
	provenance map[symbolize.Address]int
}

func parseEventlog(data []byte) (*Profile, error) {
	e := &eventlog{Cursor: cursor.Cursor{Data: data, BigEndian: true}, sizes: map[uint16]int{}, provenance: map[symbolize.Address]int{}}
	if err := e.readHeader(); err != nil {
		return nil, err
	}
	var fault string
	switch err := e.readEvents(); {
	case errors.Is(err, errMalformed):
		fault = fmt.Sprintf("is damaged near byte %d", e.Pos)
	case err != nil:
		fault = "is cut off"
	}
	p, err := e.profile("eventlog", "eventlog", fault)
	if err != nil {
		return nil, err
	}
	for i := range p.Bands {
		if at, found := e.provenance[p.Bands[i].Table]; found {
			e.Pos = at
			p.Bands[i].Frame = frameOf(e.readStrings())
		}
	}
	return p, nil
}

func (e *eventlog) readHeader() (err error) {
	defer cursor.Catch(&err, "the eventlog's header")
	expect := func(marker string) {
		if string(e.Bytes(len(marker))) != marker {
			cursor.Fail("%q is missing at byte %d", marker, e.Pos-len(marker))
		}
	}
	expect("hdrbhetb")
	for !bytes.HasPrefix(e.Data[e.Pos:], []byte("hete")) {
		expect("etb\x00")
		id, size := e.U16(), int16(e.U16())
		e.sizes[id] = max(int(size), variableSize)
		e.Bytes(int(e.U32())) // a description
		e.Bytes(int(e.U32())) // room for more
		expect("ete\x00")
	}
	expect("hetehdredatb")
	return nil
}

var errMalformed = errors.New("malformed event")

// readEvents reads up to the mark that ends the file.
func (e *eventlog) readEvents() (err error) {
	defer cursor.Catch(&err, "the eventlog")
	for id := e.U16(); id != eventEnd; id = e.U16() {
		size, declared := e.sizes[id]
		if !declared {
			return errMalformed
		}
		nanoseconds := e.U64()
		if size == variableSize {
			size = int(e.U16())
		}
		if id == eventProvenance {
			e.noteProvenance(size)
			continue
		}
		switch payload := e.Sub(size); id {
		case eventSampleBegin:
			e.begin(float64(nanoseconds) / 1e9)
		case eventSampleEnd:
			e.end()
		case eventBand:
			const fixed = 9
			name, _, ended := bytes.Cut(payload.Data[min(fixed, size):], []byte{0})
			if !ended || !e.open {
				return errMalformed
			}
			payload.U8()
			size := payload.U64()
			if size>>maxSizeBits != 0 {
				return errMalformed
			}
			e.add(name, int64(size))
		}
	}
	return nil
}

// noteProvenance goes by the event's strings, as the runtime declares a length one byte too long.
func (e *eventlog) noteProvenance(declared int) {
	start := e.Pos
	table := symbolize.Address(e.U64())
	at := e.Pos
	e.readStrings()
	if extra := start + declared - e.Pos; extra > 1 {
		e.Bytes(extra)
	}
	if table != 0 {
		e.provenance[table] = at
	}
}

func (e *eventlog) readStrings() (fields [6]string) {
	for i := range fields {
		fields[i] = e.CString()
	}
	return fields
}

func frameOf(fields [6]string) *symbolize.Frame {
	for i := range fields {
		fields[i] = strings.Clone(fields[i])
	}
	closureType, _ := ghc.ParseClosureType(fields[1])
	return &symbolize.Frame{Symbol: fields[0], Kind: closureType.String(), Type: fields[2], Name: fields[3], Module: fields[4],
		Span: ghc.ParseLocation(fields[5]), Origin: ghc.OriginMap}
}
