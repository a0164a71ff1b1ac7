package unwind

import (
	"context"
	"encoding/binary"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

const (
	tableRules       = "unwind.rules"
	tableFunctions   = "unwind.functions"
	tableTrampolines = "unwind.trampolines"
)

// recordSize is the size at which a record of functions is closed, and so about how much a lookup reads.
const recordSize = 512

// A tableWriter takes functions in order of address, each as begin, its rows, and end.
type tableWriter struct {
	rules, functions *index.SortedRecords
	numbers          map[rule]uint32 // from 1, in order of first use
	recent           [256]numberedRule

	key    symbolize.Address
	record []byte
	at     symbolize.Address // of the last row, or the end of the last function
	last   uint32            // the last row's rule, or 0 before a function's first row

	// framed says whether a row of this function has its frame based on the frame pointer.
	framed        bool
	framePointer  uint16
	scratchRecord []byte
}

type numberedRule struct {
	rule
	number uint32
}

func newTableWriter(b *index.Builder, m *machine) *tableWriter {
	return &tableWriter{rules: b.SortedRecords(tableRules), functions: b.SortedRecords(tableFunctions), numbers: map[rule]uint32{}, framePointer: m.frame}
}

func (w *tableWriter) begin(start symbolize.Address) {
	if len(w.record) == 0 {
		w.key, w.at = start, start
	}
	w.record = binary.AppendUvarint(w.record, uint64(start-w.at))
	w.at, w.last, w.framed = start, 0, false
}

// addRow says that a rule holds from an address on. A function's first row is at its start.
func (w *tableWriter) addRow(at symbolize.Address, r *rule) {
	// Most rows repeat one of a few rules, which this small cache finds several times as fast as the map.
	mix := uint32(r.cfa.offset) + uint32(r.cfa.base)<<20 + uint32(r.registers[slotFrame].offset)*4099 + uint32(r.registers[slotBase].offset)*263
	recent := &w.recent[mix*0x9e3779b1>>24]
	if recent.number == 0 || recent.rule != *r {
		*recent = numberedRule{*r, w.number(r)}
	}
	if recent.number == w.last {
		return
	}
	if w.last != 0 {
		w.record = binary.AppendUvarint(w.record, uint64(at-w.at))
	}
	w.record = binary.AppendUvarint(w.record, uint64(recent.number))
	w.at, w.last, w.framed = at, recent.number, w.framed || r.cfa.base == w.framePointer
}

func (w *tableWriter) number(r *rule) uint32 {
	number, known := w.numbers[*r]
	if !known {
		number = uint32(len(w.numbers) + 1)
		w.numbers[*r], w.scratchRecord = number, r.appendTo(w.scratchRecord[:0])
		w.rules.Add(uint64(number), w.scratchRecord)
	}
	return number
}

func (w *tableWriter) end(end symbolize.Address) {
	if w.last != 0 {
		w.record, w.at = binary.AppendUvarint(w.record, uint64(end-w.at)), end
	}
	if w.record = append(w.record, 0); len(w.record) >= recordSize {
		w.flush()
	}
}

func (w *tableWriter) flush() {
	if len(w.record) > 0 {
		w.functions.Add(uint64(w.key), w.record)
		w.record = w.record[:0]
	}
}

// A tableReader reads one build's tables, for one goroutine.
type tableReader struct {
	rules, functions, trampolines *index.Table
}

func newTableReader(ix *index.Index) *tableReader {
	return &tableReader{ix.Table(tableRules), ix.Table(tableFunctions), ix.Table(tableTrampolines)}
}

// ruleAt gives the rule of an address, or nil, and the code of the function that holds it.
func (t *tableReader) ruleAt(ctx context.Context, address symbolize.Address) (r *rule, function symbolize.Range, err error) {
	defer cursor.Catch(&err, "the index's unwind rules")
	record, _, err := t.functions.Floor(ctx, uint64(address))
	cursor.Check(err)
	function.End = symbolize.Address(record.Key)
	var found uint64
	for c := (cursor.Cursor{Data: record.Value}); c.Left() > 0 && function.End <= address; {
		function.Start = function.End + symbolize.Address(c.Uleb())
		function.End = function.Start
		for number := c.Uleb(); number != 0; number = c.Uleb() {
			if function.End <= address {
				found = number
			}
			function.End += symbolize.Address(c.Uleb())
		}
	}
	if !function.Contains(address) {
		return nil, symbolize.Range{}, nil
	}
	value, _, err := t.rules.Get(ctx, found)
	cursor.Check(err)
	return new(readRule(value)), function, nil
}
