package web

import (
	"fmt"
	"html/template"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/sourcepath"
	"github.com/wherefrom/wherefrom/symbolize"
)

// functions are what templates may call. None gives HTML, so whatever they return is escaped.
func functions() template.FuncMap {
	return template.FuncMap{
		"asset":       func(name string) string { return link("/static/"+name, "v", assetVersion()) },
		"link":        link,
		"buildPath":   buildPath,
		"addressPath": addressPath,
		"sourceLink":  sourceLink,
		"bytes":       humanize.IBytes,
		"size":        func(n int64) string { return model.Size(n).String() },
		"comma":       comma[int],
		"plural":      plural,
		"percent":     percent,
		"ago":         humanize.Time,
		"moment":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"short":       func(text any) string { return fmt.Sprintf("%.12s", text) },
		"sentence":    sentence,
		"prose":       prose,
		"splitName":   splitName,
		"briefName":   briefName,
		"splitPath":   splitPath,
		"shortSpan":   shortSpan,
		"isTrue":      func(b *bool) bool { return b != nil && *b },
	}
}

func comma[T int | int64](n T) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return comma(n) + " " + noun
}

// percent writes a share for SVG's geometry.
func percent(share float64) string { return fmt.Sprintf("%.3f%%", 100*share) }

// sentence makes one of a message that was written for a terminal. A first word that may be a name keeps its case.
func sentence(message string) string {
	word, _, _ := strings.Cut(message, " ")
	if r, size := utf8.DecodeRuneInString(message); strings.Contains(openers, " "+word+" ") {
		message = string(unicode.ToUpper(r)) + message[size:]
	}
	return strings.TrimSuffix(message, ".") + "."
}

const openers = " a an the this that these there it its no none nothing some only build link upload compile send read where invalid unsupported damaged too "

// prose splits a message at its backquotes, so that every second part is code.
func prose(message string) []struct{ Text, Code string } {
	var parts []struct{ Text, Code string }
	for rest := sentence(message); rest != ""; {
		var part struct{ Text, Code string }
		part.Text, rest, _ = strings.Cut(rest, "`")
		part.Code, rest, _ = strings.Cut(rest, "`")
		parts = append(parts, part)
	}
	return parts
}

// A stressed text has one part that the eye should find first.
type stressed struct{ Before, Main, After string }

// splitName stresses the last part of a qualified name, without its template arguments.
func splitName(name string) stressed {
	start, end, depth := 0, len(name), 0
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case depth == 0 && i == start && strings.HasPrefix(name[i:], "operator"):
			return stressed{name[:i], name[i:], ""}
		case c == '<' || c == '(' || c == '[' || c == '{':
			if depth++; depth == 1 && c == '<' && i > start {
				end = i
			}
		case c == '>' && (i == 0 || name[i-1] != '-') || c == ')' || c == ']' || c == '}':
			depth--
		case depth == 0 && i > start && i+1 < len(name) && c == '.':
			start, end = i+1, len(name)
		case depth == 0 && i+2 < len(name) && name[i:i+2] == "::":
			start, end = i+2, len(name)
			i++
		}
	}
	if depth != 0 { // a Haskell operator
		return stressed{Main: name}
	}
	return stressed{name[:start], name[start:end], name[end:]}
}

// briefName is splitName for a list, where templates may not bury the name.
func briefName(name string) stressed {
	parts := splitName(name)
	return stressed{elide(parts.Before, 120), elide(parts.Main, 160), elide(parts.After, 80)}
}

// elide takes the middle out of a long text.
func elide(text string, most int) string {
	if characters := []rune(text); len(characters) > most {
		return string(characters[:most/2]) + "…" + string(characters[len(characters)-most/2:])
	}
	return text
}

func splitPath(file string) stressed {
	start := strings.LastIndexAny(file, `/\`) + 1
	return stressed{Before: file[:start], Main: file[start:]}
}

// shortSpan is a span without its file's folder.
func shortSpan(span symbolize.Span) string {
	if span.File != "" {
		span.File = path.Base(sourcepath.Clean(span.File))
	}
	return span.String()
}

// shellQuote keeps text one word of a command.
func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
