package stack

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/wherefrom/wherefrom/symbolize"
)

// AppendJSON appends the report as encoding/json would. It is fast because ordinary entries take no
// reflection, and a place that has been written before is copied.
func (r *Report) AppendJSON(dst []byte) []byte {
	dst = symbolize.AppendJSONString(append(dst, `{"format":`...), r.Format)
	dst = append(appendValue(append(dst, `,"images":`...), r.Images), `,"stacks":[`...)
	w := jsonWriter{written: map[*symbolize.Frame]writtenLocation{}}
	start := len(dst)
	for i := range r.Stacks {
		if i > 0 {
			dst = append(dst, ',')
		}
		if i == 256 { // a profile's stacks are alike, so these say how much room the rest will take
			dst = slices.Grow(dst, min((len(dst)-start)/i*len(r.Stacks), 1<<28))
		}
		dst = w.appendTrace(dst, &r.Stacks[i])
	}
	dst = append(dst, ']')
	if len(r.Warnings) > 0 {
		dst = symbolize.AppendJSONStrings(append(dst, `,"warnings":`...), r.Warnings)
	}
	return append(dst, '}')
}

func appendValue[T any](dst []byte, value T) []byte {
	data, err := json.Marshal(value)
	if err != nil { // only a time that is not finite
		return append(dst, "null"...)
	}
	return append(dst, data...)
}

func appendNumber[T int | int64](dst []byte, key string, n T) []byte {
	if n == 0 {
		return dst
	}
	return strconv.AppendInt(append(dst, key...), int64(n), 10)
}

type jsonWriter struct {
	written map[*symbolize.Frame]writtenLocation
}

type writtenLocation struct {
	*symbolize.Location
	start, end int
}

func (w *jsonWriter) appendTrace(dst []byte, t *Trace) []byte {
	start := len(dst)
	dst = symbolize.AppendJSONMember(dst, `,"title":`, t.Title)
	dst = appendNumber(dst, `,"weight":`, t.Weight)
	dst = symbolize.AppendJSONMember(dst, `,"unit":`, t.Unit)
	dst = symbolize.AppendJSONMember(dst, `,"fingerprint":`, t.Fingerprint)
	dst = append(dst, `,"entries":[`...)
	dst[start] = '{'
	for i := range t.Entries {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = w.appendEntry(dst, &t.Entries[i])
	}
	dst = append(dst, ']')
	if len(t.Cycles) > 0 {
		dst = appendValue(append(dst, `,"cycles":`...), t.Cycles)
	}
	if t.FirstOwn != nil {
		dst = strconv.AppendInt(append(dst, `,"first_own":{"entry":`...), int64(t.FirstOwn.Entry), 10)
		dst = append(strconv.AppendInt(append(dst, `,"frame":`...), int64(t.FirstOwn.Frame), 10), '}')
	}
	if len(t.Series) > 0 {
		dst = appendValue(append(dst, `,"series":`...), t.Series)
	}
	if t.History != nil {
		dst = appendValue(append(dst, `,"history":`...), t.History)
	}
	return append(dst, '}')
}

func (w *jsonWriter) appendEntry(dst []byte, e *Entry) []byte {
	dst = w.appendLocation(append(dst, '{'), &e.Location)
	dst = symbolize.AppendJSONMember(dst, `,"build_id":`, string(e.BuildID))
	if e.TailCall {
		dst = append(dst, `,"tail_call":true`...)
	}
	if e.SignalFrame {
		dst = append(dst, `,"signal_frame":true`...)
	}
	dst = symbolize.AppendJSONMember(dst, `,"found_by":`, e.FoundBy)
	dst = appendNumber(appendNumber(dst, `,"image":`, e.Image), `,"line":`, e.Line)
	if e.GHCFrame == nil {
		return append(dst, '}')
	}
	start := len(dst)
	dst = appendValue(dst, e.GHCFrame)
	dst[start] = ',' // its members, and its closing brace, become the entry's
	return dst
}

func (w *jsonWriter) appendLocation(dst []byte, l *symbolize.Location) []byte {
	if len(l.Frames) == 0 {
		return l.AppendJSONFields(dst)
	}
	if old := w.written[&l.Frames[0]]; old.Location != nil && old.Address == l.Address && old.Status == l.Status &&
		len(old.Frames) == len(l.Frames) && old.Inexact == l.Inexact && old.Hint == l.Hint {
		return append(dst, dst[old.start:old.end]...)
	}
	start := len(dst)
	dst = l.AppendJSONFields(dst)
	w.written[&l.Frames[0]] = writtenLocation{l, start, len(dst)}
	return dst
}
