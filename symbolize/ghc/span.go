package ghc

import (
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

// ParseLocation reads file:span as GHC prints it. What has no span, such as <entire-module>, gives the zero span.
func ParseLocation(text string) symbolize.Span {
	// A file's name may hold colons too. A span has one, or none if it is over several lines.
	cut := strings.LastIndexByte(text, ':')
	if cut > 0 && !strings.HasSuffix(text, ")") {
		cut = strings.LastIndexByte(text[:cut], ':')
	}
	if cut <= 0 {
		return symbolize.Span{}
	}
	return parseSpan(text[:cut], text[cut+1:])
}

// parseSpan reads L:C, L:C1-C2 or (L1,C1)-(L2,C2). Anything else gives the zero span.
func parseSpan(file, text string) symbolize.Span {
	var n [4]uint32
	var shape [16]byte // the text, with a # for each number
	count, length := 0, 0
	for i := 0; i < len(text); length++ {
		if length == len(shape) {
			return symbolize.Span{}
		}
		if shape[length] = text[i]; !isDigit(text[i]) || count == len(n) {
			i++
			continue
		}
		const maxDigits = 9
		for end := min(i+maxDigits, len(text)); i < end && isDigit(text[i]); i++ {
			n[count] = n[count]*10 + uint32(text[i]-'0')
		}
		shape[length] = '#'
		count++
	}
	if file == "" || n[0] == 0 {
		return symbolize.Span{}
	}
	switch string(shape[:length]) {
	case "#:#":
		return symbolize.Span{File: file, Line: n[0], Column: n[1], EndLine: n[0], EndColumn: n[1]}
	case "#:#-#":
		return symbolize.Span{File: file, Line: n[0], Column: n[1], EndLine: n[0], EndColumn: n[2]}
	case "(#,#)-(#,#)":
		if n[2] >= n[0] {
			return symbolize.Span{File: file, Line: n[0], Column: n[1], EndLine: n[2], EndColumn: n[3]}
		}
	}
	return symbolize.Span{}
}

func isDigit(c byte) bool { return c-'0' <= 9 }
