package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// Bare addresses come one on a line, perhaps after a number or a label that each line repeats, or as a list
// on one line. Go prints a []uintptr in decimal.
//
//	0x563ed3a57fb3
//	frame 1: 0x563ed3a583d9
//	callers: [4850717 4850675 4851019]
//	[]uintptr{0x4a041d, 0x4a03f3, 0x4a054b}

// minAddress keeps counts and codes from being taken for addresses.
const minAddress = 0x1000

// A bareLine is the addresses at the end of a line, and what stands before them.
type bareLine struct {
	label     string
	addresses []symbolize.Address
}

func readBareLine(line string) (bare bareLine) {
	list, bracketed := line, false
	if end := strings.LastIndexAny(line, "]}"); end >= 0 && (end == len(line)-1 || !strings.Contains(line[end:], "0x")) {
		if open := strings.LastIndexAny(line[:end], "[{"); open >= 0 {
			bare.label, list, bracketed = line[:open], line[open+1:end], true
		}
	}
	if !bracketed && !containsAny(line, "0x", "0X") && strings.Trim(line, "0123456789abcdefABCDEF") != "" {
		return bare
	}
	words := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(" \t,;\"'=", r) })
	decimal := bracketed && strings.Trim(list, "0123456789, ") == ""
	n := len(words)
	for ; n > 0; n-- {
		word, base := words[n-1], 16
		switch {
		case len(word) > 2 && word[0] == '0' && word[1]|0x20 == 'x':
			word = word[2:]
		case decimal:
			base = 10
		case !bracketed && (len(words) > 1 || len(word) < 6):
			word = ""
		}
		value, err := strconv.ParseUint(word, base, 64)
		if err != nil || value < minAddress || decimal && value < 0x10000 {
			break
		}
		bare.addresses = append(bare.addresses, symbolize.Address(value))
	}
	if bracketed && (n > 0 || len(words) < 2) {
		return bareLine{}
	}
	if slices.Reverse(bare.addresses); !bracketed {
		bare.label = strings.Join(words[:n], " ")
	}
	return bare
}

// sameLabel ignores numbers, which count frames or time.
func sameLabel(a, b string) bool {
	return a == b || b != "" && a != "" && learnedPrefix(a).strip(b) == ""
}

func scanBare(r *logReader) {
	// In the output of other formats, such as a dump of registers, only a plain run of addresses is a stack.
	strict := len(r.Stacks) > 0
	b := stackBuilder{logReader: r, finish: func(s *stack.Stack) {
		s.Bare, s.Frames[0].Role = true, stack.Either
		r.placeFrames(s, 0)
	}}
	label, between := "", 0
	end := func() {
		// A lone address is a stack only if it has 0x and a line to itself, and a labelled run needs three.
		lone := len(b.Frames) == 1 && !containsAny(r.lines[b.Frames[0].Line-1], "0x", "0X")
		if lone || len(b.Frames) < 3 && (label != "" || strict) || strict && label != "" {
			b.Frames = nil
		}
		b.end()
	}
	for i, line := range r.unclaimed {
		bare := readBareLine(line)
		switch n := len(bare.addresses); {
		case n == 0:
			if between++; len(b.Frames) > 0 && (between > 1 || stackHeading().MatchString(line)) {
				end()
			}
			continue
		case n > 1 && (strict || n < 3) && bare.label != "" && !stackHeading().MatchString(bare.label),
			n > 1 && strict && strings.HasSuffix(bare.label, "= "): // a variable, as gdb prints it
			continue
		case n > 1 || len(b.Frames) == 0 || !sameLabel(label, bare.label):
			end()
			if label = bare.label; n > 1 && label != "" {
				b.begin(strings.TrimRight(label, " =:"))
				label = ""
			} else {
				b.begin(r.heading(i))
			}
		}
		if r.frames += len(bare.addresses); r.frames > r.maxLines {
			return
		}
		for _, address := range bare.addresses {
			b.add(stack.Frame{Address: address, Role: stack.Caller}, i, i)
		}
		if between = 0; len(bare.addresses) > 1 {
			end()
		}
	}
	end()
}
