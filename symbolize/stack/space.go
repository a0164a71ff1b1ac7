package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A space is a process's images. It is the one place where run-time addresses become link-time ones.
type space struct {
	images   []*loadedImage
	warnings []string
}

type loadedImage struct {
	Image
	build  *Build           // nil unless the status is ok
	status symbolize.Status // of every address in it, if there is no build
	bias   symbolize.Address
}

func openSpace(ctx context.Context, library Library, images []Image) (*space, error) {
	s := &space{}
	for i, image := range images {
		if image.LoadBias != nil && image.Base != nil {
			return nil, fmt.Errorf("%w: image %d has both load_bias and base; give one", symbolize.ErrInvalid, i+1)
		}
		loaded := &loadedImage{Image: image, status: symbolize.StatusOK}
		build, err := library.Open(ctx, image.BuildID)
		switch {
		case errors.Is(err, ErrUnknownBuild):
			loaded.status = symbolize.StatusUnknownBuild
		case errors.Is(err, ErrIndexing):
			loaded.status = symbolize.StatusIndexing
		case err != nil:
			return nil, err
		default:
			loaded.build = build
		}
		loaded.bias = loaded.loadBias()
		s.images = append(s.images, loaded)
	}
	return s, nil
}

func (s *space) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

func (m *loadedImage) segments() []symbolize.Segment {
	if m.build == nil {
		return nil
	}
	return m.build.Index.Summary().Segments
}

func (m *loadedImage) loadBias() symbolize.Address {
	const pageSize = 0x1000
	switch segments := m.segments(); {
	case m.LoadBias != nil:
		return *m.LoadBias
	case m.Base == nil:
		return 0
	case len(segments) == 0:
		return *m.Base
	default:
		return *m.Base - segments[0].Address&^(pageSize-1)
	}
}

// holds reports whether a run-time address is in the image, and whether that is known or only possible.
func (m *loadedImage) holds(address symbolize.Address) (holds, known bool) {
	segments := m.segments()
	switch {
	case m.Start != nil && address < *m.Start, m.End != nil && address >= *m.End:
		return false, true
	case m.End != nil && (m.Start != nil || address >= m.bias):
		return true, true
	case len(segments) == 0:
		return address >= m.bias, false
	}
	extent := symbolize.Range{Start: segments[0].Address, End: segments[len(segments)-1].Range().End}
	return extent.Contains(address - m.bias), true
}

// find gives the image of a run-time address, or nil. Of images whose ends are unknown, the nearest below has it.
func (s *space) find(address symbolize.Address) (nearest *loadedImage) {
	for _, m := range s.images {
		holds, known := m.holds(address)
		if holds && known {
			return m
		}
		if holds && (nearest == nil || m.bias > nearest.bias) {
			nearest = m
		}
	}
	return nearest
}

// locate resolves queries about run-time addresses, with one lookup for each image.
func (s *space) locate(ctx context.Context, queries []index.Query) ([]Entry, error) {
	entries := make([]Entry, len(queries))
	byImage := map[*loadedImage][]int{}
	for i, q := range queries {
		entries[i].Address, entries[i].Status = q.Address, symbolize.StatusUnmapped
		m := s.find(q.Address)
		if m == nil && q.Return {
			m = s.find(q.Address - 1) // the call was the image's last instruction
		}
		if m != nil {
			byImage[m] = append(byImage[m], i)
		}
	}
	for m, places := range byImage {
		if m.build == nil {
			for _, i := range places {
				entries[i].Status, entries[i].BuildID = m.status, symbolize.BuildID(symbolize.NormalizeAlias(m.BuildID))
			}
			continue
		}
		linked := make([]index.Query, len(places))
		for j, i := range places {
			linked[j] = index.Query{Address: queries[i].Address - m.bias, Return: queries[i].Return}
		}
		results, err := m.build.Index.Resolve(ctx, linked)
		if err != nil {
			return nil, err
		}
		for j, i := range places {
			entries[i].Location, entries[i].BuildID = *results.At(j), m.build.ID
			entries[i].Address, entries[i].Frames = queries[i].Address, slices.Clone(entries[i].Frames)
		}
	}
	return entries, nil
}
