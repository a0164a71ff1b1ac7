package stack

import (
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A layer gives a value to the addresses from start up to end. It wraps around if end is not above start.
type layer[T any] struct {
	start, end symbolize.Address
	value      T
}

// An overlay finds the first of many layers that covers an address, by binary search.
type overlay[T any] struct {
	starts []symbolize.Address // ascending from 0
	values []T                 // from each start up to the next
}

// newOverlay cuts the addresses at every layer's ends. Each piece is given its value once, however many layers cover it.
func newOverlay[T any](layers []layer[T]) overlay[T] {
	starts := make([]symbolize.Address, 1, 1+2*len(layers))
	for _, l := range layers {
		starts = append(starts, l.start, l.end)
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)
	values := make([]T, len(starts))
	next := make([]int, len(starts)+1) // leads to the next piece that has no value yet
	for i := range next {
		next[i] = i
	}
	cover := func(i, end int, value T) {
		for i < end {
			if next[i] == i {
				values[i], next[i] = value, i+1
			}
			next[i] = next[next[i]]
			i = next[i]
		}
	}
	for _, l := range layers {
		first, _ := slices.BinarySearch(starts, l.start)
		end, _ := slices.BinarySearch(starts, l.end)
		if end <= first {
			cover(first, len(starts), l.value)
			first = 0
		}
		cover(first, end, l.value)
	}
	return overlay[T]{starts, values}
}

// at gives the zero value where no layer covers the address.
func (o overlay[T]) at(address symbolize.Address) T {
	i, found := slices.BinarySearch(o.starts, address)
	if !found {
		i--
	}
	return o.values[i]
}
