package report

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/perfdata"
	"github.com/wherefrom/wherefrom/symbolize/stack"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// parsePerfData gives a stack for each distinct call chain of each process, weighted by its samples.
// A file is one image however many processes map it, for frames are placed by their offsets in it.
func parsePerfData(ctx context.Context, in *input) (*Parsed, error) {
	recording, err := perfdata.Open(in.data)
	if recording == nil {
		return nil, err
	}
	r := &sampleReader{recording: recording, places: map[perfdata.File]int{}, stacks: map[perfStackKey]int{}}
	if err := r.openImages(ctx, in); err != nil {
		return nil, err
	}
	if err := recording.Samples(func(s *perfdata.Sample) error { return r.add(ctx, s) }); err != nil {
		return nil, err
	}
	if len(r.Stacks) == 0 {
		return nil, fmt.Errorf("%w: this perf.data holds no samples; record for longer, and send the whole file", ErrNoStack)
	}
	for key, i := range r.stacks {
		if r.Stacks[i].Title = strings.TrimSpace(fmt.Sprintf("%s %d", key.thread, key.process)); len(r.events) > 1 {
			r.Stacks[i].Title += " " + key.event.Name
		}
	}
	if recording.CutOff {
		r.Warnings = append(r.Warnings, "the perf.data is cut off, so its last samples and its table of build IDs are missing; end perf with Ctrl-C or SIGTERM, not SIGKILL")
	}
	if recording.Lost > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("perf lost %d records; lower the rate with -F, or enlarge its buffers with -m", recording.Lost))
	}
	const uncaptured = "perf captured only the top of the stack; record more of it, as with --call-graph dwarf,32768"
	r.Warnings = append(r.Warnings, r.missing.warnings(r.Images, r.builds, r.samples, "samples", uncaptured)...)
	return new(r.Parsed), nil
}

type sampleReader struct {
	Parsed
	recording *perfdata.Recording
	places    map[perfdata.File]int // in Images, counted from 1
	builds    []*stack.Build
	stacks    map[perfStackKey]int
	events    []*perfdata.Event // the first two that have samples
	walker    *unwind.Walker
	missing   gaps

	samples, distinctFrames int

	// Of the current sample:
	process *perfdata.Process
	last    placedMapping
	walk    []unwind.Frame
	frames  []stack.Frame
	key     []byte
}

type perfStackKey struct {
	event          *perfdata.Event
	process        int
	thread, frames string
}

func (r *sampleReader) openImages(ctx context.Context, in *input) error {
	files, err := r.recording.Files()
	if err != nil {
		return err
	}
	for _, m := range files {
		image := stack.Image{BuildID: m.File.BuildID, Name: m.File.Path}
		if m.File.Path == perfdata.KernelPath {
			image.Base, image.Start, image.End = &m.Start, &m.Start, &m.End
		}
		r.Images = append(r.Images, image)
		r.places[m.File] = len(r.Images)
	}
	if r.builds, err = in.open(ctx, r.Images); err != nil {
		return err
	}
	for i, m := range files {
		if r.builds[i] != nil || m.File.BuildID != "" {
			continue
		}
		if r.builds[i], err = onlyFit(ctx, in.library, m, r.recording.Arch); err != nil {
			return err
		}
		if r.builds[i] != nil {
			r.Images[i].BuildID, r.Images[i].Presumed = string(r.builds[i].ID), true
			r.Warnings = append(r.Warnings, fmt.Sprintf("the recording has no build ID for %s; %s was taken, the only build of that name whose code has the mapped offset and size. Record with --buildid-mmap to be sure",
				stack.ModuleName(m.File.Path), r.builds[i].ID))
		}
	}
	return nil
}

// onlyFit finds the build of a library that has no ID in the recording, as perf leaves out those that only call chains touch.
func onlyFit(ctx context.Context, library Library, m *perfdata.Mapping, arch string) (fit *stack.Build, err error) {
	const mostBuilds = 50
	name := stack.ModuleName(m.File.Path)
	if name == "" {
		return nil, nil
	}
	candidates, err := library.List(ctx, Filter{Name: name, Limit: mostBuilds + 1})
	if stem, version, ok := strings.Cut(name, ".so."); ok && err == nil && len(candidates) == 0 {
		major, _, _ := strings.Cut(version, ".") // the mapped file has a longer version than its SONAME
		candidates, err = library.List(ctx, Filter{Name: stem + ".so." + major, Limit: mostBuilds + 1})
	}
	if err != nil || len(candidates) > mostBuilds {
		return nil, err
	}
	for _, c := range candidates {
		build, err := openBuild(ctx, library, string(c.BuildID))
		if err != nil || build == nil {
			return nil, err
		}
		summary := build.Index.Summary()
		if (arch == "" || summary.Arch == arch) && summary.HasCode && slices.ContainsFunc(summary.Segments, func(s symbolize.Segment) bool { return isMappedAs(s, m) }) {
			if fit != nil {
				return nil, nil
			}
			fit = build
		}
	}
	return fit, nil
}

func isMappedAs(s symbolize.Segment, m *perfdata.Mapping) bool {
	return s.Code && slices.ContainsFunc([]uint64{4 << 10, 16 << 10, 64 << 10}, func(page uint64) bool {
		start, end := uint64(s.Offset)&^(page-1), (uint64(s.Offset)+s.FileSize+page-1)&^(page-1)
		return start == uint64(m.Offset) && end-start == m.Size()
	})
}

