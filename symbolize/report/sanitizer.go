package report

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/names"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A sanitizer's frame is one of these. Offsets are link-time addresses, which it has stepped back.
//
//	#1 0x5615955e6f50  (/src/app/session+0x10df50) (BuildId: 679dc011)
//	#1 0x5615955e6f50 in web::respond(int) /src/app/session.cc:29:3
//	#1 <null> <null> (session+0x10df50)                 ThreadSanitizer
//	#1 respond /src/app/session.cc:29 (session+0x10df50)
var (
	numberedLine    = pattern(`#(\d+)\s+(.*)$`)
	sanitizerModule = pattern(`\(([^()]*(?: \(deleted\))?)\+(0[xX][0-9a-fA-F]+)\)(?:\s+\((?i:BuildId):\s+([0-9a-fA-F]+)\))?$`)
	sanitizerError  = pattern(`(?:\w+Sanitizer: |runtime error: ).*`)
	sanitizerNoise  = pattern(`^(?:==\d+==|$)|Sanitizer:|runtime error: `)
)

// cutNumber splits a line of a numbered frame.
func cutNumber(line string) (number, rest string, ok bool) {
	if !strings.Contains(line, "#") {
		return "", "", false
	}
	m := numberedLine().FindStringSubmatch(line)
	if m == nil {
		return "", "", false
	}
	return m[1], m[2], true
}

// cutAddress takes a first word of 0x and hex digits.
func cutAddress(s string) (address symbolize.Address, rest string, ok bool) {
	word, rest := cutWord(s)
	if len(word) < 3 || word[0] != '0' || word[1]|0x20 != 'x' {
		return 0, s, false
	}
	address, err := symbolize.ParseAddress(word)
	if err != nil {
		return 0, s, false
	}
	return address, strings.TrimSpace(rest), true
}

func scanSanitizer(r *logReader) {
	b := stackBuilder{logReader: r}
	var (
		frames  counter
		problem string
		process int
	)
	for i, line := range r.unclaimed {
		number, rest, ok := cutNumber(line)
		if !ok {
			if containsAny(line, "Sanitizer: ", "runtime error: ") && !strings.Contains(line, "SUMMARY: ") {
				problem, process = sanitizerError().FindString(line), r.newProcess()
				problem, _, _ = strings.Cut(problem, " at pc ")
				problem, _, _ = strings.Cut(problem, " (pc ")
			}
			continue
		}
		f, ok := r.readSanitizerFrame(rest, process)
		if !ok {
			continue
		}
		if frames.restarts(number) {
			title := r.heading(i)
			if sanitizerNoise().MatchString(title) {
				title = ""
			}
			b.begin(strings.Trim(problem+": "+title, ": "))
			b.Process, problem = process, ""
		}
		if len(b.Frames) == 0 && number == "0" {
			f.Role = stack.Exact
		}
		if last := b.last(); last != nil && last.Address == f.Address && isInlinedCaller(last.Known, f.Known) {
			inlinedInto(last, f.Known[0])
			b.extend(i)
			continue
		}
		b.add(f, i, i)
	}
	b.end()
}

// isInlinedCaller tells, of two lines with one address, the next function of an inlined chain from a recursion.
func isInlinedCaller(chain, next []symbolize.Frame) bool {
	return len(chain) > 0 && len(next) > 0 && (chain[0].Name != next[0].Name || chain[0].Span != next[0].Span)
}

func (r *logReader) readSanitizerFrame(rest string, process int) (f stack.Frame, ok bool) {
	f.Role = stack.Moved
	f.Address, rest, ok = cutAddress(rest)
	if m := sanitizerModule().FindStringSubmatch(rest); m != nil {
		link := hexOf(m[2])
		image := stack.Image{Name: m[1], BuildID: strings.ToLower(m[3]), Process: process}
		if ok {
			image.LoadBias = new(f.Address - link)
		} else {
			f.Address = link
		}
		f.Link, f.Image, rest = &link, r.image(image), strings.TrimSpace(strings.TrimSuffix(rest, m[0]))
	} else if !ok || !strings.HasPrefix(rest, "in ") && !strings.Contains(rest, "<unknown module>") {
		return f, false
	}
	rest = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(rest, "in "), "<null>"))
	last := strings.LastIndexAny(rest, " \t")
	span := spanOf(rest[last+1:])
	if last > 0 && (span.Line > 0 || strings.Contains(rest[last:], "/")) {
		rest = rest[:last]
	}
	if name := names.WithoutParameters(strings.TrimSpace(rest)); name != "" && name != "<null>" && !strings.Contains(rest, "<unknown module>") {
		f.Known = []symbolize.Frame{told(name, span)}
	}
	return f, true
}
