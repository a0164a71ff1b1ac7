package report

import (
	"context"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/heapprof"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// parseHeap reads a GHC heap profile, a .hp file or an eventlog. Each band is a stack of one frame.
func parseHeap(_ context.Context, in *input) (*Parsed, error) {
	profile, err := heapprof.Parse(in.data)
	if profile == nil {
		return nil, err
	}
	p := &Parsed{Format: "ghc-" + profile.Format, Warnings: profile.Warnings}
	p.Stacks = make([]stack.Stack, len(profile.Bands))
	for i, band := range profile.Bands {
		frame := stack.Frame{Address: band.Table}
		switch {
		case band.Table == 0:
			frame.Known = []symbolize.Frame{{Name: band.Name, Origin: stack.OriginReport}}
		case band.Frame != nil:
			frame.Known = []symbolize.Frame{*band.Frame}
		}
		if band.Table != 0 && p.Images == nil {
			p.Images = []stack.Image{{InferBase: true}} // neither format says which program ran, or where it was loaded
		}
		series := make([]stack.Sample, len(band.Series))
		for j, sample := range band.Series {
			series[j] = stack.Sample(sample)
		}
		p.Stacks[i] = stack.Stack{Title: band.Name, Weight: band.Peak, Unit: "bytes", Series: series, Frames: []stack.Frame{frame}}
	}
	return p, nil
}
