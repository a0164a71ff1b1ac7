package object

import "iter"

// A Releaser lets bytes of a mapped file leave the process's memory. They can still be read, at the cost
// of a page fault. It ignores bytes that are not the file's, and may be nil.
type Releaser func([]byte)

// Release says that some bytes will hardly be read again.
func (r Releaser) Release(data []byte) {
	if r != nil {
		r(data)
	}
}

// stretchSize is how much is read between releases, each of which interrupts the other cores.
const stretchSize = 512 << 10

// Sweep yields the start and end of one stretch of data after another, and releases each when it has been read.
func (r Releaser) Sweep(data []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start < len(data); start += stretchSize {
			end := min(start+stretchSize, len(data))
			if !yield(start, end) {
				return
			}
			r.Release(data[start:end])
		}
	}
}

// A Trail releases bytes behind a reader that moves through them in small steps.
type Trail struct {
	Releaser
	Data     []byte
	released int
}

// Reach says that the bytes before an offset have been read.
func (t *Trail) Reach(offset int) {
	if offset = min(offset, len(t.Data)); offset-t.released >= stretchSize || offset == len(t.Data) && offset > t.released {
		t.Release(t.Data[t.released:offset])
		t.released = offset
	}
}
