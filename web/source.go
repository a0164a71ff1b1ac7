package web

import (
	"cmp"
	"slices"

	"github.com/wherefrom/wherefrom/internal/sourcepath"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

const linesPerPage = 2000

type sourcePage struct {
	buildHead
	Path    string
	Listing *listing // nil if the file was not uploaded
	Pager   pager
	// Defined are the first symbols that the shown lines define, and More leads to all of the file's.
	Defined symbolList
	More    string
}

func (v *visit) source() error {
	head, err := v.openBuild("files")
	if err != nil {
		return err
	}
	page := sourcePage{buildHead: head, Path: sourcepath.Clean(v.query.Get("path"))}
	lines, err := v.SourceLines(v.ctx, string(head.Build.ID), page.Path)
	if err != nil {
		return err
	}
	if lines != nil {
		var shown []string
		shown, page.Pager = paginate(v, lines, linesPerPage)
		page.Listing = list(page.Path, lines, page.Pager.To-len(shown), page.Pager.To, nil)
		page.Listing.Anchors = true
	}
	var defined []index.Symbol
	fileOf := cleanFileOf()
	for i := range head.catalog.Symbols {
		if s := &head.catalog.Symbols[i]; s.Span.File != "" && fileOf(s) == page.Path && int(s.Span.Line) >= page.Pager.From {
			defined = append(defined, *s)
		}
	}
	slices.SortStableFunc(defined, func(a, b index.Symbol) int { return cmp.Compare(a.Span.Line, b.Span.Line) })
	if seen := map[string]bool{}; lines != nil { // the outline has no room to tell namesakes apart
		defined = slices.DeleteFunc(defined, func(s index.Symbol) bool {
			repeated := seen[s.Title()]
			seen[s.Title()] = true
			return repeated
		})
	}
	if page.Defined = (symbolList{Build: head.Build.ID, Symbols: first(defined, 200)}); len(defined) > 0 {
		page.More = link(buildPath(head.Build.ID)+"/symbols", "file", defined[0].Span.File)
	}
	return v.render("source", splitPath(page.Path).Main+" · "+head.Build.Name, page)
}

// A frameView is a frame with what a page shows beside its record.
type frameView struct {
	symbolize.Frame
	Build       symbolize.BuildID // empty if the frame is from none
	MoreAliases int
	Listing     *listing
	// Short says that the uploaded file ends before the span, and so is not the one that was compiled.
	Short bool
}

// An excerpter gives the frames of one page their source. It reads each file once.
type excerpter struct {
	*visit
	context int // lines before and after a span
	left    int // excerpts that the page still has room for
	files   map[sourceKey][]string
}

type sourceKey struct {
	build symbolize.BuildID
	file  string
}

// longestSpan is the most lines of a span that an excerpt shows.
const longestSpan = 30

func (v *visit) newExcerpter(context, most int) *excerpter {
	return &excerpter{v, context, most, map[sourceKey][]string{}}
}

// view adds the source if there is room for it, or if the frame is shown open.
func (e *excerpter) view(build symbolize.BuildID, frame symbolize.Frame, open bool) (view frameView, err error) {
	view = frameView{Frame: frame, Build: build}
	view.Aliases = first(frame.Aliases, 10)
	view.MoreAliases = len(frame.Aliases) - len(view.Aliases)
	span, key := frame.Span, sourceKey{build, frame.Span.File}
	if build == "" || span.Line == 0 || e.left <= 0 && !open {
		return view, nil
	}
	lines, read := e.files[key]
	if !read {
		if lines, err = e.SourceLines(e.ctx, string(build), span.File); err != nil && !hasNoIndex(err) {
			return view, err
		}
		e.files[key] = lines
	}
	line := int(span.Line)
	if view.Short = lines != nil && line > len(lines); line <= len(lines) {
		last := min(max(line, int(span.EndLine)), line+longestSpan)
		view.Listing = list(span.File, lines, max(line-1-e.context, 0), min(last+e.context, len(lines)), &frame)
		e.left--
	}
	return view, nil
}
