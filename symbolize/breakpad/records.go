package breakpad

import (
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
)

// A scanner reads a file's records, and each record's fields in turn.
type scanner struct {
	text   string // what follows the record
	record string
	rest   string // the record's fields that are not yet read
	number int
}

func (s *scanner) next() bool {
	for s.text != "" {
		s.record, s.text, _ = strings.Cut(s.text, "\n")
		s.record = strings.TrimRight(s.record, " \r")
		if s.rest, s.number = s.record, s.number+1; s.record != "" {
			return true
		}
	}
	return false
}

// atLine reports whether the record is a line's, which has no keyword and begins with an address.
func (s *scanner) atLine() bool {
	return s.record[0] <= '9' || s.record[0] >= 'a'
}

func (s *scanner) word() (word string) {
	word, s.rest, _ = strings.Cut(s.rest, " ")
	return word
}

func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *scanner) fail() {
	cursor.Fail("line %d is cut off or not understood: %.120q", s.number, s.record)
}

func (s *scanner) hex() symbolize.Address {
	n, err := strconv.ParseUint(s.word(), 16, 64)
	if err != nil {
		s.fail()
	}
	return symbolize.Address(n)
}

// decimal takes the -1 that stands for an unknown file or line.
func (s *scanner) decimal() int64 {
	n, err := strconv.ParseInt(s.word(), 10, 64)
	if err != nil {
		s.fail()
	}
	return n
}

// stretch reads an address and a size.
func (s *scanner) stretch(base symbolize.Address) symbolize.Range {
	start := base + s.hex()
	return symbolize.Range{Start: start, End: max(start, start+s.hex())}
}
