package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/core"
	"github.com/wherefrom/wherefrom/symbolize/stack"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// parseCore unwinds every thread of an ELF core, the crashed one first.
func parseCore(ctx context.Context, in *input) (*Parsed, error) {
	dump, err := core.Open(in.data)
	if dump == nil {
		return nil, err
	}
	walker, err := unwind.NewWalker(dump.Arch)
	if err != nil {
		return nil, err
	}
	walker.SignatureMask = cmp.Or(dump.SignatureMask, walker.SignatureMask)
	space, err := openCoreSpace(ctx, in, dump)
	if err != nil {
		return nil, err
	}

	p := &Parsed{Request: stack.Request{Images: space.images}}
	var missing gaps
	room := maxFrames
	for i, thread := range dump.Threads {
		// A runaway recursion leaves half of the room to the threads after it.
		walk, ending, err := walker.Walk(ctx, nil, space, dump, thread.Registers, max(room/2, 1))
		if err == nil {
			walk, err = unwind.WithTailCalls(ctx, walk)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		s := stack.Stack{Title: fmt.Sprintf("thread %d", thread.ID), Frames: make([]stack.Frame, len(walk))}
		if i == 0 && dump.Cause() != "" {
			s.Title += fmt.Sprintf(" (crashed: %s)", dump.Cause())
		}
		for j := range walk {
			s.Frames[j] = unwoundFrame(&walk[j])
			s.Frames[j].Image = space.find(walk[j].Instruction())
		}
		missing.note(s.Frames, ending)
		p.Stacks, room = append(p.Stacks, s), room-len(walk)
	}
	if dump.FullSize > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the core is cut off after %d of %d bytes; check `ulimit -c`, systemd's ProcessSizeMax and the disk", len(in.data), dump.FullSize))
	}
	p.Warnings = append(p.Warnings, missing.warnings(space.images, space.builds, len(dump.Threads), "threads", "the core does not hold the rest of the stack")...)
	return p, nil
}

// A coreSpace is a dumped process's images with their builds.
type coreSpace struct {
	dump      *core.Core
	images    []stack.Image
	builds    []*stack.Build
	byAddress []int
}

func openCoreSpace(ctx context.Context, in *input, dump *core.Core) (s *coreSpace, err error) {
	s = &coreSpace{dump: dump}
	for i, m := range dump.Images {
		s.images = append(s.images, stack.Image{BuildID: m.BuildID, Name: m.Path, Base: &m.Start, Start: &m.Start, End: &m.End})
		s.byAddress = append(s.byAddress, i)
	}
	slices.SortFunc(s.byAddress, func(a, b int) int { return cmp.Compare(dump.Images[a].Start, dump.Images[b].Start) })
	s.builds, err = in.open(ctx, s.images)
	return s, err
}

// find gives the place of an address's image, counted from 1, or 0.
func (s *coreSpace) find(address symbolize.Address) int {
	n := sort.Search(len(s.byAddress), func(n int) bool { return s.dump.Images[s.byAddress[n]].Start > address })
	if n == 0 || !s.dump.Images[s.byAddress[n-1]].Contains(address) {
		return 0
	}
	return s.byAddress[n-1] + 1
}

func (s *coreSpace) Code(address symbolize.Address) unwind.Code {
	if place := s.find(address); place > 0 && s.builds[place-1] != nil {
		build := s.builds[place-1]
		link, _ := s.images[place-1].Link(build, address)
		if code, known := codeIn(build, s.dump.Arch, link); known {
			return code
		} else if code.Index != nil {
			return unwind.Code{}
		}
	}
	return unwind.Code{Executable: s.dump.MayBeCode(address)}
}
