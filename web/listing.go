package web

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A listing is some lines of a source, coloured.
type listing struct {
	File  string
	Lines []sourceLine
	// Anchors gives each line an ID, for a page that has one listing.
	Anchors bool
}

type sourceLine struct {
	Number int
	Hit    bool // it is in the span
	Pieces []piece
}

// A piece is text of one colour.
type piece struct {
	Text, Class string
	Marked      bool
}

const (
	// lookBack is how many lines are read before the first that is shown, to see a comment open.
	lookBack    = 60
	longestLine = 1000 // in characters
)

// list colours lines[from:to], and marks a frame's span in them.
func list(file string, lines []string, from, to int, frame *symbolize.Frame) *listing {
	start := max(from-lookBack, 0)
	var text strings.Builder
	for _, line := range lines[start:to] {
		if characters := []rune(line[:min(len(line), utf8.UTFMax*(longestLine+1))]); len(characters) > longestLine {
			text.WriteString(string(characters[:longestLine]) + "…\n")
		} else {
			text.WriteString(string(characters) + "\n")
		}
	}
	coloured := make([]sourceLine, to-start+1)
	n := 0
	for _, token := range tokenize(file, text.String()) {
		for part := range strings.Lines(token.Text) {
			part, ended := strings.CutSuffix(part, "\n")
			if part != "" {
				coloured[n].Pieces = append(coloured[n].Pieces, piece{Text: part, Class: token.Class})
			}
			if ended {
				n++
			}
		}
	}
	shown := coloured[from-start : to-start]
	for i := range shown {
		line := &shown[i]
		if line.Number = from + i + 1; frame != nil {
			line.mark(lines[from+i], frame)
		}
	}
	return &listing{File: file, Lines: shown}
}

// mark marks the part of a line that is in a frame's span. A span with no end is the word that it starts.
func (l *sourceLine) mark(text string, frame *symbolize.Frame) {
	span, number := frame.Span, uint32(l.Number)
	lastLine := max(span.Line, span.EndLine)
	if l.Hit = span.Line <= number && number <= lastLine; !l.Hit || span.Column == 0 {
		return
	}
	from, to := utf8.RuneCountInString(text)-utf8.RuneCountInString(strings.TrimLeft(text, " \t")), math.MaxInt
	if number == span.Line {
		from = characterAt(text, span.Column, frame.Origin)
	}
	switch {
	case number < lastLine:
	case span.EndColumn != 0:
		to = characterAt(text, span.EndColumn, frame.Origin) + 1
	case number == span.Line:
		characters := []rune(text)
		for to = from + 1; to < len(characters) && joins(characters[to-1], characters[to]); {
			to++
		}
	}
	var pieces []piece
	at := 0
	for _, p := range l.Pieces {
		characters := []rune(p.Text)
		low := min(max(from-at, 0), len(characters))
		high := min(max(to-at, low), len(characters))
		for i, part := range [...][]rune{characters[:low], characters[low:high], characters[high:]} {
			if len(part) > 0 {
				pieces = append(pieces, piece{string(part), p.Class, i == 1})
			}
		}
		at += len(characters)
	}
	l.Pieces = pieces
}

// joins reports whether two characters are of one word, or of one operator such as ++ or ->.
func joins(a, b rune) bool {
	inWord := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	return inWord(a) && inWord(b) || strings.ContainsRune("+-*/%^&|<>=!:", a) && (b == a || b == '=' || a == '-' && b == '>') && b != '*'
}

// characterAt gives the place, counted from 0, of the character at a column. GHC counts characters, and
// takes a tab to the next multiple of 8. The other compilers count bytes.
func characterAt(line string, column uint32, origin symbolize.Origin) (place int) {
	byGHC, next := strings.HasPrefix(string(origin), "ghc"), 1
	for ; line != ""; place++ {
		r, size := utf8.DecodeRuneInString(line)
		switch line = line[size:]; {
		case !byGHC:
			next += size
		case r == '\t':
			next += 8 - (next-1)%8
		default:
			next++
		}
		if next > int(column) {
			break
		}
	}
	return place
}
