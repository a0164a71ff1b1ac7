// Package report reads crash texts, cores and profiles as they came, and resolves their stacks.
//
// A format is one parser that yields images and raw stacks. [Parse] finds the parser; [Parsed.Resolve]
// matches the images to builds and resolves the stacks, in the same way for every format.
package report

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// ErrNoStack means that an input holds no stack in any format that is read.
var ErrNoStack = errors.New("no stack found")

// Parsed is a report's images and raw stacks. It holds nothing else of a core's memory or of a log, and
// can be stored as JSON and resolved again when more builds have come.
type Parsed struct {
	// Format is the parser's name, unless the parser sets another.
	Format string `json:"format"`
	stack.Request
	Warnings []string  `json:"warnings,omitempty"`
	Builds   Selection `json:"builds,omitzero"`
}

// An input is what the parser of a file format is given.
type input struct {
	// data may be mapped, and is gone after the parser returns: what it gives back must not share these bytes.
	data    []byte
	library Library
	builds  Selection
}

// A text is what the parser of a text format is given.
type text struct {
	// lines have no line ends, colour codes, log prefixes or white space around them. A frame that was
	// read from lines[i] has Line i+1.
	lines []string
}

// Every parser gives nil and no error for an input of another format.
var (
	fileFormats = []struct {
		name  string
		parse func(context.Context, *input) (*Parsed, error)
	}{
		{"core", parseCore}, {"perf.data", parsePerfData}, {"pprof", parsePprof}, {"ghc-heap", parseHeap},
	}
	textFormats = []struct {
		name  string
		parse func(*text) (*Parsed, error)
	}{
		{"apple", parseApple}, {"wasm", parseWasm},
	}
)

// Parse reads a report of any format. It needs the library only to unwind cores and profiles.
func Parse(ctx context.Context, library Library, data []byte, builds Selection) (*Parsed, error) {
	finish := func(p *Parsed, name string) *Parsed {
		if p != nil {
			if p.Builds = builds; p.Format == "" {
				p.Format = name
			}
		}
		return p
	}
	for _, f := range fileFormats {
		if p, err := f.parse(ctx, &input{data, library, builds}); p != nil || err != nil {
			return finish(p, f.name), err
		}
	}
	t := &text{}
	for line := range strings.Lines(string(data)) {
		t.lines = append(t.lines, strings.TrimSpace(line))
	}
	for _, f := range textFormats {
		if p, err := f.parse(t); p != nil || err != nil {
			return finish(p, f.name), err
		}
	}
	return nil, fmt.Errorf("%w in the report", ErrNoStack)
}

// Resolve matches the images to builds and resolves every stack. It does not change p.
func (p *Parsed) Resolve(ctx context.Context, library Library) (*stack.Report, error) {
	report, err := stack.Resolve(ctx, library, p.Request)
	if err != nil {
		return nil, err
	}
	report.Format, report.Warnings = p.Format, append(report.Warnings, p.Warnings...)
	return report, nil
}
