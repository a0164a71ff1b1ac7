package profile

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// WritePprof writes a gzipped profile.proto that holds its names and lines, so that `go tool pprof` needs
// no binary. Each unit among the stacks is a sample type, and a stack's title is its label "title".
func WritePprof(w io.Writer, report *stack.Report) error {
	b := pprofBuilder{
		report:    report,
		mappings:  map[symbolize.BuildID]*profile.Mapping{},
		functions: map[profile.Function]*profile.Function{},
		locations: map[string]*profile.Location{},
	}
	var units []string
	for i := range report.Stacks {
		if unit := unitOf(&report.Stacks[i]); !slices.Contains(units, unit) {
			units, b.SampleType = append(units, unit), append(b.SampleType, sampleType(unit))
		}
	}
	// Viewers take the first mapping for the program.
	for i := range report.Images {
		if image := &report.Images[i]; image.Found {
			b.mapping(symbolize.BuildID(symbolize.NormalizeAlias(image.BuildID)))
			break
		}
	}
	for i := range report.Stacks {
		t := &report.Stacks[i]
		sample := &profile.Sample{Value: make([]int64, len(units)), Location: make([]*profile.Location, len(t.Entries))}
		sample.Value[slices.Index(units, unitOf(t))] = weight(t)
		if t.Title != "" {
			sample.Label = map[string][]string{"title": {t.Title}}
		}
		for j := range t.Entries {
			sample.Location[j] = b.location(&t.Entries[j])
		}
		b.Sample = append(b.Sample, sample)
	}
	b.Comments = report.Warnings
	return b.Write(w)
}

func unitOf(t *stack.Trace) string { return cmp.Or(t.Unit, "samples") }

func sampleType(unit string) *profile.ValueType {
	switch unit {
	case "bytes":
		return &profile.ValueType{Type: "space", Unit: unit}
	case "nanoseconds", "microseconds", "milliseconds", "seconds":
		return &profile.ValueType{Type: "time", Unit: unit}
	}
	return &profile.ValueType{Type: unit, Unit: "count"}
}

type pprofBuilder struct {
	profile.Profile
	report    *stack.Report
	mappings  map[symbolize.BuildID]*profile.Mapping
	functions map[profile.Function]*profile.Function
	locations map[string]*profile.Location

	key   []byte
	lines []profile.Line
}

// mapping spans a build's addresses in all processes. It claims to be symbolized, so that viewers leave it alone.
func (b *pprofBuilder) mapping(id symbolize.BuildID) *profile.Mapping {
	m := b.mappings[id]
	if m == nil {
		m = &profile.Mapping{ID: uint64(len(b.Mapping) + 1), BuildID: string(id), HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
		if i := slices.IndexFunc(b.report.Images, func(r stack.ImageReport) bool { return symbolize.NormalizeAlias(r.BuildID) == string(id) }); i >= 0 && id != "" {
			m.File = b.report.Images[i].Name
		}
		b.mappings[id], b.Mapping = m, append(b.Mapping, m)
	}
	return m
}

func (b *pprofBuilder) function(f *symbolize.Frame) *profile.Function {
	// With no system name, viewers do not try to demangle it over the name.
	key := profile.Function{Name: frameName(f), Filename: f.Span.File}
	function := b.functions[key]
	if function == nil {
		function = new(key)
		function.ID = uint64(len(b.Function) + 1)
		b.functions[key], b.Function = function, append(b.Function, function)
	}
	return function
}

// location goes by the frames too, since an address has other frames as a return address than as an exact one.
func (b *pprofBuilder) location(e *stack.Entry) *profile.Location {
	m, address := b.mapping(e.BuildID), uint64(e.Address)
	b.key, b.lines = binary.AppendUvarint(binary.AppendUvarint(b.key[:0], m.ID), address), b.lines[:0]
	for i := range e.Frames {
		f := &e.Frames[i]
		line := profile.Line{Function: b.function(f), Line: int64(f.Span.Line), Column: int64(f.Span.Column)}
		b.key, b.lines = binary.AppendUvarint(binary.AppendUvarint(b.key, line.Function.ID), uint64(line.Line)), append(b.lines, line)
	}
	l := b.locations[string(b.key)]
	if l == nil {
		l = &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: m, Address: address, Line: slices.Clone(b.lines)}
		b.locations[string(b.key)], b.Location = l, append(b.Location, l)
		if m.Limit == 0 || address < m.Start {
			m.Start = address
		}
		m.Limit = max(m.Limit, address+1)
	}
	return l
}
