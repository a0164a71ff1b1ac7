// Package ocaml reads OCaml's tables.
package ocaml

import (
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Read adds a program's entries.
func Read(*index.Builder, *object.Program) error { return nil }

// OpenBytecode reads a file's headers.
func OpenBytecode(object.Input) ([]*object.File, error) { return nil, nil }
