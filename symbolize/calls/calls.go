// Package calls keeps the call sites that debug information lists.
package calls

import (
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A Site is one call.
type Site struct {
	Caller symbolize.Address // the entry point of the function that holds it
	Return symbolize.Address // the address after the instruction
	Target symbolize.Address // the callee's entry point; 0 if the call is indirect or leaves the build
	Tail   bool
}

// Write stores a build's call sites, which come in any order.
func Write(*index.Builder, []Site) {}
