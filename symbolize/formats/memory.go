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

// paceGC lets garbage reach a tenth of the live heap, or more where that would be little or where pointers make collecting
// costly. It polls, since a cleanup that would signal the end of a collection may not run until the heap has doubled.
func paceGC() {
	const leastGarbage = 12 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	var last uint64
	for range time.Tick(10 * time.Millisecond) {
		metrics.Read(samples)
		if live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64(); live != last {
			debug.SetGCPercent(int(100 * max(live/10, leastGarbage, 2*scanned) / max(live, leastGarbage)))
			last = live
		}
	}
}
