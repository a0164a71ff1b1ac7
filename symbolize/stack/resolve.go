package stack

import (
	"context"
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// Resolve decodes and resolves every stack. A build that the library lacks costs only its own entries.
func Resolve(ctx context.Context, library Library, request Request) (*Report, error) {
	s, err := openSpace(ctx, library, request.Images)
	if err != nil {
		return nil, err
	}
	report := &Report{Format: "stacks", Images: []ImageReport{}, Stacks: make([]Trace, len(request.Stacks))}
	for i := range request.Stacks {
		raw, trace := &request.Stacks[i], &report.Stacks[i]
		trace.Title, trace.Weight, trace.Unit = raw.Title, raw.Weight, raw.Unit
		if err := s.decode(ctx, raw, trace); err != nil {
			return nil, fmt.Errorf("stack %d: %w", i+1, err)
		}
	}
	for _, m := range s.images {
		report.Images = append(report.Images, ImageReport{Image: m.Image, Found: m.build != nil, Status: m.status, MatchedBy: "build_id"})
	}
	report.Warnings = s.warnings
	return report, nil
}

// decode fills in a trace from whichever list the stack holds.
func (s *space) decode(ctx context.Context, raw *Stack, trace *Trace) error {
	var decode func(context.Context, *Stack, *Trace) error
	lists := 0
	for _, kind := range []struct {
		given  bool
		decode func(context.Context, *Stack, *Trace) error
	}{
		{raw.Addresses != nil, s.decodeAddresses},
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
		return fmt.Errorf("%w: give exactly one of addresses, ghc_words, cost_centres, cost_centre_ids, ocaml_entries and events", symbolize.ErrInvalid)
	}
	return decode(ctx, raw, trace)
}

func (s *space) decodeAddresses(ctx context.Context, raw *Stack, trace *Trace) (err error) {
	queries := make([]index.Query, len(raw.Addresses))
	for i, address := range raw.Addresses {
		queries[i] = index.Query{Address: address, Return: i > 0 || raw.FirstIsReturn}
	}
	trace.Entries, err = s.locate(ctx, queries)
	return err
}
