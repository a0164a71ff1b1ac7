package provmap

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// A jsonEntry is one line. Other fields than these are the writer's own business.
type jsonEntry struct {
	Address *symbolize.Address `json:"address"`
	Size    size               `json:"size"`
	Text    string             `json:"text"`
	description
	// These belong in the span, and are read only to say so.
	File json.RawMessage `json:"file"`
	Line json.RawMessage `json:"line"`
}

type description struct {
	Name    string         `json:"name"`
	Symbol  string         `json:"symbol"`
	Module  string         `json:"module"`
	Package string         `json:"package"`
	Type    string         `json:"type"`
	Kind    string         `json:"kind"`
	Span    symbolize.Span `json:"span"`
}

type size uint64

// UnmarshalJSON takes a string only with 0x, as "16" could be meant either way.
func (s *size) UnmarshalJSON(data []byte) error {
	text, base := string(data), 10
	if text == "null" {
		return nil
	}
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), `"0x`); isHex {
		text, base = strings.TrimSuffix(digits, `"`), 16
	}
	value, err := strconv.ParseUint(text, base, 64)
	if err != nil {
		return fmt.Errorf(`%.80s is not a size; give a whole number, or hex digits after 0x, such as 64 or "0x40"`, data)
	}
	*s = size(value)
	return nil
}

func isJSONMap(head []byte) bool {
	hasAddress := func(text []byte) bool { return bytes.Contains(bytes.ToLower(text), []byte(`"address"`)) }
	return bytes.HasPrefix(bytes.TrimLeft(head, "[ \t\r\n"), []byte("{")) && hasAddress(head) ||
		mostLines(head, func(line []byte) bool { return line[0] == '{' && hasAddress(line) })
}

// readJSON takes objects however they are broken into lines, and an array of them too, as jq writes both.
func readJSON(text []byte, entries *index.Entries, _ *index.Summary) error {
	type first struct {
		description
		offset int64
	}
	seen := map[symbolize.Range]first{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	inArray := isArray(text)
	if inArray {
		_, _ = decoder.Token() // it is the bracket
	}
	for decoder.More() {
		var e jsonEntry
		offset := decoder.InputOffset()
		if err := decoder.Decode(&e); err != nil {
			return badLine(OriginJSON, lineAfter(text, offset), explain(err))
		}
		r, origin, err := e.complete()
		if err != nil {
			return badLine(OriginJSON, lineAfter(text, offset), err)
		}
		if other, repeated := seen[r]; repeated && other.description != e.description {
			return badLine(OriginJSON, lineAfter(text, offset), fmt.Errorf("line %d says something else of the address %s; keep one of them", lineAfter(text, other.offset), r.Start))
		}
		seen[r] = first{e.description, offset}
		add(entries, r, index.Def{
			Name: cmp.Or(e.Name, e.Symbol), Symbol: e.Symbol, Module: cmp.Or(e.Module, e.Span.File), Package: e.Package, Type: e.Type,
			Kind: cmp.Or(e.Kind, symbolize.KindFunction), Origin: origin, At: entries.Span(e.Span),
		})
	}
	switch rest := string(bytes.TrimSpace(text[decoder.InputOffset():])); {
	case inArray && rest == "":
		return badLine(OriginJSON, lineAfter(text, decoder.InputOffset()), errors.New("the array is cut off"))
	case inArray && rest != "]", !inArray && rest != "":
		return badLine(OriginJSON, lineAfter(text, decoder.InputOffset()), fmt.Errorf("%.40q is not an entry", rest))
	}
	return nil
}

func isArray(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) }

// lineAfter numbers the line on which the next thing after an offset starts.
func lineAfter(text []byte, offset int64) int {
	rest := bytes.TrimLeft(text[offset:], " \t\r\n")
	if isArray(text) {
		rest = bytes.TrimLeft(rest, ", \t\r\n")
	}
	return 1 + bytes.Count(text[:len(text)-len(rest)], []byte("\n"))
}

func explain(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("it is a JSON %s, not an object", mismatch.Value)
		}
		return fmt.Errorf("its %s cannot be a JSON %s", strings.TrimPrefix(mismatch.Field, "description."), mismatch.Value)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not a JSON object (%w)", err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut off")
	}
	return errors.New(strings.TrimPrefix(err.Error(), symbolize.ErrInvalid.Error()+": "))
}

// complete checks an entry, and fills in its description from any registered text.
func (e *jsonEntry) complete() (r symbolize.Range, origin symbolize.Origin, err error) {
	s := &e.Span
	switch {
	case e.Address == nil:
		return r, "", errors.New(`it has no "address"`)
	case e.File != nil || e.Line != nil:
		return r, "", errors.New(`"file" and "line" go inside "span", as in "span": {"file": "cart.ss", "line": 12}`)
	case e.Text != "" && (e.Name != "" || e.Symbol != "" || *s != symbolize.Span{}):
		return r, "", errors.New(`it has both "text" and a name, symbol or span; give one or the other`)
	case e.Text != "":
		if origin = OriginSMLNJ; !e.setRegistered(e.Text) {
			return r, "", fmt.Errorf("its text, %.80q, is not of the form FILE:LINE.COLUMN-LINE.COLUMN: NAME", e.Text)
		}
	case e.Name == "" && e.Symbol == "" && s.Line == 0:
		return r, "", errors.New(`it has no "name", "symbol", "span" or "text"`)
	case s.Line != 0 && s.File == "":
		return r, "", errors.New(`its span has no "file"`)
	case s.Line == 0 && (s.Column != 0 || s.EndLine != 0 || s.EndColumn != 0):
		return r, "", errors.New(`its span has no "line"; lines count from 1`)
	}
	if s.EndLine != 0 && s.EndLine < s.Line {
		return r, "", errors.New("its span ends before it starts")
	}
	r, err = extent(*e.Address, uint64(e.Size))
	return r, cmp.Or(origin, OriginJSON), err
}

// setRegistered reads "file:line.column-line.column: Path.to.name", whose end is exclusive, and is left
// out for a single character. Both the file and the name may hold colons.
func (d *description) setRegistered(text string) bool {
	if name, ok := strings.CutPrefix(text, "<nullRegion>: "); ok {
		d.Name, d.Symbol = name, text
		return true
	}
	for from := 0; ; {
		next := strings.Index(text[from:], ": ")
		if next < 0 {
			return false
		}
		end := from + next
		colon := from + strings.LastIndexByte(text[from:end], ':')
		if span, ok := parseRegion(text[colon+1 : end]); ok && colon > from {
			span.File = text[:colon]
			d.Name, d.Symbol, d.Span = strings.TrimSpace(text[end+2:]), text, span
			if structure, _, nested := strings.Cut(d.Name, "."); nested && d.Module == "" && structure >= "A" && structure < "[" {
				d.Module = strings.TrimSuffix(structure, "[2]")
			}
			return true
		}
		from = end + 1
	}
}

func parseRegion(text string) (span symbolize.Span, ok bool) {
	start, end, hasEnd := strings.Cut(text, "-")
	if span.Line, span.Column, ok = parsePosition(start); ok && hasEnd {
		span.EndLine, span.EndColumn, ok = parsePosition(end)
		span.EndColumn = max(span.EndColumn, 1) - 1
	}
	return span, ok
}

func parsePosition(text string) (line, column uint32, ok bool) {
	lineText, columnText, _ := strings.Cut(text, ".")
	l, lineErr := strconv.ParseUint(lineText, 10, 32)
	c, columnErr := strconv.ParseUint(columnText, 10, 32)
	return uint32(l), uint32(c), lineErr == nil && columnErr == nil
}
