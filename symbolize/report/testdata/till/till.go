// A program that logs its callers and then faults. Tests find the lines that they expect by the marks in comments.
package main

import (
	"fmt"
	"os"
	"runtime"
)

type drawer struct{ cents int }

func (d *drawer) count() int {
	return d.cents // @count
}

//go:noinline
func total[T interface{ count() int }](item T) int {
	return item.count() + 1 // @total
}

//go:noinline
func logCallers() {
	pcs := make([]uintptr, 16)
	fmt.Println("callers:", pcs[:runtime.Callers(1, pcs)]) // @callers
}

func audit() {
	logCallers() // @audit
}

func main() {
	if len(os.Args) > 1 {
		audit() // @log
		return
	}
	fmt.Println(total[*drawer](nil)) // @fault
}
