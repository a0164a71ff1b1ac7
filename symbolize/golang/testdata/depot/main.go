// This program prints what its own runtime says of every address in some of its functions.
package main

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"sort"

	route "example.com/depot/route.v2"
)

type truck struct{ stops []int }

func (t *truck) last() (int, bool) {
	if len(t.stops) == 0 {
		return 0, false
	}
	return route.Toll(t.stops[len(t.stops)-1], ""), true
}

//go:noinline
func (t *truck) cost(_ string, extra map[string]int) (total int, err error) {
	if n, ok := t.last(); ok {
		total = n
	}
	return total + extra["fee"] + route.Sum(t.stops, func(km int) int { return route.Toll(km, "day") }), nil
}

func main() {
	fmt.Fprintln(os.Stderr, len(os.Args))
	_, _ = (&truck{[]int{len(os.Args)}}).cost("", nil)
	base := reflect.ValueOf(main).Pointer()
	for _, f := range []any{(*truck).cost, sort.Ints, fmt.Fprintln, runtime.GC, runtime.Stack} {
		entry := reflect.ValueOf(f).Pointer()
		for pc := entry; runtime.FuncForPC(pc+1) != nil && runtime.FuncForPC(pc+1).Entry() == entry; pc++ {
			// The second address makes the runtime list the callers that the first was inlined into.
			frames := runtime.CallersFrames([]uintptr{pc + 1, base + 1})
			fmt.Print(int(pc - base))
			for frame, more := frames.Next(); more; frame, more = frames.Next() {
				fmt.Printf("\t%s\t%s\t%d", frame.Function, frame.File, frame.Line)
			}
			fmt.Println()
		}
	}
}
