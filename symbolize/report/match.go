package report

import (
	"context"
	"errors"

	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A Library holds builds.
type Library interface {
	stack.Library
}

// A Selection names the builds of the modules for which a report has no ID.
type Selection struct {
	BuildIDs []string `json:"build_ids,omitempty"`
	Project  string   `json:"project,omitempty"`
	Version  string   `json:"version,omitempty"`
}

// open gives each image's build, or nil where there is none, as [Parsed.Resolve] will match them: by ID,
// else by name among the selected builds. An image with neither stands for the selected program.
func (in *input) open(ctx context.Context, images []stack.Image) ([]*stack.Build, error) {
	builds := make([]*stack.Build, len(images))
	for i := range images {
		build, err := in.library.Open(ctx, images[i].BuildID)
		if err != nil && !errors.Is(err, stack.ErrUnknownBuild) && !errors.Is(err, stack.ErrIndexing) {
			return nil, err
		}
		builds[i] = build
	}
	return builds, nil
}
