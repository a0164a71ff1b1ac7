package report

import "context"

// parsePerfData reads what perf record wrote. Each process has its own images, placed by Mappings and told
// apart by Process; a stack names its Process, or each of its frames its Image.
func parsePerfData(context.Context, *input) (*Parsed, error) { return nil, nil }
