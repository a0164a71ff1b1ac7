package stack

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
)

// appendGHCStack writes a line for each frame, and one under it for each named field and static closure.
func appendGHCStack(dst []byte, t *Trace) []byte {
	for n := range t.Entries {
		e := &t.Entries[n]
		dst = fmt.Appendf(dst, "#%-3d %14s %-17s", n, e.Address, e.FrameType)
		if len(e.Frames) > 0 {
			dst = appendGHCName(append(dst, ' '), &e.Frames[0])
		}
		dst = append(bytes.TrimRight(dst, " "), '\n')
		for i, word := range e.Payload {
			if word.Field == "" && word.Closure == nil {
				continue
			}
			dst = fmt.Appendf(dst, "%22s%s = %s", "", cmp.Or(word.Field, fmt.Sprintf("word %d", i+1)), word.Value)
			if word.Closure != nil {
				dst = appendGHCName(fmt.Appendf(dst, " %s ", word.Closure.Kind), word.Closure)
			}
			dst = append(bytes.TrimRight(dst, " "), '\n')
		}
	}
	return dst
}

// appendGHCName qualifies a label, which alone says little. Half of all return points have only their module.
func appendGHCName(dst []byte, f *symbolize.Frame) []byte {
	name := cmp.Or(f.Name, f.Symbol)
	switch {
	case f.Module != "" && f.Name != "":
		name = f.Module + "." + name
	case f.Module != "":
		name += " in " + f.Module
	}
	if f.Span.File != "" {
		name += " at " + f.Span.String()
	}
	return append(dst, symbolize.Printable(name)...)
}
