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
		trace.Title, trace.Weight, trace.Unit, trace.Series = raw.Title, raw.Weight, raw.Unit, raw.Series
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
		{raw.Frames != nil, s.decodeFrames},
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

func (s *space) decodeFrames(ctx context.Context, raw *Stack, trace *Trace) error {
	for _, f := range raw.Frames {
		entry := Entry{Location: symbolize.Location{Address: f.Address, Status: symbolize.StatusUnmapped}}
		for i, m := range s.images {
			if f.Image != i+1 && (f.Image != 0 || m.Process != raw.Process) || m.build == nil {
				continue
			}
			address, ok := m.Link(m.build, f.Address)
			if !ok {
				continue
			}
			location, err := m.build.Index.Locate(ctx, index.Query{Address: address, Return: f.Role == Return})
			if err != nil {
				return err
			}
			entry.Location, entry.BuildID, entry.Image = *location, m.build.ID, i+1
			break
		}
		if f.Known != nil {
			entry.Status, entry.Frames = symbolize.StatusOK, f.Known
		}
		entry.Address, entry.TailCall, entry.SignalFrame, entry.FoundBy = f.Address, f.TailCall, f.SignalFrame, f.FoundBy
		trace.Entries = append(trace.Entries, entry)
	}
	return nil
}
