package main

import (
	"fmt"
	"slices"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// uploadSummary is what `upload` prints: the API's answer, and for a person what each build can answer and what it lacks.
type uploadSummary model.UploadResult

// More builds than this get a line each.
const shownInFull = 5

func (s *uploadSummary) AppendText(dst []byte) []byte {
	if len(s.Builds) > shownInFull {
		return s.appendTable(dst)
	}
	for i := range s.Builds {
		if i > 0 {
			dst = append(dst, '\n')
		}
		dst = fmt.Appendf(s.Builds[i].AppendText(dst), "%-15s %s\n", "answers", answersOf(&s.Builds[i]))
	}
	return dst
}

// appendTable numbers the hints, since many builds share one.
func (s *uploadSummary) appendTable(dst []byte) []byte {
	rows := [][]string{{"BUILD", "NAME", "ANSWERS"}}
	var hints []string
	for i := range s.Builds {
		build := &s.Builds[i]
		answers := answersOf(build)
		for _, hint := range build.Hints {
			if !slices.Contains(hints, hint) {
				hints = append(hints, hint)
			}
			answers += fmt.Sprintf(" [%d]", slices.Index(hints, hint)+1)
		}
		rows = append(rows, []string{string(build.ID), build.Name, answers})
	}
	dst = model.AppendTable(dst, rows)
	for i, hint := range hints {
		dst = fmt.Appendf(dst, "[%d] %s\n", i+1, symbolize.Printable(hint))
	}
	return dst
}

func answersOf(build *model.Build) string {
	switch {
	case build.State == model.StateIndexing:
		return "not known until it is indexed"
	case build.Lines:
		return "names and lines"
	case len(build.Tables) > 0:
		return "no lines; at most the names of symbols"
	}
	return "nothing by itself"
}
