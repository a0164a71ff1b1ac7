package unwind

import (
	"context"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/calls"
)

// WithTailCalls adds to a walk the frames that left by a tail call, where the call sites leave no doubt of them.
func WithTailCalls(ctx context.Context, frames []Frame) ([]Frame, error) {
	searched := map[[2]symbolize.Address][]calls.Place{} // a runaway recursion has the same few pairs over and over
	all := make([]Frame, 0, len(frames))
	for i, caller := range frames {
		if caller.FoundBy == ByRules && caller.Return && caller.code.Index != nil {
			callee := &frames[i-1]
			pair := [...]symbolize.Address{callee.Address, caller.Address}
			tails, seen := searched[pair]
			if !seen {
				var err error
				if tails, err = calls.TailCalls(ctx, calls.Place{Index: caller.code.Index, Address: caller.code.Link}, callee.code.Index, callee.function); err != nil {
					return nil, err
				}
				searched[pair] = tails
			}
			for _, tail := range tails {
				neighbour := &caller
				if tail.Index != caller.code.Index {
					neighbour = callee
				}
				all = append(all, Frame{Address: neighbour.Address - neighbour.code.Link + tail.Address, Return: true, FoundBy: ByCallSites})
			}
		}
		all = append(all, caller)
	}
	return all, nil
}
