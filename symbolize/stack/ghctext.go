package stack

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

// appendGHCStack writes a line for each frame, and one under it for each named field and static closure.
func appendGHCStack(dst []byte, t *Trace) []byte {
	for n, folded := range t.Shown {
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
		if folded != nil {
			dst = folded.appendText(fmt.Appendf(dst, "%20s", ""))
		}
	}
	return dst
}

// appendBand writes what a heap band's closures are, and how their size went.
func appendBand(dst []byte, t *Trace) []byte {
	e := &t.Entries[0]
	switch {
	case len(e.Frames) == 0:
		dst = fmt.Appendf(dst, "  ?? (%s)\n", symbolize.Printable(cmp.Or(e.Hint, e.Status.Explain())))
	case e.Address != 0: // else the title is its name
		f := &e.Frames[0]
		dst = appendGHCName(fmt.Appendf(dst, "  %s ", symbolize.Printable(f.Kind)), f)
		if dst = bytes.TrimRight(dst, " "); f.Type != "" {
			dst = fmt.Appendf(dst, " :: %s", strings.Join(strings.Fields(symbolize.Printable(f.Type)), " "))
		}
		dst = append(dst, '\n')
	}
	peak := slices.MaxFunc(t.Series, func(a, b Sample) int { return cmp.Compare(a.Bytes, b.Bytes) })
	last := t.Series[len(t.Series)-1]
	return fmt.Appendf(dst, "  peak at %.6f s; %d bytes in the last sample, at %.6f s\n", peak.Seconds, last.Bytes, last.Seconds)
}

// appendGHCName qualifies a label, which alone says little. Half of all return points have only their module.
func appendGHCName(dst []byte, f *symbolize.Frame) []byte {
	name := cmp.Or(f.Name, f.Symbol)
	switch {
	case f.Module != "" && f.Name != "":
		name = f.Module + "." + name
	case f.Module != "":
		name = strings.TrimSpace(name + " in " + f.Module)
	}
	if f.Span.File != "" {
		name += " at " + f.Span.String()
	}
	return append(dst, symbolize.Printable(name)...)
}
