package report

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// maxProfileProto bounds a pprof profile once inflated, since decoding takes many times its size in memory.
const maxProfileProto = 64 << 20

// parsePprof gives a weighted stack for each sample. Profilers have already stepped their callers' addresses back.
func parsePprof(_ context.Context, in *input) (*Parsed, error) {
	prof, err := decodePprof(in.data)
	if prof == nil {
		return nil, err
	}
	p := &Parsed{}
	places := map[*profile.Mapping]int{}
	for _, m := range prof.Mapping {
		image := stack.Image{BuildID: m.BuildID, Name: m.File}
		// Where a profiler could not read the mappings it makes up one, and the addresses stand as they are.
		if m.Start < m.Limit && m.Limit < math.MaxUint64 {
			image.Mappings = []stack.Mapping{{Start: symbolize.Address(m.Start), End: symbolize.Address(m.Limit), Offset: symbolize.FileOffset(m.Offset)}}
		}
		p.Images = append(p.Images, image)
		places[m] = len(p.Images)
	}
	if len(p.Images) == 0 {
		p.Images, places[nil] = []stack.Image{{}}, 1
	}
	frames := make(map[*profile.Location]stack.Frame, len(prof.Location))
	for _, l := range prof.Location {
		frame := stack.Frame{Address: symbolize.Address(l.Address), Known: knownFrames(l)}
		if l.Address != 0 {
			frame.Image = places[l.Mapping]
		}
		frames[l] = frame
	}

	value, unit := weightOf(prof)
	total, known := 0, 0
	for _, sample := range prof.Sample {
		if sample.Value[value] == 0 {
			continue
		}
		if total += len(sample.Location) + 1; total > maxFrames {
			return nil, tooManyFrames()
		}
		s := stack.Stack{Weight: sample.Value[value], Unit: unit, Frames: make([]stack.Frame, len(sample.Location))}
		for i, l := range sample.Location {
			s.Frames[i], known = frames[l], known+len(l.Line)
		}
		if known > 4*maxFrames { // one location may list any number of inlined functions
			return nil, tooManyFrames()
		}
		p.Stacks = append(p.Stacks, s)
	}
	if len(p.Stacks) == 0 {
		return nil, fmt.Errorf("%w: this pprof profile holds no samples; profile for longer", ErrNoStack)
	}
	return p, nil
}

// decodePprof reads profile.proto, gzipped or not, and the CPU and heap profiles of gperftools.
func decodePprof(data []byte) (*profile.Profile, error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		inflater, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, nil //nolint:nilerr // it is of another format
		}
		if data, err = io.ReadAll(io.LimitReader(inflater, maxProfileProto+1)); err != nil && startsAsProto(data) {
			return nil, fmt.Errorf("%w: the pprof profile cannot be inflated (%w); send the whole file", symbolize.ErrDamaged, err)
		}
	}
	const gperftoolsCPU = "\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00"
	isLegacy := bytes.HasPrefix(data, []byte(gperftoolsCPU)) || bytes.HasPrefix(data, []byte("heap profile:"))
	switch {
	case !isLegacy && !startsAsProto(data):
		return nil, nil
	case len(data) > maxProfileProto:
		return nil, fmt.Errorf("%w: a pprof profile may have %d MiB once inflated; profile for a shorter time", symbolize.ErrTooLarge, maxProfileProto>>20)
	}
	prof, err := profile.ParseData(bytes.Clone(data))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: the pprof profile cannot be read (%w); send the whole file", symbolize.ErrDamaged, err)
	case len(prof.SampleType) == 0:
		return nil, fmt.Errorf("%w: the pprof profile does not say what it counts", symbolize.ErrDamaged)
	}
	return prof, nil
}

// startsAsProto looks for what profilers write first: a sample type or period type, which is a short message
// that begins with its first field, or else the time or the empty string. No text starts so.
func startsAsProto(data []byte) bool {
	const sampleType, periodType, timeNanos, stringTable, firstField = 0x0a, 0x5a, 0x48, 0x32, 0x08
	const timeSize = 10
	if len(data) > timeSize && data[0] == timeNanos && data[timeSize-2] >= 0x80 && data[timeSize-1] < 0x20 {
		data = data[timeSize:]
	}
	return len(data) > 3 && ((data[0] == sampleType || data[0] == periodType) && data[1] < 16 && data[2] == firstField ||
		data[0] == stringTable && data[1] == 0 && data[3] != 0)
}

// weightOf picks the value that counts samples, or else the profile's default.
func weightOf(prof *profile.Profile) (value int, unit string) {
	value = len(prof.SampleType) - 1
	for _, name := range []string{prof.DefaultSampleType, "samples"} {
		if i := slices.IndexFunc(prof.SampleType, func(t *profile.ValueType) bool { return t.Type == name }); i >= 0 {
			value = i
		}
	}
	t := prof.SampleType[value]
	if t.Unit == "count" {
		return value, t.Type
	}
	return value, cmp.Or(t.Unit, t.Type)
}

func knownFrames(l *profile.Location) (frames []symbolize.Frame) {
	for i, line := range l.Line {
		if f := line.Function; f != nil {
			frame := symbolize.Frame{Name: f.Name, Symbol: f.SystemName, Kind: symbolize.KindFunction, Inlined: i < len(l.Line)-1, Origin: stack.OriginReport}
			if line.Line > 0 {
				frame.Span = symbolize.Span{File: f.Filename, Line: uint32(line.Line), Column: uint32(line.Column)}
			}
			frames = append(frames, frame)
		}
	}
	return frames
}
