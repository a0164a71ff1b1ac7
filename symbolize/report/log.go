package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// logFormats may all occur in one log, as a handler's backtrace does with the kernel's line. Each claims the
// lines that it reads, so the more particular come first.
var logFormats = []struct {
	name string
	scan func(*logReader)
}{
	{"perf-script", scanPerfScript}, {"eu-stack", scanEuStack}, {"gdb", scanGDB}, {"sanitizer", scanSanitizer}, {"rust", scanRust},
	{"go", scanGo}, {"glibc", scanGlibc}, {"kernel", scanKernel}, {formatXC, scanXC},
}

// A logReader collects the stacks of a text.
type logReader struct {
	*text
	Parsed
	claimed   []bool
	images    map[imageKey]int
	maps      []memoryMap
	processes int
	frames    int // of bare lists, which alone can have more than one on a line
}

type imageKey struct {
	name, buildID string
	process       int
	place         symbolize.Address
}

// parseLog reads the texts of Linux programs and tools.
func parseLog(t *text) (*Parsed, error) {
	r := &logReader{text: t, claimed: make([]bool, len(t.lines)), images: map[imageKey]int{}}
	scanMaps(r)
	var formats []string
	for _, f := range logFormats {
		before := len(r.Stacks)
		if f.scan(r); len(r.Stacks) > before {
			formats = append(formats, f.name)
		}
	}
	before := len(r.Stacks)
	if scanBare(r); len(r.Stacks) > before {
		formats = append(formats, "addresses")
	}
	if r.frames > t.maxLines {
		return nil, tooLarge(int64(t.maxLines), "frames")
	}
	if len(r.Stacks) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(r.Stacks, func(a, b stack.Stack) int { return a.Frames[0].Line - b.Frames[0].Line })
	parsed := r.Parsed
	parsed.Format = strings.Join(formats, "+")
	return &parsed, nil
}

// unclaimed yields the lines that are not blank and that no format has read.
func (r *logReader) unclaimed(yield func(int, string) bool) {
	for i, line := range r.lines {
		if line != "" && !r.claimed[i] && !yield(i, line) {
			return
		}
	}
}

// following gives the next line that is not blank, or an empty one.
func (r *logReader) following(i int) (int, string) {
	for i++; i < len(r.lines); i++ {
		if r.lines[i] != "" {
			return i, r.lines[i]
		}
	}
	return i - 1, ""
}

// heading is the nearest line above that is words, unless a frame comes first.
func (r *logReader) heading(i int) string {
	const reach = 3
	for j := i - 1; j >= max(0, i-reach) && !r.claimed[j]; j-- {
		if line := r.lines[j]; strings.Trim(line, "=-*~_` ") != "" && !strings.HasPrefix(line, "```") {
			return line
		}
	}
	return ""
}

// image gives the number of an image, which it adds if that is new.
func (r *logReader) image(image stack.Image) int {
	key := imageKey{name: image.Name, buildID: image.BuildID, process: image.Process}
	if place := cmp.Or(image.LoadBias, image.Base); place != nil {
		key.place = *place + 1
	} else if len(image.Mappings) > 0 {
		key.place = image.Mappings[0].Start + 1
	}
	if r.images[key] == 0 {
		r.Images = append(r.Images, image)
		r.images[key] = len(r.Images)
	}
	return r.images[key]
}

// newProcess gives a number to an address space.
func (r *logReader) newProcess() int {
	r.processes++
	return r.processes
}

// A stackBuilder is the stack that a format is in the middle of.
type stackBuilder struct {
	*logReader
	stack.Stack
	// finish, if set, is given each stack before it is added, and may empty it.
	finish func(*stack.Stack)
}

// add claims the lines of a frame, from first to last.
func (b *stackBuilder) add(f stack.Frame, first, last int) {
	b.Frames = append(b.Frames, f)
	b.claimed[first], b.Frames[len(b.Frames)-1].Line = true, first+1
	b.extend(last)
}

// extend adds a line to the last frame.
func (b *stackBuilder) extend(i int) {
	f := b.last()
	if b.claimed[i] = true; i+1 > f.Line {
		f.Lines, f.Line = max(1, f.Lines)+i+1-f.Line, i+1
	}
}

func (b *stackBuilder) last() *stack.Frame {
	if len(b.Frames) == 0 {
		return nil
	}
	return &b.Frames[len(b.Frames)-1]
}

// begin ends the stack so far, and starts another.
func (b *stackBuilder) begin(title string) {
	b.end()
	b.Title = strings.TrimSuffix(clipTitle(title), ":")
}

func clipTitle(title string) string {
	const maxTitle = 300
	return strings.ToValidUTF8(title[:min(len(title), maxTitle)], "")
}

func (b *stackBuilder) end() {
	if len(b.Frames) > 0 && b.finish != nil {
		b.finish(&b.Stack)
	}
	if len(b.Frames) > 0 {
		b.Stacks = append(b.Stacks, b.Stack)
	}
	b.Stack = stack.Stack{}
}

// A counter tells where numbered frames start anew.
type counter struct{ next int }

func (c *counter) restarts(number string) bool {
	n, _ := strconv.Atoi(number)
	restarts := n < c.next || c.next == 0
	c.next = n + 1
	return restarts
}

// hexOf reads digits that a pattern has matched. Too many of them give the highest address, which is in no image.
func hexOf(digits string) symbolize.Address {
	if len(digits) > 2 && digits[1]|0x20 == 'x' {
		digits = digits[2:]
	}
	value, _ := strconv.ParseUint(digits, 16, 64)
	return symbolize.Address(value)
}

// told is a frame as a report names it.
func told(name string, span symbolize.Span) symbolize.Frame {
	return symbolize.Frame{Name: name, Kind: symbolize.KindFunction, Span: span, Origin: stack.OriginReport}
}

// inlinedInto adds the function that a frame's others were inlined into.
func inlinedInto(f *stack.Frame, outer symbolize.Frame) {
	if len(f.Known) > 0 {
		f.Known[len(f.Known)-1].Inlined = true
	}
	f.Known = append(f.Known, outer)
}

// spanOf reads file:line or file:line:column. It is empty for anything else.
func spanOf(s string) (span symbolize.Span) {
	for range 2 {
		i := strings.LastIndexByte(s, ':')
		n, err := strconv.ParseUint(s[i+1:], 10, 32)
		if i <= 0 || err != nil {
			break
		}
		s = s[:i]
		span = symbolize.Span{File: s, Line: uint32(n), Column: span.Line}
	}
	return span
}
