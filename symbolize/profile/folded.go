// Package profile writes a report's weighted stacks in the formats that profile viewers read.
package profile

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// WriteFolded writes what flame-graph tools read: a line for each distinct stack, with its functions from
// the outermost in, inlined ones included, and then its weight. A stack with no weight counts once.
func WriteFolded(w io.Writer, report *stack.Report) error {
	weights := map[string]int64{}
	var line []byte
	for i := range report.Stacks {
		t := &report.Stacks[i]
		line = line[:0]
		for j := len(t.Entries) - 1; j >= 0; j-- {
			e := &t.Entries[j]
			if len(e.Frames) == 0 {
				line = appendFolded(line, unresolvedName(e))
			}
			for k := len(e.Frames) - 1; k >= 0; k-- {
				line = appendFolded(line, frameName(&e.Frames[k]))
			}
		}
		if len(line) == 0 {
			line = appendFolded(line, cmp.Or(t.Title, unknownName))
		}
		weights[string(line[1:])] += weight(t)
	}
	out := bufio.NewWriter(w)
	for _, names := range slices.Sorted(maps.Keys(weights)) {
		_, _ = fmt.Fprintf(out, "%s %d\n", names, weights[names]) // Flush reports the error
	}
	return out.Flush()
}

// appendFolded replaces semicolons, as in Rust's [u8; 4], for the format has no way to escape them.
func appendFolded(line []byte, name string) []byte {
	return append(append(line, ';'), strings.ReplaceAll(symbolize.Printable(name), ";", ":")...)
}

const unknownName = "[unknown]"

func frameName(f *symbolize.Frame) string { return cmp.Or(f.Name, f.Symbol, unknownName) }

func unresolvedName(e *stack.Entry) string {
	if e.SignalFrame {
		return "[signal]"
	}
	return unknownName
}

func weight(t *stack.Trace) int64 {
	if t.Weight == 0 && t.Unit == "" {
		return 1
	}
	return t.Weight
}
