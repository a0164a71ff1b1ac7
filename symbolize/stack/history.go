package stack

import (
	"context"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/history"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/provmap"
)

// Events is a call history, oldest first.
type Events []history.Event

// A History is what a call history leaves on the stack.
type History struct {
	Steps []Step `json:"steps"` // the latest first
}

// The ways into a step.
const (
	StepCall = "CALL"
	StepGoto = "GOTO" // a tail call
)

// A Step is one function or one loop: Length of the trace's entries, from Start on.
type Step struct {
	Kind   string `json:"kind"`
	Start  int    `json:"start"`
	Length int    `json:"length"`
	Loop   bool   `json:"loop,omitempty"`
	From   *Entry `json:"from,omitempty"` // the call that led here, if that is known
}

func (s *space) decodeEvents(ctx context.Context, raw *Stack, trace *Trace) error {
	frames, err := history.Replay(raw.Events)
	if err != nil {
		return err
	}
	var members, calls []index.Query
	var called []int // the step of each call
	steps := []Step{}
	for _, frame := range frames {
		for _, stage := range frame {
			if stage.From != nil {
				calls, called = append(calls, index.Query{Address: *stage.From}), append(called, len(steps))
			}
			steps = append(steps, Step{Kind: StepGoto, Start: len(members), Length: len(stage.Members), Loop: stage.Loop})
			for _, id := range stage.Members {
				members = append(members, index.Query{Address: id})
			}
		}
		steps[len(steps)-1].Kind = StepCall
	}
	entries, err := s.locate(ctx, s.in(raw.Process), append(members, calls...))
	if err != nil {
		return err
	}
	for i, step := range called {
		steps[step].From = &entries[len(members)+i]
	}
	for i, step := range steps {
		for j := range step.Length { // as in any stack, the mark is on a function that a tail call has left
			entries[step.Start+j].TailCall = i > 0 && steps[i-1].Kind == StepGoto
		}
	}
	trace.Entries, trace.History, trace.layout = entries[:len(members):len(members)], &History{steps}, appendBackTrace
	return nil
}

// appendBackTrace writes SML/NJ's layout, in which a loop's members are bracketed down to the line with the step's kind.
func appendBackTrace(dst []byte, t *Trace) []byte {
	for _, step := range t.History.Steps {
		for i := range step.Length {
			var lead string
			switch last := i == step.Length-1; {
			case last && !step.Loop:
				lead = step.Kind + "   "
			case last && i == 0:
				lead = step.Kind + "-( "
			case last:
				lead = step.Kind + `-\ `
			case i == 0:
				lead = "     / "
			default:
				lead = "     | "
			}
			dst = append(appendRegistered(append(dst, lead...), &t.Entries[step.Start+i]), '\n')
		}
		dst = append(appendRegistered(append(dst, "          (from: "...), step.From), ")\n"...)
	}
	return dst
}

// appendRegistered writes the text that SML/NJ registered for an id, or what it would have registered.
func appendRegistered(dst []byte, e *Entry) []byte {
	if e == nil || len(e.Frames) == 0 {
		return append(dst, "???"...)
	}
	f := &e.Frames[0]
	if f.Origin == provmap.OriginSMLNJ {
		return append(dst, symbolize.Printable(f.Symbol)...)
	}
	if span := f.Span; span.Line != 0 {
		dst = fmt.Appendf(dst, "%s:%d", symbolize.Printable(span.File), span.Line)
		if span.Column != 0 {
			dst = fmt.Appendf(dst, ".%d", span.Column)
		}
		if span.Column != 0 && span.EndColumn != 0 {
			dst = fmt.Appendf(dst, "-%d.%d", max(span.EndLine, span.Line), span.EndColumn+1)
		}
		dst = append(dst, ": "...)
	}
	return append(dst, symbolize.Printable(f.Title())...)
}
