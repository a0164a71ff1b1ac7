package stack

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestFindCycles(t *testing.T) {
	for frames, want := range map[string][]Cycle{
		"abc":           nil,
		"aab":           nil,
		"xaaaay":        {{1, 1, 4}},
		"xababababay":   {{1, 2, 4}},
		"aabaabaabaab":  {{0, 3, 4}},
		"aaaaxbcbcbcyz": {{0, 1, 4}, {5, 2, 3}},
	} {
		var keys []uint64
		for _, frame := range frames {
			keys = append(keys, uint64(frame))
		}
		if got := findCycles(keys); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", frames, got, want)
		}
	}
}

func TestFoldingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var keys, unfolded []uint64
		for range rapid.IntRange(0, 5).Draw(t, "runs") {
			keys = append(keys, slices.Repeat(rapid.SliceOfN(rapid.Uint64Max(3), 1, 5).Draw(t, "run"), rapid.IntRange(1, 9).Draw(t, "repeats"))...)
		}
		trace := Trace{Entries: make([]Entry, len(keys)), Cycles: findCycles(keys)}
		for n, folded := range trace.Shown {
			if unfolded = append(unfolded, keys[n]); folded != nil {
				unfolded = append(unfolded, slices.Repeat(unfolded[len(unfolded)-folded.Length:], folded.Repeats-1)...)
			}
		}
		if !slices.Equal(keys, unfolded) {
			t.Fatalf("%v became %v", keys, unfolded)
		}
	})
}
