package stack

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

// AppendText appends a person's view of the report: the log that it came from with the answers in place, or else each stack.
func (r *Report) AppendText(dst []byte) []byte {
	if r.fitsLog() {
		dst = r.appendLog(dst)
	} else {
		for i := range r.Stacks {
			if i > 0 {
				dst = append(dst, '\n')
			}
			dst = r.appendTrace(dst, &r.Stacks[i])
		}
	}
	return r.appendNotes(dst)
}

func (r *Report) appendTrace(dst []byte, t *Trace) []byte {
	title := symbolize.Printable(t.Title)
	if t.Weight != 0 {
		title = strings.TrimSuffix(fmt.Sprintf("%d %s: %s", t.Weight, symbolize.Printable(t.Unit), title), ": ")
	}
	if title != "" {
		dst = append(append(dst, title...), '\n')
	}
	if t.layout != nil {
		return t.layout(dst, t)
	}
	for n, folded := range t.Shown {
		e := &t.Entries[n]
		lead := leadOf(n, e.Address)
		indent := strings.Repeat(" ", len(lead))
		dst = r.appendEntry(dst, t, n, lead, indent)
		if folded != nil {
			dst = folded.appendText(append(dst, indent...))
		}
	}
	return dst
}

// leadOf is fmt's "#%-3d %14s ", which would be much of the time that a large profile takes.
func leadOf(n int, address symbolize.Address) string {
	const spaces = "              "
	number, hex := strconv.Itoa(n), address.String()
	return "#" + number + spaces[:max(3-len(number), 0)+1] + spaces[:max(14-len(hex), 0)] + hex + " "
}

// Shown yields the places of the entries that are left when cycles are folded, each with the cycle that is folded after it, or nil.
func (t *Trace) Shown(yield func(int, *Cycle) bool) {
	cycles := t.Cycles
	for n := 0; n < len(t.Entries); n++ {
		var folded *Cycle
		if len(cycles) > 0 && n == cycles[0].Start+cycles[0].Length-1 {
			folded, cycles = &cycles[0], cycles[1:]
		}
		if !yield(n, folded) {
			return
		}
		if folded != nil {
			n = max(n, folded.End()-1)
		}
	}
}

func (c *Cycle) appendText(dst []byte) []byte {
	if c.Length == 1 {
		return fmt.Appendf(dst, "... the frame above occurs %d times in a row\n", c.Repeats)
	}
	return fmt.Appendf(dst, "... the %d frames above occur %d times in a row\n", c.Length, c.Repeats)
}

// appendEntry writes a line for each frame, the first after lead and the others after indent.
func (r *Report) appendEntry(dst []byte, t *Trace, n int, lead, indent string) []byte {
	e := &t.Entries[n]
	switch {
	case e.SignalFrame:
		return append(append(dst, lead...), "<signal handler called>\n"...)
	case len(e.Frames) == 0:
		dst = append(append(dst, lead...), "??"...)
		if image := r.imageOf(e); image != nil && image.Name != "" {
			dst = append(append(dst, " in "...), symbolize.Printable(image.Title())...)
		}
		return fmt.Appendf(dst, " (%s)\n", symbolize.Printable(cmp.Or(e.Hint, r.explain(e))))
	}
	for i := range e.Frames {
		dst = e.Frames[i].AppendText(append(dst, lead...))
		if e.TailCall && i == len(e.Frames)-1 {
			dst = append(dst, " (tail call)"...)
		}
		if image := r.imageOf(e); image != nil && image.Fit == FitDoubtful && !e.told {
			dst = append(dst, " (doubtful build)"...)
		}
		if t.Weight == 0 && t.FirstOwn != nil && *t.FirstOwn == (FramePlace{n, i}) {
			dst = append(dst, "  <-- your code"...)
		}
		dst, lead = append(dst, '\n'), indent
	}
	return dst
}

func (r *Report) imageOf(e *Entry) *ImageReport {
	if e.Image < 1 || e.Image > len(r.Images) {
		return nil
	}
	return &r.Images[e.Image-1]
}

