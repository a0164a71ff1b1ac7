package web

import (
	"errors"
	"io"
	"mime/multipart"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/report"
)

type homePage struct {
	Filter        model.BuildFilter
	Filtered      bool
	Builds        []model.Build
	Newest, Older string
	Origin        string // quoted for a shell
	MayUpload     bool
}

func (v *visit) home() error {
	page := homePage{
		Filter: model.BuildFilter{
			Labels: model.Labels{Project: v.param("project"), Version: v.param("version"), Commit: v.param("commit")},
			Search: v.param("name"), After: v.param("after"), Limit: 25,
		},
		Origin:    shellQuote(v.origin()),
		MayUpload: v.token.Scope.Includes(model.ScopeUpload),
	}
	page.Filtered = page.Filter != model.BuildFilter{Limit: page.Filter.Limit}
	list, err := v.Builds(v.ctx, page.Filter)
	if err != nil {
		return err
	}
	if page.Builds = list.Builds; list.Next != "" {
		page.Older = v.here("after", list.Next)
	}
	if page.Filter.After != "" {
		page.Newest = v.here("after", "")
	}
	return v.render("home", "", page)
}

// A stream reads a multipart form in its order, so that no large part is held. Its short fields come first.
type stream struct {
	parts  *multipart.Reader
	fields map[string]string
	part   *multipart.Part // the next large one, or nil at the end
}

// openStream reads up to the first part that has the given name.
func (v *visit) openStream(large string) (*stream, error) {
	parts, err := v.r.MultipartReader()
	s := &stream{parts: parts, fields: map[string]string{}}
	for range 16 {
		if err == nil {
			s.part, err = parts.NextPart()
		}
		if err != nil || s.part.FormName() == large {
			break
		}
		var value []byte
		value, err = io.ReadAll(io.LimitReader(s.part, 4096))
		s.fields[s.part.FormName()] = strings.TrimSpace(string(value))
	}
	if err != nil || s.part.FormName() != large {
		return nil, model.Errorf(symbolize.ErrInvalid, "the form came without its %s; send it from the home page", large)
	}
	return s, nil
}

// sentPart blames the browser for a part that breaks off.
type sentPart struct{ io.Reader }

func (p sentPart) Read(buffer []byte) (int, error) {
	n, err := p.Reader.Read(buffer)
	return n, brokenOff(err)
}

func brokenOff(err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // multipart wraps io.EOF for a form that was cut off
		return err
	}
	return model.Errorf(symbolize.ErrInvalid, "the upload broke off (%v); send it again", err)
}

func (s *stream) nextFile() (name string, content io.Reader, err error) {
	part := s.part
	if s.part = nil; part == nil {
		if part, err = s.parts.NextPart(); err != nil {
			return "", nil, brokenOff(err)
		}
	}
	if part.FileName() == "" {
		return "", nil, model.Errorf(symbolize.ErrInvalid, "no file was chosen; choose a binary, core or profile first")
	}
	return part.FileName(), sentPart{part}, nil
}

func (v *visit) upload() error {
	form, err := v.openStream("file")
	if err != nil {
		return err
	}
	labels := model.Labels{Project: form.fields["project"], Version: form.fields["version"], Commit: form.fields["commit"]}
	builds, parsed, err := v.TakeDrop(v.ctx, v.token, labels, form.nextFile)
	switch {
	case err != nil:
		return err
	case parsed != nil:
		return v.showReport(parsed)
	case len(builds) == 1:
		return v.redirect(buildPath(builds[0].ID))
	}
	return v.redirect("/")
}

// showReport saves a report for a while, which gives it a URL.
func (v *visit) showReport(parsed *report.Parsed) error {
	saved, err := v.SaveReport(v.ctx, parsed, v.token.Name, false)
	if err != nil {
		return err
	}
	return v.redirect(saved.Path)
}

// longestQuery is the most bytes that the box takes as something to look for.
const longestQuery = 2048

// ask takes the home page's box. What is no crash goes on to the search page.
func (v *visit) ask() error {
	form, err := v.openStream("q")
	if err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(sentPart{form.part}, longestQuery))
	if err != nil {
		return err
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(head), "\ufeff"))
	oneLine := len(head) < longestQuery && !strings.Contains(text, "\n")
	if oneLine && !v.mayBeCrash(text) {
		return v.redirect(link("/search", "q", text))
	}
	parsed, err := v.ParseReport(v.ctx, io.MultiReader(strings.NewReader(string(head)), sentPart{form.part}), -1, report.Selection{})
	if oneLine && errors.Is(err, report.ErrNoStack) {
		return v.redirect(link("/search", "q", text))
	} else if err != nil {
		return err
	}
	return v.showReport(parsed)
}

// mayBeCrash tells a line such as the kernel's, or a list of addresses, from a query.
func (v *visit) mayBeCrash(line string) bool {
	words := strings.Fields(line)
	switch len(words) {
	case 0:
		return false
	case 1:
		return strings.ContainsAny(line, "([,")
	}
	_, err := v.Build(v.ctx, words[0])
	return len(words) > 2 || err != nil
}
