package pdb

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// These are the forms that MSVC writes and clang does not. The offsets are as llvm-pdbutil prints them.
func TestAnnotations(t *testing.T) {
	at := func(start, end symbolize.Address, line uint32) row {
		return row{Range: symbolize.Range{Start: 0x1000 + start, End: 0x1000 + end}, line: line}
	}
	for annotations, want := range map[string][]row{
		"\x0c\x2d\x0b\x0c\x06\x42\x00\x00":                 {at(0xb, 0x38, 10), at(0x4d, 0x53, 10)},
		"\x03\x14\x0b\x48\x06\x08\x0c\x0a\x12":             {at(0x14, 0x1c, 10), at(0x1c, 0x2e, 12), at(0x2e, 0x38, 16)},
		"\x0c\x0c\x80\xe8\x0b\x0f\x0b\x26\x0b\x32\x04\x03": {at(0xe8, 0xf4, 10), at(0xf7, 0xfd, 10), at(0xfd, 0xff, 11), at(0xff, 0x102, 10)},
	} {
		s := site{annotations: []byte(annotations)}
		if got := s.appendRows(nil, row{line: 10}, []symbolize.Range{{Start: 0x1000, End: 0x2000}}); !slices.Equal(got, want) {
			t.Errorf("%x: got %v, want %v", annotations, got, want)
		}
	}
}

func TestIDsOfOtherModules(t *testing.T) {
	from := &module{exports: func() map[uint32]uint32 { return map[uint32]uint32{0x800011d9: 0x1174} }}
	ids := binary.LittleEndian.AppendUint32(make([]byte, 4), 0x800011d9)
	imports := []importList{{}, {from, ids}}
	for id, want := range map[uint32]uint32{0x1180: 0x1180, 0x80100001: 0x1174, 0x80100002: 0, 0x80000000: 0, 0x80200000: 0} {
		if got := resolveID(imports, id); got != want {
			t.Errorf("%#x: got %#x, want %#x", id, got, want)
		}
	}
}

func TestNamesAsMSVCWritesThem(t *testing.T) {
	var data []byte
	var offsets []uint32
	add := func(kind uint16, name string, fields ...uint32) {
		record := binary.LittleEndian.AppendUint16(nil, kind)
		for _, field := range fields {
			record = binary.LittleEndian.AppendUint32(record, field)
		}
		record = append(record, name+"\x00"...)
		offsets = append(offsets, uint32(len(data)))
		data = append(binary.LittleEndian.AppendUint16(data, uint16(len(record))), record...)
	}
	add(leafStringID, "shop::?A0xc3a0617d", 0)
	add(leafClass, "\x08\x00shop::Cart<a::b>", 0, 0, 0, 0)
	add(leafFunctionID, "crash", 0x1000, 0)
	add(leafMethodID, "{dtor}", 0x1001, 0)
	table := recordTable{data, offsets}
	ids := idTable{table, readTypes(cursor.Cursor{})}
	ids.types.recordTable = table
	for id, want := range map[uint32]string{0x1002: "shop::`anonymous namespace'::crash", 0x1003: "shop::Cart<a::b>::~Cart"} {
		if got, _ := ids.function(id); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
