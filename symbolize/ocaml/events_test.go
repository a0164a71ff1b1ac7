package ocaml_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/ocaml"
	"github.com/wherefrom/wherefrom/symbolize/ocaml/internal/marshal"
)

// FuzzEvents starts from the small units of a real program, and makes an executable of each.
func FuzzEvents(f *testing.F) {
	data := testkit.ReadFixture(f, "testdata/5.4-bytecode.xz")
	list, entry := bytes.LastIndex(data, []byte("CODE")), bytes.LastIndex(data, []byte("DBUG"))
	c := cursor.Cursor{Data: data[list-int(binary.BigEndian.Uint32(data[entry+4:])) : list], BigEndian: true}
	for range c.U32() {
		start := c.Pos
		c.U32()
		new(marshal.Message).Decode(&c)
		if new(marshal.Message).Decode(&c); c.Pos-start < 30<<10 {
			f.Add(c.Data[start:c.Pos], uint8(36))
		}
	}
	f.Fuzz(func(t *testing.T, unit []byte, release uint8) {
		file := append([]byte("code\x00\x00\x00\x01"), unit...)
		file = binary.BigEndian.AppendUint32(append(file, "CODE\x00\x00\x00\x04DBUG"...), uint32(4+len(unit)))
		file = fmt.Appendf(file, "\x00\x00\x00\x02Caml1999X%03d", release)
		files := must(ocaml.OpenBytecode(object.Input{Data: file}))(t)
		if err := files[0].Read(index.NewBuilder(), &object.Program{}); err != nil && !errors.Is(err, symbolize.ErrDamaged) {
			t.Fatal(err)
		}
	})
}
