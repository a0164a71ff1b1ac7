package formats

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// TuneGC suits the garbage collector to a process that does nothing but index.
//
// Indexing keeps most of what it allocates, in large slices without pointers, so collecting often costs
// little and keeps the peak near what is live. A small file is done before the first collection is due.
func TuneGC() {
	const firstPercent = 1000 // of 4 MiB
	debug.SetGCPercent(firstPercent)
	go paceGC()
}

// paceGC lets garbage reach a share of the live heap, or a fixed size if that is more. It polls, since a
// cleanup that would signal the end of a collection may not run until the heap has doubled.
func paceGC() {
	const leastPercent, leastGarbage = 10, 12 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var last uint64
	for range time.Tick(10 * time.Millisecond) {
		metrics.Read(sample)
		if live := sample[0].Value.Uint64(); live != last {
			debug.SetGCPercent(max(leastPercent, int(100*leastGarbage/max(live, leastGarbage))))
			last = live
		}
	}
}
