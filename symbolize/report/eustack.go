package report

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/names"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A frame of eu-stack's has up to three lines. The offset on the second is stepped back where that is due.
//
//	#2  0x000055e9322af650 - 1 flush_book - /src/app/orderd     with -a and -m
//	    [1fc7748f]@0x55e9322ae000+0x164f                        with -b
//	    /src/app/orderd.c:120:3                                 with -s
//
// With -l, a list of modules comes first.
//
//	0x000055e9322ae000-0x000055e9322b3000 orderd
//	  [1fc7748f]
var (
	euThread  = pattern(`TID \d+:$`)
	euBuild   = pattern(`\[([0-9a-fA-F]+)\](?:@(0[xX][0-9a-fA-F]+)\+(0[xX][0-9a-fA-F]+))?$`)
	euModule  = pattern(`(0[xX][0-9a-fA-F]+)-(0[xX][0-9a-fA-F]+)\s+(\S.*)$`)
	euDetails = pattern(`^(?:- 1\b\s*)?(.*?)\s*(?:(?:^|\s)- (.+))?$`)
)

func scanEuStack(r *logReader) {
	var (
		frames  counter
		process int
		listed  bool
		heading string
	)
	b := stackBuilder{logReader: r, finish: func(s *stack.Stack) {
		if s.Process = process; !listed {
			r.placeFrames(s, process)
		}
	}}
	for i, line := range r.unclaimed {
		number, rest, numbered := cutNumber(line)
		if !numbered {
			if strings.Contains(line, "PID ") && strings.Contains(line, " - ") && (!listed || strings.HasSuffix(line, "memory map")) {
				b.end()
				process, listed, frames = r.newProcess(), strings.HasSuffix(line, "memory map"), counter{}
			} else if strings.Contains(line, "TID ") {
				heading = euThread().FindString(line)
			} else if listed {
				r.readEuModule(i, process)
			}
			continue
		}
		address, rest, ok := cutAddress(rest)
		if !ok || strings.HasPrefix(rest, "in ") || strings.HasPrefix(rest, "(") {
			continue
		}
		if _, next := r.following(i); heading == "" && process == 0 && !strings.Contains(rest, "- ") && !euBuild().MatchString(next) {
			continue // with no sign of eu-stack, it is a numbered list of addresses
		}
		if process == 0 {
			process = r.newProcess()
		}
		f, last := r.readEuFrame(address, rest, i, process)
		if frames.restarts(number) {
			b.begin(heading)
			heading = ""
		}
		if len(b.Frames) == 0 && number == "0" {
			f.Role = stack.Exact
		}
		if previous := b.last(); previous != nil && previous.Address == f.Address && isInlinedCaller(previous.Known, f.Known) {
			inlinedInto(previous, f.Known[0])
			b.extend(last)
			continue
		}
		if previous := b.last(); len(b.Frames) > 1 && previous.Role == stack.Exact && f.Role == stack.Exact && !b.Frames[len(b.Frames)-2].SignalFrame {
			previous.SignalFrame = true
		}
		b.add(f, i, last)
	}
	b.end()
}

func (r *logReader) readEuFrame(address symbolize.Address, rest string, i, process int) (f stack.Frame, last int) {
	f, last = stack.Frame{Address: address, Role: stack.Caller}, i
	details := euDetails().FindStringSubmatch(rest)
	name, _, _ := strings.Cut(details[1], "@")
	image := stack.Image{Name: details[2], Process: process}
	j, next := r.following(last)
	if m := euBuild().FindStringSubmatch(next); m != nil && m[2] != "" {
		image.BuildID, image.Base, f.Role = strings.ToLower(m[1]), new(hexOf(m[2])), stack.Return
		if *image.Base+hexOf(m[3]) == address {
			f.Role = stack.Exact
		}
		f.Image, last, r.claimed[j] = r.image(image), j, true
		j, next = r.following(last)
	} else if image.Name != "" && len(r.maps) == 0 {
		image.InferBase = true
		f.Image = r.image(image)
	}
	var span symbolize.Span
	if !strings.Contains(next, " ") {
		if span = spanOf(next); span.Line > 0 {
			last = j
		}
	}
	if name != "" {
		f.Known = []symbolize.Frame{told(names.WithoutParameters(name), span)}
	}
	return f, last
}

func (r *logReader) readEuModule(i, process int) {
	m := euModule().FindStringSubmatch(r.lines[i])
	if m == nil {
		return
	}
	image := stack.Image{Name: m[3], Base: new(hexOf(m[1])), Start: new(hexOf(m[1])), End: new(hexOf(m[2])), Process: process}
	_, next := r.following(i)
	if id := euBuild().FindStringSubmatch(next); id != nil {
		image.BuildID = strings.ToLower(id[1])
	}
	r.image(image)
}
