package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// What one page holds of a report.
const (
	tracesPerPage   = 20
	entriesOfEach   = 40 // when there are several traces
	entriesOfOne    = 300
	payloadOfEntry  = 32
	excerptsPerPage = 40
)

type traceView struct {
	*stack.Trace
	Number int
	Link   string
	Rows   []entryView
	Cut    bool // Link leads to more entries
}

// An entryView is an entry, and its place in a cycle or in a history's step.
type entryView struct {
	*stack.Entry
	Number int
	// Banner opens a cycle or a loop, whose entries are Bracketed.
	Banner    string
	Bracketed bool
	// Step is set on the entry that a history's step was entered by.
	Step      *stack.Step
	InHistory bool

	ImageName   string
	Doubtful    bool
	Link        string // to the address's own page
	Views       []frameView
	Open        int // the frame that is shown open, counted from 1
	Words       []stack.PayloadWord
	HiddenWords int
}

// IsOpen reports whether a frame, counted from 0, is shown open.
func (e entryView) IsOpen(frame int) bool { return e.Open == frame+1 }

// Reason says why an entry has no frames.
func (e entryView) Reason() string {
	if e.Status == symbolize.StatusUnknownBuild && e.BuildID == "" {
		return "the report does not say which build this is"
	}
	return e.Status.Explain()
}

// rowsOf lists a trace's entries, each cycle once.
func rowsOf(t *stack.Trace) (rows []entryView) {
	if t.History != nil {
		for i := range t.History.Steps {
			step := &t.History.Steps[i]
			for n := step.Start; n < step.Start+step.Length; n++ {
				rows = append(rows, entryView{Entry: &t.Entries[n], Number: n, Bracketed: step.Loop, InHistory: true})
			}
			if rows[len(rows)-1].Step = step; step.Loop {
				rows[len(rows)-step.Length].Banner = "Loop of " + plural(step.Length, "function")
			}
		}
		return rows
	}
	for n, cycle := range t.Shown {
		if rows = append(rows, entryView{Entry: &t.Entries[n], Number: n}); cycle != nil {
			members := rows[len(rows)-cycle.Length:]
			members[0].Banner = fmt.Sprintf("%s, %s times in a row", plural(cycle.Length, "frame"), comma(cycle.Repeats))
			for i := range members {
				members[i].Bracketed = true
			}
		}
	}
	return rows
}

func (v *visit) showOneTrace(page *reportPage, r *stack.Report, n int) error {
	trace := traceView{Trace: &r.Stacks[n], Number: n + 1}
	trace.Rows, page.Pager = paginate(v, rowsOf(trace.Trace), entriesOfOne)
	page.Traces = []traceView{trace}
	return v.fillTraces(page.Traces, r)
}

func (v *visit) showTraces(page *reportPage, r *stack.Report) error {
	var shown []stack.Trace
	shown, page.Pager = paginate(v, r.Stacks, tracesPerPage)
	for i := range shown {
		number, rows := page.Pager.From+i, rowsOf(&shown[i])
		page.Traces = append(page.Traces, traceView{
			Trace: &shown[i], Number: number, Link: v.here("stack", count(number), "after", ""),
			Rows: first(rows, entriesOfEach), Cut: len(rows) > entriesOfEach,
		})
	}
	return v.fillTraces(page.Traces, r)
}

// buildOf gives the uploaded build that an entry lies in, or "".
func buildOf(r *stack.Report, e *stack.Entry) symbolize.BuildID {
	if e.Image > 0 && r.Images[e.Image-1].Found {
		return e.BuildID
	}
	return ""
}

// fillTraces adds what is costly, and so is done only for the rows that are shown.
func (v *visit) fillTraces(traces []traceView, r *stack.Report) error {
	excerpts := v.newExcerpter(4, excerptsPerPage)
	byBuild := map[symbolize.BuildID][]*entryView{}
	for place, t := range traces {
		for i := range t.Rows {
			row := &t.Rows[i]
			build := buildOf(r, row.Entry)
			if build != "" {
				byBuild[build] = append(byBuild[build], row)
			}
			if row.Image > 0 {
				image := &r.Images[row.Image-1]
				row.ImageName, row.Doubtful = stack.ModuleName(image.Name), image.Fit == stack.FitDoubtful
			}
			if row.GHCFrame != nil {
				row.Words = first(row.Payload, payloadOfEntry)
				row.HiddenWords = len(row.Payload) - len(row.Words)
			}
			for n, frame := range row.Frames {
				own := t.FirstOwn != nil && *t.FirstOwn == stack.FramePlace{Entry: row.Number, Frame: n}
				view, err := excerpts.view(build, frame, own)
				if err != nil {
					return err
				}
				if row.Views = append(row.Views, view); own && (place == 0 || view.Listing != nil) {
					row.Open = n + 1
				}
			}
		}
	}
	for id, rows := range byBuild {
		err := v.UseIndex(v.ctx, string(id), func(b *stack.Build) error { return v.linkEntries(b, r.Images, rows) })
		if err != nil && !hasNoIndex(err) {
			return err
		}
	}
	return nil
}

// linkEntries links each entry to the page of its link-time address. A report does not say how it took each
// address, so both ways are tried: a link must lead to the same frames, or there is none.
func (v *visit) linkEntries(b *stack.Build, images []stack.ImageReport, rows []*entryView) error {
	var queries []index.Query
	for _, row := range rows {
		address, ok := images[row.Image-1].Link(b, row.Address)
		if !ok {
			address = row.Address
		}
		queries = append(queries, index.Query{Address: address, Return: row.Number > 0}, index.Query{Address: address, Return: row.Number == 0})
	}
	results, err := b.Index.Resolve(v.ctx, queries)
	if err != nil {
		return err
	}
	for i, query := range queries {
		row := rows[i/2]
		row.ImageName = cmp.Or(row.ImageName, b.Name)
		if row.Link == "" && len(row.Frames) > 0 && slices.EqualFunc(results.At(i).Frames, row.Frames, samePlace) {
			row.Link = link(addressPath(b.ID, query.Address), "return_address", onlyIf(query.Return, "true"))
		}
	}
	return nil
}

func samePlace(a, b symbolize.Frame) bool {
	return a.Name == b.Name && a.Symbol == b.Symbol && a.Span == b.Span
}
