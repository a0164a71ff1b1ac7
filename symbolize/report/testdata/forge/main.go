// Forge faults in a method, so that with GOTRACEBACK=crash its core has signal frames and a panic.
package main

import "os"

type anvil struct{ weight int }

//go:noinline
func (a *anvil) strike() int {
	return a.weight
}

//go:noinline
func shape(a *anvil) int {
	return a.strike() + 1
}

func main() {
	os.Exit(shape(nil))
}
