// Package golang reads Go's table.
package golang

import (
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Read adds a program's entries.
func Read(*index.Builder, *object.Program) error { return nil }
