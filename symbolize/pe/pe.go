// Package pe reads pe files.
package pe

import (
	"github.com/wherefrom/wherefrom/symbolize/object"
)

// Open reads a file's headers.
func Open(object.Input) ([]*object.File, error) { return nil, nil }
