package model

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written for people: 512MiB, 16GiB.
type Size int64

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// UnmarshalText reads the value of a setting.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > math.MaxInt64/2 {
		return fmt.Errorf("%q is not a size; write one like 512MiB or 16GiB", text)
	}
	*s = Size(n)
	return nil
}
