package symbolize

import (
	"strconv"
	"unicode/utf8"
)

// AppendJSON appends the location as encoding/json would, but with no reflection or allocation.
func (l *Location) AppendJSON(dst []byte) []byte {
	return append(l.AppendJSONFields(append(dst, '{')), '}')
}

// JSONFrames opens a location's frames, between its head and its tail.
const JSONFrames = `,"frames":[`

// AppendJSONFields appends the location's members without the braces, for objects that extend it.
func (l *Location) AppendJSONFields(dst []byte) []byte {
	if dst = l.AppendJSONHead(dst); len(l.Frames) > 0 {
		dst = append(dst, JSONFrames...)
		for i := range l.Frames {
			dst = append(l.Frames[i].AppendJSON(dst), ',')
		}
		dst[len(dst)-1] = ']'
	}
	return l.AppendJSONTail(dst)
}

// AppendJSONHead appends the members before the frames.
func (l *Location) AppendJSONHead(dst []byte) []byte {
	dst = l.Address.AppendHex(append(dst, `"address":"`...))
	return append(append(append(dst, `","status":"`...), l.Status...), '"')
}

// AppendJSONTail appends the members after the frames.
func (l *Location) AppendJSONTail(dst []byte) []byte {
	if l.Inexact {
		dst = append(dst, `,"inexact":true`...)
	}
	return AppendJSONMember(dst, `,"hint":`, l.Hint)
}

// AppendJSON appends the frame as encoding/json would.
func (f *Frame) AppendJSON(dst []byte) []byte {
	start := len(dst)
	dst = f.appendTypes(appendModule(f.appendNames(dst), f.Module))
	dst = f.appendOrigin(appendPlace(dst, "", &f.Span, f.Inlined))
	if f.Source != nil {
		dst = strconv.AppendUint(append(dst, `,"source":{"first_line":`...), uint64(f.Source.FirstLine), 10)
		dst = append(AppendJSONStrings(append(dst, `,"lines":`...), f.Source.Lines), '}')
	}
	return closeObject(dst, start)
}

func (f *Frame) appendNames(dst []byte) []byte {
	return AppendJSONMember(AppendJSONMember(dst, `,"name":`, f.Name), `,"symbol":`, f.Symbol)
}

func appendModule(dst []byte, module string) []byte {
	return AppendJSONMember(dst, `,"module":`, module)
}

func (f *Frame) appendTypes(dst []byte) []byte {
	dst = AppendJSONMember(dst, `,"package":`, f.Package)
	return AppendJSONMember(AppendJSONMember(dst, `,"type":`, f.Type), `,"kind":`, f.Kind)
}

func appendFile(dst []byte, file string) []byte { return AppendJSONMember(dst, `,"file":`, file) }

// appendPlace appends the members that differ among a definition's frames. The span's file may be given as a member instead.
func appendPlace(dst []byte, fileMember string, s *Span, inlined bool) []byte {
	if s.Line|s.Column|s.EndLine|s.EndColumn != 0 || s.File != "" || fileMember != "" {
		dst = append(dst, `,"span":`...)
		start := len(dst)
		dst = appendCount(appendFile(append(dst, fileMember...), s.File), `,"line":`, s.Line)
		dst = appendCount(dst, `,"column":`, s.Column)
		dst = appendCount(dst, `,"end_line":`, s.EndLine)
		dst = closeObject(appendCount(dst, `,"end_column":`, s.EndColumn), start)
	}
	if inlined {
		dst = append(dst, `,"inlined":true`...)
	}
	return dst
}

func (f *Frame) appendOrigin(dst []byte) []byte {
	if dst = AppendJSONMember(dst, `,"origin":`, string(f.Origin)); len(f.Aliases) > 0 {
		dst = AppendJSONStrings(append(dst, `,"aliases":`...), f.Aliases)
	}
	return dst
}

// FrameJSON is the JSON that all frames of one definition share.
type FrameJSON struct {
	text string
	// Where these members begin in it.
	module, types, file, origin uint32
}

// PrepareJSON renders all but the frame's place and source.
func (f *Frame) PrepareJSON() (j FrameJSON) {
	text := f.appendNames(make([]byte, 0, 2048))
	j.module = uint32(len(text))
	text = appendModule(text, f.Module)
	j.types = uint32(len(text))
	text = f.appendTypes(text)
	j.file = uint32(len(text))
	text = appendFile(text, f.Span.File)
	j.origin = uint32(len(text))
	j.text = string(f.appendOrigin(text))
	return j
}

// Len is the size of its text.
func (j *FrameJSON) Len() int { return len(j.text) }

// Warm reads some of its text, which brings that into the processor's cache.
func (j *FrameJSON) Warm() byte {
	if j.text == "" {
		return 0
	}
	return j.text[0] + j.text[len(j.text)/2] + j.text[len(j.text)-1]
}

// LacksModule reports whether Append will use the module that it is given.
func (j *FrameJSON) LacksModule() bool { return j.module == j.types }

// Append appends the frame at a span. With inOwnFile, that has no file, and takes the prepared frame's.
func (j *FrameJSON) Append(dst []byte, module string, span *Span, inOwnFile, inlined bool) []byte {
	start, file := len(dst), ""
	if j.LacksModule() {
		dst = append(appendModule(append(dst, j.text[:j.module]...), module), j.text[j.module:j.file]...)
	} else {
		dst = append(dst, j.text[:j.file]...)
	}
	if inOwnFile {
		file = j.text[j.file:j.origin]
	}
	return closeObject(append(appendPlace(dst, file, span, inlined), j.text[j.origin:]...), start)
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
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[r>>4], hexDigits[r&15])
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
