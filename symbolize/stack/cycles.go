package stack

import "hash/maphash"

// A Cycle is Length entries, from Start on, that occur Repeats times in a row.
type Cycle struct {
	Start   int `json:"start"`
	Length  int `json:"length"`
	Repeats int `json:"repeats"`
}

// End is the first entry after the last repeat.
func (c Cycle) End() int { return c.Start + c.Length*c.Repeats }

const (
	maxCycleLength = 256
	minFolded      = 3 // hiding fewer entries than this saves nothing
)

var keySeed = maphash.MakeSeed()

// key is equal for entries at one place. A frame that the report gives no address goes by its name and line.
func (e *Entry) key() uint64 {
	key := uint64(e.Address) ^ uint64(e.Image)<<48
	if e.Address == 0 {
		for i := range e.Frames {
			key = (key*31+maphash.String(keySeed, e.Frames[i].Name))*31 + uint64(e.Frames[i].Span.Line)
		}
	}
	return key
}

// findCycles takes at each place the cycle that hides the most, and of equals the shortest.
func findCycles(keys []uint64) (cycles []Cycle) {
	for start := 0; start < len(keys); start++ {
		best, hidden := Cycle{}, minFolded-1
		for length := 1; length <= maxCycleLength && start+2*length <= len(keys); length++ {
			if keys[start+length] != keys[start] || best.Length > 0 && length%best.Length == 0 && start+2*length <= best.End() {
				continue
			}
			end := start + length
			for end < len(keys) && keys[end] == keys[end-length] {
				end++
			}
			if repeats := (end - start) / length; (repeats-1)*length > hidden {
				best, hidden = Cycle{start, length, repeats}, (repeats-1)*length
			}
		}
		if best.Length > 0 {
			cycles, start = append(cycles, best), best.End()-1
		}
	}
	return cycles
}
