package stack

import (
	"context"
	"errors"
)

// A GHCFrame is what an entry of a GHC stack has beside its location.
type GHCFrame struct {
	Word      int    `json:"word"`
	Size      int    `json:"size"`
	FrameType string `json:"frame_type"`
}

func (s *space) decodeGHCWords(context.Context, *Stack, *Trace) error { return errors.ErrUnsupported }
func (s *space) decodeCostCentres(context.Context, *Stack, *Trace) error {
	return errors.ErrUnsupported
}
func (s *space) decodeCostCentreIDs(context.Context, *Stack, *Trace) error {
	return errors.ErrUnsupported
}
