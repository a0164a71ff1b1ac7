package perfdata

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

func TestMappingsFromTheTopDownAreBounded(t *testing.T) {
	mapPages := func(m *machine, count uint64) (err error) {
		defer cursor.Catch(&err, "the test")
		for page := count; page > 0; page-- {
			body, _ := binary.Append(nil, binary.LittleEndian, []uint64{1, page << 12, 1 << 12, 0, '/'})
			m.apply(record{kind: recordMap, body: body})
		}
		return nil
	}
	m := newMachine(nil)
	if err := mapPages(m, 1000); err != nil || m.moved != 999*1000/2 {
		t.Fatalf("moved %d mappings: %v", m.moved, err)
	}
	m = newMachine(nil)
	m.moved = maxMoves - 1000
	if err := mapPages(m, 1000); !errors.Is(err, symbolize.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
