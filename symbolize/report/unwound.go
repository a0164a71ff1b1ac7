package report

import (
	"fmt"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// maxFrames bounds the frames of a core's threads, or of a profile's distinct stacks.
const maxFrames = 2_000_000

func tooManyFrames() error {
	return fmt.Errorf("%w: the profile's distinct stacks have over %d frames; record for a shorter time, or fewer processes", symbolize.ErrTooLarge, maxFrames)
}

func unwoundFrame(f *unwind.Frame) stack.Frame {
	frame := stack.Frame{Address: f.Address, SignalFrame: f.Signal, TailCall: f.FoundBy == unwind.ByCallSites, FoundBy: string(f.FoundBy)}
	if f.Return {
		frame.Role = stack.Return
	}
	return frame
}

// codeIn is what an unwinder needs to know of a link-time address. The build may be nil.
func codeIn(build *stack.Build, arch string, link symbolize.Address) (code unwind.Code, known bool) {
	if build == nil || build.Index.Summary().Arch != arch {
		return code, false
	}
	return unwind.Code{Index: build.Index, Link: link, Executable: true}, build.Index.Summary().Code.Contains(link)
}

// A gap is a reason why stacks may lack frames: an image, counted from 1, or 0 for code in none, that had no rule for one of them.
type gap struct {
	image  int
	ending unwind.Ending
}

// gaps counts the stacks that each gap affects, in order of first appearance.
type gaps struct {
	order  []gap
	stacks map[gap]int
}

// note takes one walk, whose frames have been placed in images.
func (g *gaps) note(frames []stack.Frame, ending unwind.Ending) {
	found := gap{ending: ending}
	if ending == unwind.NoRule {
		found.image = frames[len(frames)-1].Image
	}
	for i := len(frames) - 1; i > 0; i-- {
		if frames[i].FoundBy == string(unwind.ByFramePointer) {
			found = gap{frames[i-1].Image, unwind.NoRule}
		}
	}
	if found.ending == unwind.Complete {
		return
	}
	if g.stacks == nil {
		g.stacks = map[gap]int{}
	}
	if g.stacks[found]++; g.stacks[found] == 1 {
		g.order = append(g.order, found)
	}
}

// warnings words the gaps. Stacks is what to call them, and uncaptured says why their memory would be missing.
func (g *gaps) warnings(images []stack.Image, builds []*stack.Build, total int, stacks, uncaptured string) (warnings []string) {
	for _, found := range g.order {
		var cause string
		switch found.ending {
		case unwind.NoMemory:
			cause = "end early: " + uncaptured
		case unwind.Overwritten:
			cause = "end early: where a return address belongs the stack holds something else, as after a buffer overflow"
		case unwind.TooDeep:
			cause = "end early: the stack loops, or is past the limit on frames, which for one thread is at most 1,000,000"
		default:
			cause = "may lack frames: " + whyNoRule(found.image, images, builds)
		}
		warnings = append(warnings, fmt.Sprintf("%d of %d %s %s", g.stacks[found], total, stacks, cause))
	}
	return warnings
}

func whyNoRule(place int, images []stack.Image, builds []*stack.Build) string {
	if place == 0 || strings.HasPrefix(images[place-1].Name, "/tmp/perf-") {
		return "generated code, and other code that is in no file, can only be passed by frame pointers"
	}
	image, build := &images[place-1], builds[place-1]
	name := stack.ModuleName(image.Name)
	switch name {
	case "":
		name = "the program"
	case "[vdso]":
		return "the kernel's vDSO can only be passed by frame pointers"
	}
	switch {
	case build == nil && image.BuildID != "":
		return fmt.Sprintf("the unwind rules of %s are missing; upload its build %s and send the file again", name, image.BuildID)
	case build == nil:
		return fmt.Sprintf("the unwind rules of %s are missing; upload it, name its build and send the file again", name)
	case !build.Index.Summary().HasCode:
		return fmt.Sprintf("only the debug file of %s was uploaded, and the unwind rules are in the executable; upload that and send the file again", name)
	}
	return fmt.Sprintf("some code of %s has no unwind rules; build it with -fasynchronous-unwind-tables", name)
}
