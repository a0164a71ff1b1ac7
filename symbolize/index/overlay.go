package index

import (
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/bulk"
)

// overlay decides which claim answers for each address. It yields them with ranges that are sorted and do not overlap.
func overlay(claims []claim, yield func(*claim, symbolize.Range)) {
	// Open claims lie in a stack for each rank: whichever started last is innermost, and is on top.
	var open [rankCount][]*claim
	var at symbolize.Address
	var last *claim
	var won symbolize.Range
	advance := func(to symbolize.Address) {
		for rank := range open {
			for len(open[rank]) > 0 && at < to {
				c := open[rank][len(open[rank])-1]
				if c.End <= at {
					open[rank] = open[rank][:len(open[rank])-1]
					continue
				}
				if c != last || won.End != at {
					if last != nil {
						yield(last, won)
					}
					last, won.Start = c, at
				}
				at = min(c.End, to)
				won.End = at
			}
		}
		at = to
	}
	for _, i := range orderOf(claims) {
		c := &claims[i]
		advance(c.Start)
		open[c.rank] = pushClaim(open[c.rank], c)
	}
	advance(^symbolize.Address(0))
	if last != nil {
		yield(last, won)
	}
}

// pushClaim opens a claim. Of those that start together the shortest is innermost, and of equals the oldest wins.
func pushClaim(stack []*claim, c *claim) []*claim {
	for len(stack) > 0 && stack[len(stack)-1].End <= c.Start {
		stack = stack[:len(stack)-1]
	}
	place := len(stack)
	for place > 0 && stack[place-1].Start == c.Start && stack[place-1].End <= c.End {
		place--
	}
	switch {
	case place == len(stack):
		return append(stack, c)
	case stack[place].End != c.End:
		return slices.Insert(stack, place, c)
	}
	return stack
}

func orderOf(claims []claim) []uint32 {
	return bulk.Order(len(claims), func(i int) uint64 { return uint64(claims[i].Start) })
}
