package stack

import (
	"context"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
)

// Resolve decodes and resolves every stack. A build that the library lacks costs only its own entries.
func Resolve(ctx context.Context, library Library, request Request) (*Report, error) {
	s, err := openSpace(ctx, library, request.Images)
	if err != nil {
		return nil, err
	}
	report := &Report{Format: "stacks", Stacks: make([]Trace, len(request.Stacks))}
	var walks []*walk
	for i := range request.Stacks {
		raw, trace := &request.Stacks[i], &report.Stacks[i]
		trace.Title, trace.Weight, trace.Unit, trace.Series = raw.Title, raw.Weight, raw.Unit, raw.Series
		if err := s.decode(ctx, raw, trace, &walks); err != nil {
			return nil, fmt.Errorf("stack %d: %w", i+1, err)
		}
	}
	if err := s.resolveWalks(ctx, walks); err != nil {
		return nil, err
	}
	reader := newReader(s)
	for i := range report.Stacks {
		reader.read(&report.Stacks[i])
	}
	report.Images, report.Warnings = s.describeImages(report.Stacks), s.warnings
	return report, nil
}

// decode fills in a trace from whichever list the stack holds. Native frames join the walks instead.
func (s *space) decode(ctx context.Context, raw *Stack, trace *Trace, walks *[]*walk) error {
	queue := func(context.Context, *Stack, *Trace) error {
		for i := range raw.Frames {
			if err := raw.Frames[i].check(len(s.images)); err != nil {
				return err
			}
		}
		*walks = append(*walks, newWalk(raw, trace))
		return nil
	}
	var decode func(context.Context, *Stack, *Trace) error
	lists := 0
	for _, kind := range []struct {
		given  bool
		decode func(context.Context, *Stack, *Trace) error
	}{
		{raw.Addresses != nil, queue},
		{raw.Frames != nil, queue},
		{raw.GHCWords != nil, s.decodeGHCWords},
		{raw.CostCentres != nil, s.decodeCostCentres},
		{raw.CostCentreIDs != nil, s.decodeCostCentreIDs},
		{raw.OCamlEntries != nil, s.decodeOCamlEntries},
		{raw.Events != nil, s.decodeEvents},
	} {
		if kind.given {
			decode, lists = kind.decode, lists+1
		}
	}
	if lists != 1 {
		return fmt.Errorf("%w: give exactly one of addresses, frames, ghc_words, cost_centres, cost_centre_ids, ocaml_entries and events", symbolize.ErrInvalid)
	}
	return decode(ctx, raw, trace)
}

func (s *space) describeImages(traces []Trace) []ImageReport {
	images := make([]ImageReport, len(s.images))
	for i, m := range s.images {
		r := &images[i]
		*r = ImageReport{Image: m.Image, Found: m.build != nil, Status: m.status, Fit: m.fit.verdict(), BaseInferred: m.inferred}
		if m.BuildID != "" {
			r.MatchedBy = MatchedByID
		}
		if m.inferred {
			r.LoadBias = &m.bias
		}
	}
	for i := range traces {
		for j := range traces[i].Entries {
			if n := traces[i].Entries[j].Image; n > 0 {
				images[n-1].Entries++
			}
		}
	}
	return images
}
