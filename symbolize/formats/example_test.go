package formats_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/ulikunitz/xz"

	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// Index a program in memory, and ask where one of its addresses comes from.
func ExampleLoadBytes() {
	ix, err := formats.LoadBytes(unpack("../../internal/testkit/testdata/shop.xz"))
	if err != nil {
		log.Fatal(err)
	}
	location, err := ix.Locate(context.Background(), index.Query{Address: 0x40113a})
	if err != nil {
		log.Fatal(err)
	}
	for _, frame := range location.Frames {
		fmt.Println(frame.Name, frame.Span, frame.Type)
	}
	// Output:
	// cost /src/shop.c:11:24 int (const struct item *)
	// total /src/shop.c:17:16 int (const struct item *, int)
}

func unpack(path string) []byte {
	file, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	content, err := xz.NewReader(bytes.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	data, err := io.ReadAll(content)
	if err != nil {
		log.Fatal(err)
	}
	return data
}
