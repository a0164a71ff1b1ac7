package server

import (
	"context"
	"slices"
	"strconv"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// These bound the source that one answer quotes.
const (
	maxContext   = 50
	maxSpanLines = 100
	maxQuoted    = 64 << 20 // bytes
)

// noContext asks for no source at all, where 0 asks for a span's own lines.
const noContext = -1

// context reads ?context=, the lines to quote before and after each span.
func (q *query) context() int {
	return queryValue(q, "context", noContext, "a number of lines from 0 to "+strconv.Itoa(maxContext), func(text string) (int, error) {
		lines, err := strconv.ParseUint(text, 10, 8)
		if lines > maxContext {
			err = strconv.ErrRange
		}
		return int(lines), err
	})
}

// quoter gives the frames of one answer their source. It reads each file once.
type quoter struct {
	*Service
	context int
	files   map[[2]string][]string // by build and path
	quoted  int
}

func (s *Service) newQuoter(context int) *quoter {
	return &quoter{Service: s, context: context, files: map[[2]string][]string{}}
}

// quote leaves a frame as it is if its file was not uploaded, or ends before its line.
func (q *quoter) quote(ctx context.Context, id string, frames []symbolize.Frame) (err error) {
	for i := range frames {
		span := frames[i].Span
		if span.Line == 0 {
			continue
		}
		key := [2]string{id, span.File}
		lines, read := q.files[key]
		if !read {
			if lines, err = q.SourceLines(ctx, id, span.File); err != nil {
				return err
			}
			q.files[key] = lines
		}
		if line := int(span.Line); line <= len(lines) {
			first, last := max(line-q.context, 1), min(max(line, int(span.EndLine)), line+maxSpanLines-1)+q.context
			frames[i].Source = &symbolize.Excerpt{FirstLine: uint32(first), Lines: lines[first-1 : min(last, len(lines))]}
			for _, text := range frames[i].Source.Lines {
				q.quoted += len(text) + len(`"",`)
			}
		}
		if q.quoted > maxQuoted {
			return model.Errorf(symbolize.ErrTooLarge, "the answer would quote more than %s of source; ask for fewer addresses or less context", model.Size(maxQuoted))
		}
	}
	return nil
}

// quotedLocations is Locations with sources, which unlike Locations are all held at once.
type quotedLocations struct {
	Results []symbolize.Location `json:"results"`
}

func (l quotedLocations) AppendText(dst []byte) []byte {
	for i := range l.Results {
		dst = l.Results[i].AppendText(dst)
	}
	return dst
}

func (s *Service) quoteLocations(ctx context.Context, id string, locations Locations, context int) (quotedLocations, error) {
	q, quoted := s.newQuoter(context), quotedLocations{make([]symbolize.Location, locations.Len())}
	for i := range quoted.Results {
		location := &quoted.Results[i]
		*location = *locations.At(i)
		location.Frames = slices.Clone(location.Frames)
		if err := q.quote(ctx, id, location.Frames); err != nil {
			return quoted, err
		}
	}
	return quoted, nil
}

// QuoteReport adds to each frame its source, with so many lines around it, where that was uploaded.
func (s *Service) QuoteReport(ctx context.Context, report *stack.Report, context int) error {
	if context == noContext {
		return nil
	}
	q := s.newQuoter(context)
	for i := range report.Stacks {
		for _, entry := range report.Stacks[i].Entries {
			if entry.Image > 0 && report.Images[entry.Image-1].Found && entry.BuildID != "" {
				if err := q.quote(ctx, string(entry.BuildID), entry.Frames); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
