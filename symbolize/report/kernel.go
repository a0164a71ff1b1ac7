package report

import (
	"encoding/hex"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// The kernel's line gives the faulting instruction, then its file offset and its mapping's start and size.
// Older kernels leave the offset out.
//
//	orderd[2280]: segfault at 18 ip 00005653310058a0 sp 00007ffc4a128db0 error 4 in orderd[18a0,565331005000+1000]
//	traps: orderd[2280] general protection fault ip:5653310058a0 sp:7ffc4a128db0 error:0 in orderd[565331005000+1000]
var kernelFault = pattern(`(?i)((?:\S+\[\d+\]:?\s+)?(?:segfault at [0-9a-f]+|general protection(?: fault)?|trap [\w ]+?))\s+ip[ :]\s*([0-9a-f]+)\s+sp[ :]\s*[0-9a-f]+\s+error[ :]\s*[0-9a-f]+` +
	`(?:\s+in\s+(.+?)\[(?:([0-9a-f]+),)?([0-9a-f]+)\+([0-9a-f]+)\])?`)

func scanKernel(r *logReader) {
	b := stackBuilder{logReader: r}
	for i, line := range r.unclaimed {
		if !strings.Contains(line, "error") || !containsAny(line, "segfault at", "ip:") {
			continue
		}
		m := kernelFault().FindStringSubmatch(r.shown[i]) // the process's name looks like a log prefix
		if m == nil {
			continue
		}
		b.begin(m[1])
		f := stack.Frame{Address: hexOf(m[2])}
		if b.Process = r.newProcess(); m[3] != "" {
			start := hexOf(m[5])
			mapping := stack.Mapping{Start: start, End: start + hexOf(m[6]), Code: true, NoOffset: m[4] == ""}
			if !mapping.NoOffset {
				mapping.Offset = symbolize.FileOffset(hexOf(m[4]) - (f.Address - start))
			}
			f.Image = r.image(stack.Image{Name: m[3], Mappings: []stack.Mapping{mapping}, Process: b.Process})
		}
		_, next := r.following(i)
		f.Code = readCodeBytes(next)
		b.add(f, i, i)
	}
	b.end()
}

// readCodeBytes reads the line that may follow, in which the faulting instruction's first byte is marked.
//
//	Code: 0a d7 a3 90 <48> 63 0e
func readCodeBytes(line string) *stack.CodeBytes {
	_, list, _ := strings.Cut(line, "Code: ")
	before, _, marked := strings.Cut(list, "<")
	code, err := hex.DecodeString(strings.Join(strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(" \t<>", r) }), ""))
	if err != nil || !marked {
		return nil
	}
	return &stack.CodeBytes{Bytes: code, At: len(strings.Fields(before))}
}
