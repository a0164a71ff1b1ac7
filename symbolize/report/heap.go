package report

import "context"

// parseHeap reads a GHC heap profile, a .hp file or an eventlog. Each band is a stack with Weight, Unit, Series and
// one of Frames, which has Known if the eventlog describes it. An image with no ID and no name is the selected program.
func parseHeap(context.Context, *input) (*Parsed, error) { return nil, nil }
