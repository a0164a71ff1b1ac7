package report

import "context"

// parseCore reads an ELF core. It lists the images, with build IDs and a Base or Mappings, gets their builds
// from [input.open], unwinds with [stack.Image.Link] and their indexes, and gives each thread as a stack of Frames.
func parseCore(context.Context, *input) (*Parsed, error) { return nil, nil }
