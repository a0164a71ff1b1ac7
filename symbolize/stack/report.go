package stack

import (
	"encoding/json"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A Report is resolved stacks.
type Report struct {
	Format   string        `json:"format"`
	Images   []ImageReport `json:"images"`
	Stacks   []Trace       `json:"stacks"`
	Warnings []string      `json:"warnings,omitempty"`
}

// An ImageReport says whether an image's build was found, and how.
type ImageReport struct {
	Image
	Found     bool             `json:"found"`
	Status    symbolize.Status `json:"status"`
	MatchedBy string           `json:"matched_by,omitempty"`
}

// A Trace is one resolved stack, innermost first.
type Trace struct {
	Title       string  `json:"title,omitempty"`
	Weight      int64   `json:"weight,omitempty"`
	Unit        string  `json:"unit,omitempty"`
	Fingerprint string  `json:"fingerprint,omitempty"`
	Entries     []Entry `json:"entries"`
	Cycles      []Cycle `json:"cycles,omitempty"`
	// Series is a heap band's size over time.
	Series []Sample `json:"series,omitempty"`
	// History is the replay of a stack of events.
	History *History `json:"history,omitempty"`

	// layout, if set, writes the text form in a runtime's own layout.
	layout func(dst []byte, t *Trace) []byte
}

// A Sample is a heap band's size at one time.
type Sample struct {
	Seconds float64 `json:"seconds"`
	Bytes   int64   `json:"bytes"`
}

// A Cycle is Length entries, from Start on, that occur Repeats times in a row.
type Cycle struct {
	Start   int `json:"start"`
	Length  int `json:"length"`
	Repeats int `json:"repeats"`
}

// An Entry is one stack frame: a location at a run-time address.
type Entry struct {
	symbolize.Location
	BuildID     symbolize.BuildID `json:"build_id,omitempty"`
	TailCall    bool              `json:"tail_call,omitempty"`
	SignalFrame bool              `json:"signal_frame,omitempty"`
	FoundBy     string            `json:"found_by,omitempty"`
	// Image is the place in the report's images of the one that holds the address, counted from 1.
	Image int `json:"image,omitempty"`
	*GHCFrame
}

// AppendJSON appends the report as encoding/json would.
func (r *Report) AppendJSON(dst []byte) []byte {
	data, _ := json.Marshal(r) // it holds nothing that can fail to encode
	return append(dst, data...)
}

// AppendText appends a person's view of the report.
func (r *Report) AppendText(dst []byte) []byte {
	for i := range r.Stacks {
		t := &r.Stacks[i]
		if i > 0 {
			dst = append(dst, '\n')
		}
		if t.Title != "" {
			dst = fmt.Appendf(dst, "%s\n", symbolize.Printable(t.Title))
		}
		if t.layout != nil {
			dst = t.layout(dst, t)
			continue
		}
		for n := range t.Entries {
			dst = t.Entries[n].appendText(dst, n)
		}
	}
	for _, warning := range r.Warnings {
		dst = fmt.Appendf(dst, "warning: %s\n", symbolize.Printable(warning))
	}
	return dst
}

func (e *Entry) appendText(dst []byte, n int) []byte {
	lead := fmt.Sprintf("#%-3d %14s ", n, e.Address)
	if len(e.Frames) == 0 {
		return fmt.Appendf(dst, "%s?? (%s)\n", lead, e.Status.Explain())
	}
	for i := range e.Frames {
		dst = append(e.Frames[i].AppendText(append(dst, lead...)), '\n')
		lead = fmt.Sprintf("%*s", len(lead), "")
	}
	return dst
}
