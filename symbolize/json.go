package symbolize

import (
	"strconv"
	"unicode/utf8"
)

// AppendJSON appends the location as encoding/json would, but with no reflection or allocation.
func (l *Location) AppendJSON(dst []byte) []byte {
	return append(l.AppendJSONFields(append(dst, '{')), '}')
}

// AppendJSONFields appends the location's members without the braces, for objects that extend it.
func (l *Location) AppendJSONFields(dst []byte) []byte {
	dst = l.Address.AppendHex(append(dst, `"address":"`...))
	dst = append(append(append(dst, `","status":"`...), l.Status...), '"')
	if len(l.Frames) > 0 {
		dst = append(dst, `,"frames":[`...)
		for i := range l.Frames {
			dst = append(l.Frames[i].AppendJSON(dst), ',')
		}
		dst[len(dst)-1] = ']'
	}
	if l.Inexact {
		dst = append(dst, `,"inexact":true`...)
	}
	return AppendJSONMember(dst, `,"hint":`, l.Hint)
}

// AppendJSON appends the frame as encoding/json would.
func (f *Frame) AppendJSON(dst []byte) []byte {
	start := len(dst)
	dst = AppendJSONMember(dst, `,"name":`, f.Name)
	dst = AppendJSONMember(dst, `,"symbol":`, f.Symbol)
	dst = AppendJSONMember(dst, `,"module":`, f.Module)
	dst = AppendJSONMember(dst, `,"package":`, f.Package)
	dst = AppendJSONMember(dst, `,"type":`, f.Type)
	dst = AppendJSONMember(dst, `,"kind":`, f.Kind)
	if f.Span != (Span{}) {
		dst = f.Span.appendJSON(append(dst, `,"span":`...))
	}
	if f.Inlined {
		dst = append(dst, `,"inlined":true`...)
	}
	dst = AppendJSONMember(dst, `,"origin":`, string(f.Origin))
	if len(f.Aliases) > 0 {
		dst = AppendJSONStrings(append(dst, `,"aliases":`...), f.Aliases)
	}
	if f.Source != nil {
		dst = strconv.AppendUint(append(dst, `,"source":{"first_line":`...), uint64(f.Source.FirstLine), 10)
		dst = append(AppendJSONStrings(append(dst, `,"lines":`...), f.Source.Lines), '}')
	}
	return closeObject(dst, start)
}

func (s *Span) appendJSON(dst []byte) []byte {
	start := len(dst)
	dst = AppendJSONMember(dst, `,"file":`, s.File)
	dst = appendCount(dst, `,"line":`, s.Line)
	dst = appendCount(dst, `,"column":`, s.Column)
	dst = appendCount(dst, `,"end_line":`, s.EndLine)
	dst = appendCount(dst, `,"end_column":`, s.EndColumn)
	return closeObject(dst, start)
}

// closeObject turns the members from start on, each led by a comma, into an object.
func closeObject(dst []byte, start int) []byte {
	if len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{'
	return append(dst, '}')
}

func appendCount(dst []byte, key string, n uint32) []byte {
	if n == 0 {
		return dst
	}
	return strconv.AppendUint(append(dst, key...), uint64(n), 10)
}

// AppendJSONMember appends a key, given with its comma, quotes and colon, and a string, unless that is empty.
func AppendJSONMember(dst []byte, key, value string) []byte {
	if value == "" {
		return dst
	}
	return AppendJSONString(append(dst, key...), value)
}

// AppendJSONStrings appends an array of strings.
func AppendJSONStrings(dst []byte, values []string) []byte {
	dst = append(dst, '[')
	for i, value := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendJSONString(dst, value)
	}
	return append(dst, ']')
}

// AppendJSONString appends a quoted string. Bytes that are not UTF-8 become U+FFFD.
func AppendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	if isPlain(s) {
		return append(append(dst, s...), '"')
	}
	const hex = "0123456789abcdef"
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}

// isPlain reports whether s is ASCII with nothing to escape. It tests eight bytes at a time, and has no
// early exit because nearly every name passes.
func isPlain(s string) bool {
	if len(s) < 8 {
		for i := range len(s) {
			if c := s[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
				return false
			}
		}
		return true
	}
	const ones = 0x0101010101010101
	special := func(s string) uint64 {
		_ = s[7]
		w := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		return w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)
	}
	found := special(s[len(s)-8:])
	for ; len(s) > 8; s = s[8:] {
		found |= special(s)
	}
	return found&(ones*0x80) == 0
}