func (r *sampleReader) add(ctx context.Context, s *perfdata.Sample) error {
	if r.samples++; len(r.events) < 2 && !slices.Contains(r.events, s.Event) {
		r.events = append(r.events, s.Event)
	}
	r.process, r.last, r.frames = s.Process, placedMapping{}, r.frames[:0]
	r.appendChain(s.Kernel)
	if err := r.appendUserFrames(ctx, s); err != nil {
		return err
	}

	r.key = r.key[:0]
	for i := range r.frames {
		f := &r.frames[i]
		r.key = append(binary.AppendUvarint(binary.LittleEndian.AppendUint64(r.key, uint64(f.Address)), uint64(f.Image)), byte(len(f.Role)))
	}
	key := perfStackKey{s.Event, s.Process.ID, s.Thread, string(r.key)}
	i, seen := r.stacks[key]
	if !seen {
		if r.distinctFrames += len(r.frames) + 1; r.distinctFrames > maxFrames {
			return tooManyFrames()
		}
		frames := append([]stack.Frame{}, r.frames...)
		for i := range frames {
			r.setOffset(&frames[i])
		}
		i, r.Stacks = len(r.Stacks), append(r.Stacks, stack.Stack{Unit: "samples", Frames: frames})
		r.stacks[key] = i
	}
	r.Stacks[i].Weight++
	return ctx.Err()
}

func (r *sampleReader) appendUserFrames(ctx context.Context, s *perfdata.Sample) (err error) {
	if !s.HasRegisters {
		r.appendChain(s.User)
		return nil
	}
	if r.walker == nil {
		if r.walker, err = unwind.NewWalker(r.recording.Arch); err != nil {
			return err
		}
	}
	if len(s.User) > 0 {
		s.Registers.PC = uint64(s.User[0])
		caller, found, err := r.walker.LeafCaller(ctx, r, s.Registers)
		if found && len(s.User) > 1 && s.User[1] != caller {
			s.User = slices.Insert(s.User, 1, caller)
		}
		r.appendChain(s.User)
		return err
	}
	var ending unwind.Ending
	const deepest = 8192 // perf captures less than 64 KB
	if r.walk, ending, err = r.walker.Walk(ctx, r.walk[:0], r, &s.Stack, s.Registers, deepest); err != nil {
		return err
	}
	for i := range r.walk {
		r.appendFrame(&r.walk[i])
	}
	r.missing.note(r.frames[len(r.frames)-len(r.walk):], ending)
	return nil
}

// appendChain takes one that the kernel walked by frame pointers.
func (r *sampleReader) appendChain(chain []symbolize.Address) {
	for i, address := range chain {
		if i == 0 {
			r.appendFrame(&unwind.Frame{Address: address, FoundBy: unwind.ByRegisters})
		} else {
			r.appendFrame(&unwind.Frame{Address: address, Return: true, FoundBy: unwind.ByFramePointer})
		}
	}
}

func (r *sampleReader) appendFrame(f *unwind.Frame) {
	frame := unwoundFrame(f)
	frame.Image = r.mappingAt(f.Instruction()).place
	r.frames = append(r.frames, frame)
}

// A placedMapping is a mapping with its image and build. The zero value stands for no mapping.
type placedMapping struct {
	*perfdata.Mapping
	place int
	build *stack.Build // nil unless it has the code
}

// mappingAt remembers its answer, since neighbouring frames are mostly in one file.
func (r *sampleReader) mappingAt(address symbolize.Address) *placedMapping {
	if r.last.Mapping != nil && r.last.Contains(address) {
		return &r.last
	}
	r.last = placedMapping{Mapping: r.process.Mapping(address)}
	if m := r.last.Mapping; m != nil {
		if r.last.place = r.places[m.File]; r.last.place == 0 {
			r.Images, r.builds = append(r.Images, stack.Image{Name: m.File.Path, BuildID: m.File.BuildID}), append(r.builds, nil)
			r.last.place, r.places[m.File] = len(r.Images), len(r.Images)
		}
		if build := r.builds[r.last.place-1]; build != nil && build.Index.Summary().HasCode {
			r.last.build = build
		}
	}
	return &r.last
}

func (r *sampleReader) setOffset(f *stack.Frame) {
	m := r.mappingAt((&unwind.Frame{Address: f.Address, Return: f.Role == stack.Return}).Instruction())
	if m.Mapping != nil && !m.File.Generated && m.File.Path != perfdata.KernelPath {
		f.Offset = new(m.Offset + symbolize.FileOffset(f.Address-m.Start))
	}
}

func (r *sampleReader) Code(address symbolize.Address) unwind.Code {
	m := r.mappingAt(address)
	if m.build != nil {
		offset := m.Offset + symbolize.FileOffset(address-m.Start)
		for _, s := range m.build.Index.Summary().Segments {
			if !s.Code || uint64(offset-s.Offset) >= s.FileSize {
				continue
			}
			if code, known := codeIn(m.build, r.recording.Arch, s.Address+symbolize.Address(offset-s.Offset)); known {
				return code
			}
		}
	}
	return unwind.Code{Executable: m.Mapping != nil}
}
