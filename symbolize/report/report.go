// Package report reads crash texts, cores and profiles as they came, and resolves their stacks.
//
// A format is one parser that yields images and raw stacks. [Parse] finds the parser; [Parsed.Resolve]
// matches the images to builds and resolves the stacks, in the same way for every format.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// ErrNoStack means that an input holds no stack in any format that is read.
var ErrNoStack = errors.New("no stack found")

const formatList = "glibc backtraces, sanitizer reports, Rust backtraces (RUST_BACKTRACE=full), Go tracebacks and runtime.Callers lists, " +
	"gdb, eu-stack, perf script, the kernel's segfault line, bare addresses with or without /proc/PID/maps, GHC's +RTS -xc, " +
	"Apple crash reports, WebAssembly stack traces, ELF cores, perf.data, pprof profiles, and GHC heap profiles and eventlogs"

// Parsed is a report's images and raw stacks. Its JSON holds nothing else of a core's memory or of a log, and
// can be stored and resolved again when more builds have come.
type Parsed struct {
	// Format is the parser's name, unless the parser sets another.
	Format string `json:"format"`
	stack.Request
	Warnings []string  `json:"warnings,omitempty"`
	Builds   Selection `json:"builds,omitzero"`

	log []string // a text's lines, for annotating
}

// An input is what the parser of a file format is given.
type input struct {
	// data may be mapped, and is gone after the parser returns: what it gives back must not share these bytes.
	data    []byte
	library Library
	builds  Selection
}

// Every parser gives nil and no error for an input of another format.
var (
	fileFormats = []struct {
		name  string
		parse func(context.Context, *input) (*Parsed, error)
	}{
		{"core", parseCore}, {"perf.data", parsePerfData}, {"pprof", parsePprof}, {"ghc-heap", parseHeap}, {"stacks", parseRequest},
	}
	textFormats = []struct {
		name  string
		parse func(*text) (*Parsed, error)
	}{
		{"apple", parseApple}, {"wasm", parseWasm}, {"log", parseLog},
	}
)

// DefaultMaxText is the size of the largest text that [Parse] reads.
const DefaultMaxText = 64 << 20

// Parse reads a report of any format. It needs the library only to unwind cores and profiles.
func Parse(ctx context.Context, library Library, data []byte, builds Selection) (*Parsed, error) {
	return ParseLimited(ctx, library, data, builds, DefaultMaxText)
}

// ParseLimited is [Parse] with another limit on the size of a text.
func ParseLimited(ctx context.Context, library Library, data []byte, builds Selection, maxText int64) (*Parsed, error) {
	for _, f := range fileFormats {
		p, err := f.parse(ctx, &input{data, library, builds})
		if err != nil {
			return nil, err
		}
		if p != nil {
			p.Format, p.Builds = cmp.Or(p.Format, f.name), builds
			return p, nil
		}
	}
	if what := describeBinary(data); what != "" {
		return nil, fmt.Errorf("%w: this is %s; the formats that are read are %s", ErrNoStack, what, formatList)
	}
	t, err := newText(data, maxText)
	if err != nil {
		return nil, err
	}
	for _, f := range textFormats {
		p, err := f.parse(t)
		if err != nil {
			return nil, err
		}
		if p != nil {
			p.Format, p.Builds, p.log = cmp.Or(p.Format, f.name), builds, t.shown
			return p, nil
		}
	}
	return nil, fmt.Errorf("%w in the text; the formats that are read are %s", ErrNoStack, formatList)
}

// Resolve matches the images to builds and resolves every stack. It does not change p.
func (p *Parsed) Resolve(ctx context.Context, library Library) (*stack.Report, error) {
	m, err := newMatcher(ctx, library, p.Builds)
	if err != nil {
		return nil, err
	}
	request := p.Request
	var matches []match
	if request.Images, matches, err = m.matchAll(ctx, p.Images); err != nil {
		return nil, err
	}
	var misfits []string
	if strings.Contains(p.Format, formatXC) {
		if request.Stacks, misfits, err = placeCostCentres(ctx, library, request); err != nil {
			return nil, err
		}
	}
	report, err := stack.Resolve(ctx, library, request)
	if err != nil {
		return nil, err
	}
	unmatched, err := m.explain(ctx, report.Images, matches)
	report.Format, report.Log, report.Warnings = p.Format, p.log, slices.Concat(misfits, report.Warnings, unmatched, p.Warnings)
	return report, err
}
