package stack

import (
	"context"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
)

// placeByBands places the images of a heap profile, and tests their builds. A band is the start of an info table
// and follows no call, so what places a stack's images would say nothing here.
func (s *space) placeByBands(ctx context.Context, walks []*walk) error {
	var addresses []symbolize.Address
	number := 0 // a heap profile is of one process
	for _, w := range walks {
		if len(w.raw.Series) > 0 && len(w.steps) == 1 {
			addresses, w.trace.layout = append(addresses, w.steps[0].Address), appendBand
			number = w.raw.Process
		}
	}
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	before := len(s.warnings)
	for _, m := range s.images {
		if len(addresses) > 0 && m.build != nil && m.InferBase && !m.placed {
			m.InferBase = false
			if err := s.placeImageByBands(ctx, m, addresses); err != nil {
				return err
			}
		}
	}
	clear(s.searched)
	strays := slices.DeleteFunc(addresses, func(a symbolize.Address) bool { return a == 0 || s.in(number).find(a) != nil })
	if len(strays) > 0 && len(s.warnings) == before {
		s.warn("%d bands are in none of the builds that were named; if the program is linked dynamically, upload and name its Haskell libraries too", len(strays))
	}
	return nil
}

func (s *space) placeImageByBands(ctx context.Context, m *loadedImage, addresses []symbolize.Address) error {
	bands, err := ghc.LoadBands(ctx, m.build.Index)
	switch segments := m.segments(); {
	case err != nil:
		return err
	case bands == nil && !m.summary().HasCode:
		s.warn("build %s has only a debug file, and info tables are in the code; upload the executable", m.build.ID)
	case bands == nil && m.Name == "":
		s.warn("build %s is no Haskell program; name the build that wrote the profile", m.build.ID)
	case bands == nil:
	case extent(segments).Start != 0: // it is linked for a fixed address
		// Tables lie so close that some bands fit any build. One that does not is proof enough.
		i := slices.IndexFunc(addresses, func(a symbolize.Address) bool { return extent(segments).Contains(a) && !bands.Has(a) })
		if m.placed = i < 0; !m.placed {
			s.warn("WRONG BUILD: %s did not write this profile, so its names are withheld: the band %s is the start of none of its info tables; name the build that ran", m.build.ID, addresses[i])
		}
	default:
		if m.bias, m.placed = bands.InferBias(addresses); !m.placed && m.Name == "" {
			s.warn("the profile does not say where build %s was loaded, and its bands fit no one place; name the build that ran, or send the eventlog (+RTS -l), which names its own bands", m.build.ID)
		}
		m.inferred = m.placed
	}
	return nil
}
