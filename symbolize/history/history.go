// Package history replays a program's calls into the back-trace that SML/NJ would print: the calls that are
// still open, and within each, the tail calls that led to where it is, with loops folded into clusters.
//
// The replay takes time and memory linear in the events. It first finds which events no return or handler
// has undone, at a constant cost for each, and then folds only those.
package history

import (
	"fmt"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
)

// An Op is what happened in an event.
type Op string

// The ops, named as in SML/NJ's tracing interface.
const (
	Enter   Op = "enter"   // a function's body starts
	Push    Op = "push"    // a call that is no tail call is about to be made
	NoPush  Op = "nopush"  // a tail call is about to be made
	Return  Op = "return"  // the call of a push has returned
	Save    Op = "save"    // an expression with a handler starts
	Restore Op = "restore" // the handler of a save starts
)

// An Event is one step of a program.
type Event struct {
	Op Op `json:"op"`
	// ID is the function that is entered, or the call that is made.
	ID *symbolize.Address `json:"id,omitempty"`
	// To is the index, from 0, of the push or save that is undone.
	To *int `json:"to,omitempty"`
}

// A Stage is one function, or one loop of functions that tail-called each other.
type Stage struct {
	Members []symbolize.Address // the latest first
	Loop    bool
	From    *symbolize.Address // the call that led into it, if that is known
}

// A Frame is the stages of one open call, the latest first. All but the last were reached by a tail call.
type Frame []Stage

// A state is the open calls, and the call that is about to be made. Each is an event's index, or none.
type state struct{ last, pending int }

const none = -1

// Replay gives the frames that the events leave, innermost first, less those in which nothing was entered.
func Replay(events []Event) ([]Frame, error) {
	// Each push and enter extends the state before it, so these form a tree in which any state is one index.
	before := make([]state, len(events))
	now := state{none, none}
	for i := range events {
		if err := check(events, i); err != nil {
			return nil, fmt.Errorf("%w: event %d (counting from 0) %w", symbolize.ErrInvalid, i, err)
		}
		switch before[i] = now; events[i].Op {
		case Enter:
			now = state{i, none}
		case Push:
			now = state{i, i}
		case NoPush:
			now.pending = i
		case Return:
			now = state{before[*events[i].To].last, none}
		case Restore:
			now = before[*events[i].To]
		case Save:
		}
	}

	var frames []Frame
	var entered []entry
	for i := now.last; i != none; i = before[i].last {
		if events[i].Op == Enter {
			e := entry{id: *events[i].ID}
			if call := before[i].pending; call != none {
				e.from = events[call].ID
			}
			entered = append(entered, e)
		}
		if len(entered) > 0 && (events[i].Op == Push || before[i].last == none) {
			slices.Reverse(entered)
			frames, entered = append(frames, fold(entered)), entered[:0]
		}
	}
	return frames, nil
}

func check(events []Event, i int) error {
	e, undoes := &events[i], Push
	switch e.Op {
	case Save:
		return nil
	case Enter, Push, NoPush:
		if e.ID == nil {
			return fmt.Errorf("has no id, which every %s needs", e.Op)
		}
		return nil
	case Restore:
		undoes = Save
	case Return:
	default:
		return fmt.Errorf("has the op %.40q; the ops are enter, push, nopush, return, save and restore", e.Op)
	}
	switch {
	case e.To == nil:
		return fmt.Errorf(`undoes nothing: a %s needs "to", the index of its %s`, e.Op, undoes)
	case *e.To < 0 || *e.To >= i:
		return fmt.Errorf(`undoes nothing: its "to" is %d, which is not the index of an earlier event`, *e.To)
	case events[*e.To].Op != undoes:
		return fmt.Errorf(`undoes nothing: a %s undoes a %s, but its "to" is event %d, whose op is %s`, e.Op, undoes, *e.To, events[*e.To].Op)
	}
	return nil
}

type entry struct {
	id   symbolize.Address
	from *symbolize.Address
}

// fold makes a frame of the functions that one call entered, in order. Entering a function again merges
// its stage and all later ones into a loop, with the later stages' members first.
//
// A stage so holds a run of the functions in the order of their first entries, and lists them backwards.
// All that needs keeping is where each run starts, and merging only drops starts.
func fold(entered []entry) Frame {
	var members []symbolize.Address
	var frame Frame
	var starts []int
	places := map[symbolize.Address]int{}
	for _, e := range entered {
		place, seen := places[e.id]
		if !seen {
			places[e.id], starts, members = len(members), append(starts, len(members)), append(members, e.id)
			frame = append(frame, Stage{From: e.from})
			continue
		}
		for starts[len(starts)-1] > place {
			starts, frame = starts[:len(starts)-1], frame[:len(frame)-1]
		}
		frame[len(frame)-1].Loop = true
	}
	for i, start := range slices.Backward(starts) {
		frame[i].Members, members = members[start:], members[:start]
		slices.Reverse(frame[i].Members)
	}
	slices.Reverse(frame)
	return frame
}
