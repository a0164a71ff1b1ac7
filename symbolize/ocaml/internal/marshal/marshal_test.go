package marshal

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

func decode(body []byte, use func(Value)) (err error) {
	defer cursor.Catch(&err, "a value")
	data := append(binary.BigEndian.AppendUint32([]byte(Magic), uint32(len(body))), make([]byte, 12)...)
	use(new(Message).Decode(&cursor.Cursor{Data: append(data, body...)}))
	return nil
}

// The body is what OCaml writes for: let s = "hi" in let rec l = s :: l in (-1, 300, -70000, 1 lsl 40, 1.5, 7L, [||], l, s)
const sample = "\x08\x00\x00\x24\x00\x00\xff\x01\x01\x2c\x02\xff\xfe\xee\x90\x03\x00\x00\x01\x00\x00\x00\x00\x00\x0c\x00\x00\x00\x00\x00\x00\xf8\x3f\x19\x5f\x6a\x00\x00\x00\x00\x00\x00\x00\x00\x07\x80\xa0\x22\x68\x69\x04\x02\x04\x01"

func TestEachKindOfValue(t *testing.T) {
	err := decode([]byte(sample), func(v Value) {
		for i, want := range []int64{-1, 300, -70000, 1 << 40} {
			if got := v.Field(i).Int(); got != want {
				t.Errorf("field %d is %d, want %d", i, got, want)
			}
		}
		if l := v.Field(7); v.Field(6).Len() != 0 || l.Field(1) != l || l.Field(0) != v.Field(8) || v.Field(8).Text() != "hi" {
			t.Error("the sharing was lost")
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestACyclicListEnds(t *testing.T) {
	if err := decode([]byte(sample), func(v Value) { _ = slices.Collect(v.Field(7).Items()) }); !errors.Is(err, symbolize.ErrDamaged) {
		t.Errorf("the error is %v", err)
	}
}

func TestAnyBytesDecodeOrAreDamaged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if err := decode(rapid.SliceOf(rapid.Byte()).Draw(t, "body"), func(Value) {}); err != nil && !errors.Is(err, symbolize.ErrDamaged) {
			t.Fatal(err)
		}
	})
}