func (r *Report) explain(e *Entry) string {
	if e.Status == symbolize.StatusUnknownBuild && e.BuildID == "" {
		return "no build"
	}
	return e.Status.Explain()
}

// fitsLog reports whether the entries that a build answered have their lines in the log.
func (r *Report) fitsLog() bool {
	for i := range r.Stacks {
		for _, e := range r.Stacks[i].Entries {
			if e.Line < 1 || e.Line > len(r.Log) {
				return false
			}
		}
	}
	return len(r.Log) > 0
}

// appendLog keeps every line but those of folded cycles, and writes each answer under its frame.
func (r *Report) appendLog(dst []byte) []byte {
	type note struct {
		trace  *Trace
		n      int
		folded *Cycle
	}
	var notes []note
	for i := range r.Stacks {
		for n, folded := range r.Stacks[i].Shown {
			notes = append(notes, note{&r.Stacks[i], n, folded})
		}
	}
	line := func(n note) int { return n.trace.Entries[n.n].Line }
	slices.SortStableFunc(notes, func(a, b note) int { return line(a) - line(b) })

	next := 0 // the first line not yet written or folded
	copyLog := func(end int) {
		for ; next < end; next++ {
			dst = appendLogLine(dst, r.Log[next])
		}
	}
	for i, note := range notes {
		copyLog(line(note))
		// A missing build is named once, at the end, and what the log already says is not said again.
		e := &note.trace.Entries[note.n]
		own := note.trace.FirstOwn != nil && note.trace.FirstOwn.Entry == note.n && note.trace.Weight == 0
		if silent := e.told || len(e.Frames) == 0 && e.Hint == "" && e.Status != symbolize.StatusNotFound; !silent || own || e.SignalFrame && e.Address != 0 {
			lead := "        => "
			if i > 0 && line(notes[i-1]) == e.Line || i+1 < len(notes) && line(notes[i+1]) == e.Line {
				lead += e.Address.String() + " "
			}
			dst = r.appendEntry(dst, note.trace, note.n, lead, strings.Repeat(" ", len(lead)))
		}
		if c := note.folded; c != nil {
			dst = c.appendText(append(dst, "        "...))
			// Whatever else was logged among the repeats stays.
			for n := c.Start + c.Length; n < c.End(); n++ {
				folded := &note.trace.Entries[n]
				copyLog(folded.Line - max(1, folded.lines))
				next = max(next, folded.Line)
			}
		}
	}
	copyLog(len(r.Log))
	return dst
}

func appendLogLine(dst []byte, line string) []byte {
	for {
		part, rest, tab := strings.Cut(line, "\t")
		if dst = append(dst, symbolize.Printable(part)...); !tab {
			return append(dst, '\n')
		}
		dst, line = append(dst, '\t'), rest
	}
}

// appendNotes lists the builds that are missing or taken on trust, and the warnings.
func (r *Report) appendNotes(dst []byte) []byte {
	var notes []byte
	listed := map[[2]string]bool{}
	for i := range r.Images {
		m := &r.Images[i]
		key := [2]string{m.Title(), m.BuildID}
		if m.Found && m.Fit != FitUnchecked || m.Entries == 0 || listed[key] {
			continue
		}
		if listed[key] = true; m.Found {
			module := m.Title()
			if module == m.BuildID {
				module = "the program"
			}
			notes = fmt.Appendf(notes, "unchecked: nothing in the report shows that %s is build %s\n", symbolize.Printable(module), symbolize.Printable(m.BuildID))
			continue
		}
		notes = fmt.Appendf(notes, "missing build: %s", symbolize.Printable(m.Title()))
		if m.BuildID != "" && m.Name != "" {
			notes = fmt.Appendf(notes, " (%s)", symbolize.Printable(m.BuildID))
		}
		notes = append(notes, '\n')
	}
	for _, warning := range r.Warnings {
		notes = fmt.Appendf(notes, "warning: %s\n", symbolize.Printable(warning))
	}
	if len(notes) == 0 {
		return dst
	}
	return append(append(dst, '\n'), notes...)
}
