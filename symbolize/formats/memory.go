package formats

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// TuneGC suits the garbage collector to a process that does nothing but index.
//
// Indexing keeps most of what it allocates, in large slices without pointers, so collecting often costs
// little and keeps the peak near what is live. A small file is done before the first collection is due.
func TuneGC() {
	const firstPercent = 850 // of 4 MiB
	debug.SetGCPercent(firstPercent)
	paceAfterNextGC()
}

// paceAfterNextGC lets garbage reach a share of the live heap, or a fixed size if that is more.
func paceAfterNextGC() {
	const leastPercent, leastGarbage = 10, 8 << 20
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(max(leastPercent, int(100*leastGarbage/max(live[0].Value.Uint64(), leastGarbage))))
		paceAfterNextGC()
	}, struct{}{})
}
