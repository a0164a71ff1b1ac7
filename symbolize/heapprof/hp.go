package heapprof

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

// maxSizeBits bounds a band's size far above any heap's, so that a damaged number is noticed.
const maxSizeBits = 50

func parseHP(text []byte) (*Profile, error) {
	var c census
	var fault string
	number := 0
	for whole := range bytes.Lines(text) {
		number++
		line := bytes.TrimSpace(whole)
		// Without its line break, a size may have lost its last digits.
		if whole[len(whole)-1] != '\n' && c.open && !bytes.HasPrefix(line, []byte("END_SAMPLE")) {
			break
		}
		if !c.readLine(line) {
			fault = fmt.Sprintf("is damaged at line %d, %.60q", number, line)
			break
		}
	}
	if fault == "" && c.open {
		fault = "is cut off inside a sample"
	}
	return c.profile("hp", "heap profile", fault)
}

// readLine reports whether the line is one that may stand where it does.
func (c *census) readLine(line []byte) bool {
	cut := bytes.LastIndexAny(line, " \t")
	if cut < 0 {
		return len(line) == 0 || len(c.times) == 0 && !c.open
	}
	switch name, value := bytes.TrimSpace(line[:cut]), line[cut+1:]; {
	case string(name) == "BEGIN_SAMPLE":
		// The runtime writes the decimal mark of the program's locale.
		seconds, err := strconv.ParseFloat(strings.Replace(string(value), ",", ".", 1), 64)
		if err != nil || c.open || math.IsNaN(seconds) || math.IsInf(seconds, 0) {
			return false
		}
		c.begin(seconds)
	case string(name) == "END_SAMPLE":
		c.end()
	case c.open:
		size, err := strconv.ParseUint(string(value), 10, maxSizeBits)
		if err != nil {
			return false
		}
		c.add(name, int64(size))
	default:
		return len(c.times) == 0 || string(name) == "MARK" // the header's strings may hold anything
	}
	return true
}

// profile ends the census. A fault completes a sentence about what was read.
func (c *census) profile(format, what, fault string) (*Profile, error) {
	if c.tooMany {
		return nil, fmt.Errorf("%w: the %s has over %d bands; profile by something coarser", symbolize.ErrTooLarge, what, maxBands)
	}
	p := &Profile{Format: format, Bands: c.finish()}
	switch {
	case len(p.Bands) == 0 && fault != "":
		return nil, fmt.Errorf("%w: the %s %s, before any band; send the whole file", symbolize.ErrDamaged, what, fault)
	case len(p.Bands) == 0:
		return nil, fmt.Errorf("%w: the %s holds no samples by info table; run the program with +RTS -hi, and a shorter -i if it ends quickly", symbolize.ErrInvalid, what)
	case fault != "":
		p.Warnings = append(p.Warnings, fmt.Sprintf("the %s %s; this report has the samples up to %g s", what, fault, c.times[len(c.times)-1]))
	}
	return p, nil
}
