package index_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// This is all that a reader of a new format has to do: define what it finds, and say where that is.
func ExampleBuilder() {
	builder := index.NewBuilder()
	entries := builder.NewEntries(index.RankLanguage)
	entries.AddRange(symbolize.Range{Start: 0x1000, End: 0x1040}, index.Site{
		Def:  entries.Define(index.Def{Name: "Cart.total", Module: "Cart", Origin: "example"}),
		Span: index.Span{File: entries.File("cart.ml"), Line: 12, Column: 3},
	})
	builder.Add(entries)

	var file bytes.Buffer
	if err := builder.Finish(&file); err != nil {
		log.Fatal(err)
	}
	ix, err := index.Load(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		log.Fatal(err)
	}
	location, err := ix.Locate(context.Background(), index.Query{Address: 0x1040, Return: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", location.AppendJSON(nil))
	// Output: {"address":"0x1040","status":"ok","frames":[{"name":"Cart.total","module":"Cart","span":{"file":"cart.ml","line":12,"column":3},"origin":"example"}]}
}
