package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A space is the images of a request.
type space struct {
	images    []*loadedImage
	processes map[int][]*loadedImage
	searched  map[int]*process
	warnings  []string
}

func openSpace(ctx context.Context, library Library, images []Image) (*space, error) {
	s := &space{processes: map[int][]*loadedImage{}, searched: map[int]*process{}}
	opened := map[string]loadedImage{"": {status: symbolize.StatusUnknownBuild}}
	fits := map[*Build]*fit{}
	for i, image := range images {
		if image.LoadBias != nil && image.Base != nil {
			return nil, fmt.Errorf("%w: image %d has both load_bias and base; give one", symbolize.ErrInvalid, i+1)
		}
		m, ok := opened[image.BuildID]
		if !ok {
			var err error
			if m.build, m.status, err = open(ctx, library, image.BuildID); err != nil {
				return nil, err
			}
			opened[image.BuildID] = m
		}
		m.Image, m.number, m.system = image, i+1, IsSystemModule(image.Name)
		if m.build != nil {
			m.system = m.system || IsSystemModule(m.build.Name)
			if m.Presumed && fits[m.build] == nil {
				fits[m.build] = &fit{}
			}
			if m.Presumed {
				m.fit = fits[m.build]
			}
		}
		m.place()
		m.indexMappings()
		s.images, s.processes[m.Process] = append(s.images, &m), append(s.processes[m.Process], &m)
	}
	return s, nil
}

func open(ctx context.Context, library Library, id string) (*Build, symbolize.Status, error) {
	build, err := library.Open(ctx, id)
	switch {
	case errors.Is(err, ErrUnknownBuild):
		return nil, symbolize.StatusUnknownBuild, nil
	case errors.Is(err, ErrIndexing):
		return nil, symbolize.StatusIndexing, nil
	}
	return build, symbolize.StatusOK, err
}

// maxWarnings keeps a report with a fault in every stack readable.
const maxWarnings = 100

func (s *space) warn(format string, args ...any) {
	if len(s.warnings) >= maxWarnings {
		return
	}
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// locate resolves queries about run-time addresses, with one lookup for each build.
func (s *space) locate(ctx context.Context, p *process, queries []index.Query) ([]Entry, error) {
	frames := make([]Frame, len(queries))
	for i, q := range queries {
		if frames[i].Address = q.Address; q.Return {
			frames[i].Role = Return
		}
	}
	w := newWalk(&Stack{Frames: frames}, &Trace{})
	w.place(s, p)
	found, err := lookUp(ctx, []*walk{w})
	if err != nil {
		return nil, err
	}
	w.fill(found)
	return w.trace.Entries, nil
}
