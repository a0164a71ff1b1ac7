package stack

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"

	"github.com/wherefrom/wherefrom/symbolize"
)

// AppendJSON appends the report as encoding/json would. It is fast because ordinary entries take no
// reflection, and a place that has been written before is copied.
func (r *Report) AppendJSON(dst []byte) []byte { return (&jsonWriter{}).appendReport(dst, r) }

// WriteJSON writes the same and a line break, in pieces, since a profile's JSON is far larger than the report.
func (r *Report) WriteJSON(out io.Writer) error {
	w := jsonWriter{out: out}
	w.flush(append(w.appendReport(nil, r), '\n'))
	return w.err
}

const (
	flushAt       = 256 << 10
	maxRemembered = 1 << 16
)

func (w *jsonWriter) flush(dst []byte) []byte {
	if w.err == nil {
		_, w.err = w.out.Write(dst)
	}
	return dst[:0]
}

func (w *jsonWriter) appendReport(dst []byte, r *Report) []byte {
	dst = symbolize.AppendJSONString(append(dst, `{"format":`...), r.Format)
	dst = append(appendValue(append(dst, `,"images":`...), r.Images), `,"stacks":[`...)
	w.written = map[*symbolize.Frame]writtenLocation{}
	for i := range r.Stacks {
		if i > 0 {
			dst = append(dst, ',')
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
	out     io.Writer // nil to keep all
	err     error
	written map[*symbolize.Frame]writtenLocation
}

type writtenLocation struct {
	*symbolize.Location
	text []byte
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
		if dst = w.appendEntry(dst, &t.Entries[i]); w.out != nil && len(dst) > flushAt {
			dst = w.flush(dst)
		}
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
		return append(dst, old.text...)
	}
	start := len(dst)
	if dst = l.AppendJSONFields(dst); len(w.written) < maxRemembered {
		w.written[&l.Frames[0]] = writtenLocation{l, slices.Clone(dst[start:])}
	}
	return dst
}
