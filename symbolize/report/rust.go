package report

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A Rust backtrace has run-time addresses only with RUST_BACKTRACE=full, and never a base. Where it has
// names, each inlined function repeats the address.
//
//	thread 'main' panicked at quota.rs:6:58:
//	stack backtrace:
//	   0:     0x559d471332da - <unknown>
//	   1:     0x559d471436fa - quota::spend::h0123456789abcdef
//	                               at /src/quota.rs:6:58
var (
	rustFrame      = pattern(`(?:^|\s)(\d+):\s+(0[xX][0-9a-fA-F]+)\s+-\s+(.+)$`)
	rustShortFrame = pattern(`^(\d+):\s+()(\S.*)$`)
	rustPanic      = pattern(`thread '.*' (?:\(\d+\) )?panicked at (?:'.*', )?(\S+:\d+:\d+)`)
	rustHash       = pattern(`::h[0-9a-f]{16}$|\[[0-9a-f]{8,16}\]`)
)

func scanRust(r *logReader) {
	var (
		frames    counter
		heading   string
		site      symbolize.Span
		announced bool
	)
	b := stackBuilder{logReader: r, finish: func(s *stack.Stack) { r.placeFrames(s, 0) }}
	for i, line := range r.unclaimed {
		var m []string
		if strings.Contains(line, " - ") {
			m = rustFrame().FindStringSubmatch(line)
		}
		if m == nil && announced {
			m = rustShortFrame().FindStringSubmatch(line)
		}
		if m == nil {
			if announced = strings.HasSuffix(line, "tack backtrace:"); strings.Contains(line, "panicked at") {
				if p := rustPanic().FindStringSubmatch(line); p != nil {
					heading, site = p[0], spanOf(p[1])
				}
			}
			continue
		}
		f, last := stack.Frame{Address: hexOf(m[2]), Role: stack.Caller}, i
		var span symbolize.Span
		if j, next := r.following(i); strings.HasPrefix(next, "at ") {
			last, span = j, spanOf(strings.TrimSpace(next[len("at "):]))
		}
		if m[3] != "<unknown>" {
			f.Known = []symbolize.Frame{told(rustHash().ReplaceAllString(m[3], ""), span)}
		}
		if frames.restarts(m[1]) {
			b.begin(heading)
			b.Site, heading, site = site, "", symbolize.Span{}
		}
		switch previous := b.last(); {
		case f.Address == 0 && f.Known == nil && m[2] != "": // the unwinder's mark of the end
			r.claimed[i] = true
		case previous != nil && f.Address != 0 && previous.Address == f.Address && isInlinedCaller(previous.Known, f.Known):
			inlinedInto(previous, f.Known[0])
			r.claimed[i] = true
			b.extend(last)
		default:
			b.add(f, i, last)
		}
	}
	b.end()
}
