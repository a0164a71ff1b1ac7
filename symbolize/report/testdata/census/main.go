// Census writes a profile of its goroutines, one of which waits in an inlined function.
package main

import (
	"os"
	"runtime/pprof"
)

var ready = make(chan bool)

func wait() {
	ready <- true
	select {}
}

func work() { wait() }

func main() {
	go work()
	<-ready
	if pprof.Lookup("goroutine").WriteTo(os.Stdout, 0) != nil {
		os.Exit(1)
	}
}
