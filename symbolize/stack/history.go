package stack

import (
	"context"
	"errors"
)

// Events is a call history, oldest first.
type Events []struct{}

// A History is what a call history leaves on the stack.
type History struct{}

func (s *space) decodeEvents(context.Context, *Stack, *Trace) error { return errors.ErrUnsupported }
