package perfdata

import (
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A recording's size does not bound what it leaves in memory: records may be compressed, and each
// child of a process may come to need its own copy of the parent's mappings.
const (
	maxEvents       = 1 << 16
	maxEventIDs     = 1 << 22 // an event has one for each processor or thread
	maxFiles        = 1 << 17
	maxThreads      = 1 << 22 // the kernel's highest pid_max
	maxMappingBytes = 1 << 30 // of all processes together, counting each copy
	maxMoves        = 1 << 32 // of mappings in their lists; a process that makes all it may, from the top down, takes half
	maxWindow       = 1 << 27 // what zstd takes at its highest level

	// Longer texts than the kernel writes are cut.
	maxPath       = 4096
	maxThreadName = 64
)

func checkLimit(count, limit int, what string) {
	if count > limit {
		cursor.Check(fmt.Errorf("%w: it has over %d %s; record for a shorter time, or fewer processes", symbolize.ErrTooLarge, limit, what))
	}
}
