package provmap

import (
	"bytes"
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/cursor"
	"github.com/wherefrom/wherefrom/symbolize/names"
)

type perfEntry struct {
	symbolize.Range
	name string
	line int
}

func cutField(text string) (field, rest string) {
	if at := strings.IndexAny(text, " \t"); at >= 0 {
		return text[:at], strings.TrimLeft(text[at:], " \t")
	}
	return text, ""
}

func parsePerfLine(line string) (e perfEntry, err error) {
	startText, rest := cutField(line)
	sizeText, name := cutField(rest)
	start, startErr := symbolize.ParseAddress(startText)
	size, sizeErr := symbolize.ParseAddress(sizeText)
	if startErr != nil || sizeErr != nil || name == "" {
		return e, fmt.Errorf("%.80q is not a start and a size in hex, and then a name", line)
	}
	e.name = name
	e.Range, err = extent(start, uint64(size))
	return e, err
}

func isPerfMap(head []byte) bool {
	return mostLines(head, func(line []byte) bool {
		start, _ := cutField(string(line))
		_, err := parsePerfLine(string(line))
		return err == nil && strings.ContainsAny(start, "0123456789") // "add a note" is three such fields too
	})
}

func readPerf(text []byte, entries *index.Entries, summary *index.Summary) error {
	var all []perfEntry
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		e, err := parsePerfLine(cursor.String(line))
		switch {
		case err != nil:
		case bytes.IndexByte(line, '\r') >= 0:
			err = errors.New("it holds a carriage return; end each line with a line feed")
		case e.Size() <= 2 && new(description).setRegistered(e.name):
			err = errors.New(`this looks like SML/NJ's registry, whose ids would be misread as hex; write each line as {"address": ID, "text": "TEXT"}`)
		}
		if err != nil {
			return badLine(OriginPerf, number, err)
		}
		e.line, e.End = number, max(e.End, e.Start+1)
		all = append(all, e)
	}
	reused := keepLatest(all, func(r symbolize.Range, name string) {
		def := index.Def{Name: name, Symbol: name, Kind: symbolize.KindFunction, Origin: OriginPerf, Mangled: names.IsMangled(name)}
		add(entries, r, def)
	})
	if reused {
		summary.AddHint("the runtime reused some addresses, and the map's later lines win; a stack from before that may get the later names")
	}
	return nil
}

// keepLatest visits each stretch of addresses with the last name that the map gives it, as a compiler at run
// time writes new code over what it has freed. It reports whether any name was so replaced.
func keepLatest(all []perfEntry, visit func(r symbolize.Range, name string)) (reused bool) {
	slices.SortFunc(all, func(a, b perfEntry) int { return cmp.Or(cmp.Compare(a.Start, b.Start), b.line-a.line) })
	var open latestFirst
	var at symbolize.Address
	advance := func(to symbolize.Address) {
		for len(open) > 0 && (at < to || open[0].End <= at) {
			if e := open[0]; e.End > at {
				visit(symbolize.Range{Start: at, End: min(e.End, to)}, e.name)
				at = min(e.End, to)
			} else {
				heap.Pop(&open)
			}
		}
		at = to
	}
	for i := range all {
		advance(all[i].Start)
		reused = reused || len(open) > 0 && open[0].name != all[i].name
		heap.Push(&open, &all[i])
	}
	advance(^symbolize.Address(0))
	return reused
}

type latestFirst []*perfEntry

func (h *latestFirst) Len() int           { return len(*h) }
func (h *latestFirst) Less(i, j int) bool { return (*h)[i].line > (*h)[j].line }
func (h *latestFirst) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *latestFirst) Push(e any)         { *h = append(*h, e.(*perfEntry)) }

func (h *latestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
