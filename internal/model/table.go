package model

import (
	"bytes"
	"fmt"
	"text/tabwriter"

	"github.com/wherefrom/wherefrom/symbolize"
)

// AppendTable appends rows in aligned columns, safe for a terminal.
func AppendTable(dst []byte, rows [][]string) []byte {
	var aligned bytes.Buffer
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(table, symbolize.Printable(cell), "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // a buffer takes every write
	for line := range bytes.Lines(aligned.Bytes()) {
		dst = append(append(dst, bytes.TrimRight(line, " \n")...), '\n')
	}
	return dst
}
