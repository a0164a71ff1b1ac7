package report

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A line of backtrace_symbols_fd is one of these. backtrace_symbols has a space before the bracket.
//
//	./orderd(+0x14cf)[0x555ee08334cf]                  a link-time address
//	./libprice.so(price_order+0x10)[0x7f0f33fc4150]    past a dynamic symbol
//	./orderd[0x401498] or ./orderd()[0x401498]         in a program that was not moved
//	[0x401498]                                         in a static program
var (
	glibcPlace   = pattern(`^(.*?)(?:([+-])\s*((?:0[xX])?[0-9a-fA-F]+))?$`)
	stackHeading = pattern(`(?i)trace|stack|thread|signal|frames|callers|uintptr|crash|fatal`)
)

// readGlibcFrame reads from the right, so that whatever a logger put in front does not matter.
func readGlibcFrame(line string) (f stack.Frame, module string, ok bool) {
	open := strings.LastIndexByte(line, '[')
	if open < 0 || !strings.HasSuffix(line, "]") || !strings.HasPrefix(strings.ToLower(line[open:min(len(line), open+3)]), "[0x") {
		return f, "", false
	}
	address, err := symbolize.ParseAddress(line[open+1 : len(line)-1])
	if err != nil {
		return f, "", false
	}
	f, module = stack.Frame{Address: address, Role: stack.Caller}, line[:open]
	if inside, found := strings.CutSuffix(strings.TrimRight(module, " \t"), ")"); found {
		start := strings.LastIndexByte(inside, '(')
		m := glibcPlace().FindStringSubmatch(inside[start+1:])
		if start < 0 || m == nil || m[1] != "" && m[2] == "" {
			return f, "", false
		}
		offset := hexOf(m[3])
		if module = inside[:start]; m[2] == "-" {
			offset = -offset
		}
		if m[1] != "" {
			f.Symbol = &stack.SymbolOffset{Name: m[1], Offset: uint64(offset)}
		} else if m[2] != "" {
			f.Link = &offset
		}
	}
	return f, module[strings.LastIndexAny(module, " \t")+1:], true
}

func scanGlibc(r *logReader) {
	var modules []string
	b := stackBuilder{logReader: r, finish: func(s *stack.Stack) {
		if len(s.Frames) == 1 && s.Frames[0].Link == nil && s.Frames[0].Symbol == nil {
			s.Frames = nil // any log may print one pointer in brackets
		}
		r.placeGlibcFrames(s, modules)
		modules = modules[:0]
	}}
	// Other output may land in the middle of a stack, so lines between frames end it only if it looks whole, or they announce another.
	const maxBetween = 5
	between := 0
	for i, line := range r.unclaimed {
		f, module, ok := readGlibcFrame(line)
		if !ok {
			if between++; len(b.Frames) > 0 && (between > maxBetween || stackHeading().MatchString(line)) {
				b.end()
			}
			continue
		}
		n := len(b.Frames)
		started := n >= 2 && b.Frames[n-2].Symbol != nil && strings.HasPrefix(b.Frames[n-2].Symbol.Name, "__libc_start_main") && !stack.IsSystemModule(modules[n-1])
		cloned := n >= 2 && stack.IsSystemModule(modules[n-1]) && stack.IsSystemModule(modules[n-2]) && f.Address == b.Frames[0].Address
		if n == 0 || started || cloned {
			b.begin(r.heading(i))
		}
		b.add(f, i, i)
		modules, between = append(modules, module), 0
	}
	b.end()
}

func (r *logReader) placeGlibcFrames(s *stack.Stack, modules []string) {
	biases := map[string]*symbolize.Address{}
	for i, f := range s.Frames {
		switch {
		case f.Link != nil:
			biases[modules[i]] = new(f.Address - *f.Link)
		case f.Symbol == nil && biases[modules[i]] == nil:
			biases[modules[i]] = new(symbolize.Address(0))
		}
	}
	static := false
	for i := range s.Frames {
		if f := &s.Frames[i]; modules[i] != "" || f.Link != nil || f.Symbol != nil {
			f.Image = r.image(stack.Image{Name: modules[i], LoadBias: biases[modules[i]]})
		} else {
			static = true
		}
	}
	if static {
		r.placeFrames(s, 0)
	}
}
