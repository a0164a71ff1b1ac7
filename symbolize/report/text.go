package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A text is what the parser of a text format is given.
type text struct {
	// lines have no line ends, colour codes, log prefixes or white space around them. A frame that was
	// read from lines[i] has Line i+1.
	lines []string
	// shown are the same lines as the user knows them.
	shown    []string
	maxLines int
}

// pattern is a regular expression that costs nothing until it is used.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	terminalCodes = pattern(`\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\(B|#033\[[0-9;]*m`)
	// Besides line ends, these are what web pages and syslog make of white space.
	whiteSpace = sync.OnceValue(func() *strings.Replacer {
		return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u200b", "", "\ufeff", "", "\x00", "", "#011", "\t", "#012", "\n")
	})
)

// bytesPerLine derives the most lines and frames of a text from its limit, as each costs far more memory than its bytes.
const bytesPerLine = 16

func newText(data []byte, maxText int64) (*text, error) {
	if int64(len(data)) > maxText {
		return nil, tooLarge(maxText, "bytes")
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // a cut-off character ends the text
	t := &text{maxLines: int(max(maxText/bytesPerLine, 1000))}
	for line := range strings.Lines(tidy(string(decoded))) {
		line = strings.TrimSuffix(line, "\n")
		if message, ok := loggedMessage(line); ok {
			t.shown = append(t.shown, strings.Split(strings.TrimSuffix(tidy(message), "\n"), "\n")...)
		} else {
			t.shown = append(t.shown, line)
		}
		if len(t.shown) > t.maxLines {
			return nil, tooLarge(int64(t.maxLines), "lines")
		}
	}
	t.lines = make([]string, len(t.shown))
	learned := learnPrefix(t.shown)
	for i, line := range t.shown {
		t.lines[i] = strings.TrimSpace(stripPrefixes(learned.strip(line)))
	}
	return t, nil
}

func tooLarge(limit int64, unit string) error {
	return fmt.Errorf("%w: a text report may have %d %s; send the part of the log around the crash", symbolize.ErrTooLarge, limit, unit)
}

func tidy(s string) string {
	if s = whiteSpace().Replace(s); strings.Contains(s, "\x1b") || strings.Contains(s, "#033[") {
		s = terminalCodes().ReplaceAllString(s, "")
	}
	return s
}

// loggedMessage unwraps a line of a JSON or logfmt log, as Docker, journald and structured loggers write them.
func loggedMessage(line string) (string, bool) {
	if _, rest, found := strings.Cut(line, ` msg="`); found && !strings.HasPrefix(line, "{") {
		quoted, _ := strconv.QuotedPrefix(`"` + rest)
		message, err := strconv.Unquote(quoted)
		return message, err == nil
	}
	if !strings.HasPrefix(line, `{"`) {
		return "", false
	}
	var record struct{ Log, Msg, Message, TextPayload, Stack, Stacktrace *string } // keys match in either case
	if json.Unmarshal([]byte(line), &record) != nil {
		return "", false
	}
	var parts []string
	for _, part := range []*string{cmp.Or(record.Log, record.Msg, record.Message, record.TextPayload), record.Stack, record.Stacktrace} {
		if part != nil {
			parts = append(parts, *part)
		}
	}
	return strings.Join(parts, "\n"), parts != nil
}

// describeBinary names the files that are sent by mistake. It is empty for what may be a text.
func describeBinary(data []byte) string {
	for _, kind := range [...]struct{ magic, what string }{
		{"\x7fELF", "a program, not a crash of one (upload it instead)"},
		{"MDMP", "a minidump"},
		{"\x1f\x8b", "compressed with gzip (unpack it first)"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd (unpack it first)"},
		{"\xfd7zXZ\x00", "compressed with xz (unpack it first)"},
		{"\x04\x22\x4d\x18", "compressed with lz4 (unpack it first)"},
		{"PK\x03\x04", "a zip archive (unpack it first)"},
	} {
		if bytes.HasPrefix(data, []byte(kind.magic)) {
			return kind.what
		}
	}
	return ""
}

// IsText reports whether a report that begins with these bytes is subject to the limit on texts. A heap profile is not.
func IsText(head []byte) bool {
	utf16 := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	return utf16 || !bytes.ContainsAny(head, "\x00\x01\x02\x08") && !bytes.Contains(head[:min(len(head), 8)], []byte("JOB "))
}
