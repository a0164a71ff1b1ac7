package symbolize

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes users' text safe for one line of a terminal: line breaks and tabs become spaces, and
// other characters that a terminal would act on are written as escapes.
func Printable(s string) string {
	if isPlain(s) && !strings.Contains(s, "\x7f") {
		return s
	}
	var out []byte
	for _, r := range s {
		switch {
		case r == '\n' || r == '\t':
			out = append(out, ' ')
		case unicode.IsGraphic(r):
			out = utf8.AppendRune(out, r)
		default:
			quoted := strconv.QuoteRuneToASCII(r)
			out = append(out, quoted[1:len(quoted)-1]...)
		}
	}
	return string(out)
}

// String gives file:line:column, with the end as GHC writes it, and leaves out what is unknown.
func (s Span) String() string { return string(s.appendPosition([]byte(s.File))) }

func (s Span) appendPosition(dst []byte) []byte {
	number := func(dst []byte, before byte, n uint32) []byte {
		return strconv.AppendUint(append(dst, before), uint64(n), 10)
	}
	switch {
	case s.Line == 0:
		return dst
	case s.Column == 0:
		return number(dst, ':', s.Line)
	case s.EndLine > s.Line:
		return fmt.Appendf(dst, ":(%d,%d)-(%d,%d)", s.Line, s.Column, s.EndLine, s.EndColumn)
	}
	if dst = number(number(dst, ':', s.Line), ':', s.Column); s.EndColumn > s.Column {
		dst = number(dst, '-', s.EndColumn)
	}
	return dst
}

// Title is the best name that the frame has.
func (f *Frame) Title() string { return cmp.Or(f.Name, f.Symbol, "??") }

// AppendText appends the frame's name and span, with no line break.
func (f *Frame) AppendText(dst []byte) []byte {
	dst = append(dst, Printable(f.Title())...)
	if f.Span.File != "" {
		dst = f.Span.appendPosition(append(append(dst, " at "...), Printable(f.Span.File)...))
	}
	if f.Inlined {
		dst = append(dst, " (inlined)"...)
	}
	return dst
}

// Explain puts a status into words.
func (s Status) Explain() string {
	switch s {
	case StatusNotFound:
		return "no function or variable is at this address"
	case StatusNoTables:
		return "nothing uploaded describes this code"
	case StatusUnknownBuild:
		return "this build was never uploaded"
	case StatusIndexing:
		return "this build is still being indexed"
	case StatusUnmapped:
		return "the address is in no image"
	}
	return string(s)
}

// AppendText appends a person's view of the location: the whole record of each frame.
func (l *Location) AppendText(dst []byte) []byte {
	dst = l.Address.AppendHex(dst)
	if l.Inexact {
		dst = append(dst, " (inexact)"...)
	}
	if len(l.Frames) == 0 {
		dst = fmt.Appendf(dst, " %s: %s", l.Status, l.Status.Explain())
	}
	dst = append(dst, '\n')
	for i := range l.Frames {
		f := &l.Frames[i]
		dst = append(f.AppendText(append(dst, "  "...)), '\n')
		dst = appendDetail(dst, "module", f.Module)
		dst = appendDetail(dst, "package", f.Package)
		dst = appendDetail(dst, "type", f.Type)
		if f.Kind != KindFunction {
			dst = appendDetail(dst, "kind", f.Kind)
		}
		dst = appendDetail(dst, "also", strings.Join(f.Aliases, ", "))
		if f.Source != nil {
			dst = f.Source.appendText(dst, f.Span)
		}
	}
	if l.Hint != "" {
		dst = fmt.Appendf(dst, "  hint: %s\n", Printable(l.Hint))
	}
	return dst
}

func (e *Excerpt) appendText(dst []byte, span Span) []byte {
	for i, line := range e.Lines {
		number, mark := e.FirstLine+uint32(i), ' '
		if span.Line <= number && number <= max(span.Line, span.EndLine) {
			mark = '>'
		}
		dst = fmt.Appendf(dst, "    %c %5d | %s\n", mark, number, Printable(strings.ReplaceAll(line, "\t", "    ")))
	}
	return dst
}

func appendDetail(dst []byte, label, value string) []byte {
	if value == "" {
		return dst
	}
	const blanks = "        "
	dst = append(append(append(dst, blanks[2:]...), label...), blanks[len(label):]...)
	return append(append(dst, Printable(value)...), '\n')
}
