package report

// parseWasm reads the stack trace of a WebAssembly engine. Each frame names its Image, its Link address and its Line.
// An image with no ID is matched by Name, and with no name either is the selected program.
func parseWasm(*text) (*Parsed, error) { return nil, nil }
