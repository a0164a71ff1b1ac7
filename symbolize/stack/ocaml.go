package stack

import (
	"context"
	"errors"
)

// OCamlEntries is the result of Printexc.raw_backtrace_entries.
type OCamlEntries []int64

func (s *space) decodeOCamlEntries(context.Context, *Stack, *Trace) error {
	return errors.ErrUnsupported
}
