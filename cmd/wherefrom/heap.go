package main

import "runtime"

// ballast counts as live but is never touched, so it takes no memory. Without it a new server
// collects garbage twice during its first lookup.
var ballast []byte

// prepareHeap gets the pages that a first lookup decodes its blocks into, which would else be a third of its time.
func prepareHeap() {
	ballast = make([]byte, 16<<20)
	clear(make([]byte, 8<<20))
	runtime.GC()
}
