// Package dwarf reads DWARF.
package dwarf

import (
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Read adds a program's entries.
func Read(*index.Builder, *object.Program) error { return nil }
