package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

type reportPage struct {
	Saved     *model.SavedReport
	URL       string // whole, to be passed on
	Share     string
	MayDelete bool
	choice    url.Values // of builds, by the reader
	Format    string
	Stacks    int
	Warnings  []string
	Images    []imageView
	// MoreImages and MoreWarnings count what is left out.
	MoreImages, MoreWarnings int

	// Unnamed says that the report does not name all of its builds, so that the reader may.
	// Unmatched says that the report is of little use until then.
	Unnamed, Unmatched bool
	Selection          report.Selection
	Choices            []model.Build
	Newest             []imageChoice // offered if no name suggests a build

	// Whole leads from one stack back to all of them.
	Whole  string
	Traces []traceView
	Pager  pager
	Flame  *flameGraph
	Heap   *heapChart
}

type imageView struct {
	stack.ImageReport
	Choices []imageChoice
}

// An imageChoice is a build that an image might be, and the page that takes it to be that.
type imageChoice struct {
	ID                  symbolize.BuildID
	Name, Release, Link string
}

// offer links to the report with one more build named.
func (p reportPage) offer(id symbolize.BuildID, name, labels string) imageChoice {
	with := p.Selection
	with.BuildIDs = append(slices.Clip(with.BuildIDs), string(id))
	return imageChoice{id, name, strings.Join(first(strings.Fields(labels), 2), " "), linkWith(p.Saved.Path, model.SelectionQuery(with), nil)}
}

func (v *visit) report() error {
	saved, parsed, err := v.SavedReport(v.ctx, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	parsed.Builds = model.SelectBuilds(v.query, parsed.Builds)
	resolved, err := v.ResolveReport(v.ctx, parsed)
	if err != nil {
		return err
	}
	page := reportPage{
		Saved: saved, URL: v.origin() + v.here(), Share: linkWith(saved.Path+"/share", v.query, nil),
		MayDelete: saved.DeletableBy(v.token),
		choice:    model.SelectionQuery(model.SelectBuilds(v.query, report.Selection{})),
		Format:    resolved.Format, Stacks: len(resolved.Stacks), Selection: parsed.Builds,
		Warnings: first(resolved.Warnings, 10),
	}
	page.MoreWarnings = len(resolved.Warnings) - len(page.Warnings)
	if err := v.showImages(&page, resolved); err != nil {
		return err
	}
	switch one := v.number("stack"); {
	case one > len(resolved.Stacks):
		return model.Errorf(model.ErrNotFound, "the report has only %s", plural(len(resolved.Stacks), "stack"))
	case one > 0:
		page.Whole = v.here("stack", "", "after", "")
		err = v.showOneTrace(&page, resolved, one-1)
	case slices.ContainsFunc(resolved.Stacks, func(t stack.Trace) bool { return len(t.Series) > 0 }):
		page.Heap, page.Pager = v.heapChart(resolved)
	case slices.ContainsFunc(resolved.Stacks, func(t stack.Trace) bool { return t.Weight > 0 }):
		page.Flame, page.Pager = v.flameGraph(resolved)
	case len(resolved.Stacks) == 1:
		err = v.showOneTrace(&page, resolved, 0)
	default:
		err = v.showTraces(&page, resolved)
	}
	if err != nil {
		return err
	}
	return v.render("report", page.Heading(), page)
}

// Heading says what kind of report this is.
func (p reportPage) Heading() string {
	switch {
	case p.Heap != nil:
		return "Heap profile"
	case p.Flame != nil:
		return "Profile"
	case p.Format == "core":
		return "Core dump"
	}
	return "Stack trace"
}

// Asking says that the page asks for a build and none was named yet, which is all that the warnings would say.
func (p reportPage) Asking() bool {
	return p.Unmatched && !slices.ContainsFunc(p.Images, func(m imageView) bool { return m.Found }) &&
		len(p.Selection.BuildIDs) == 0 && p.Selection.Project == "" && p.Selection.Version == ""
}

// Download links to the report as the API gives it.
func (p reportPage) Download(format string) string {
	return linkWith("/api/v1"+p.Saved.Path, p.choice, []string{"format", format})
}

// showImages lists the images that hold the most entries, and offers builds for those that the report does not name.
func (v *visit) showImages(page *reportPage, r *stack.Report) error {
	images := slices.SortedStableFunc(slices.Values(r.Images), func(a, b stack.ImageReport) int { return cmp.Compare(b.Entries, a.Entries) })
	for _, image := range first(images, 50) {
		view := imageView{ImageReport: image}
		if image.Found && image.Name == "" {
			if build, err := v.Build(v.ctx, image.BuildID); err == nil { // or else its ID serves
				view.Name = build.Name
			}
		}
		for _, candidate := range first(image.Candidates, 5) {
			view.Choices = append(view.Choices, page.offer(candidate.BuildID, strings.Join(first(candidate.Names, 1), ""), candidate.Label))
		}
		page.Images = append(page.Images, view)
		page.Unnamed = page.Unnamed || image.BuildID == "" || image.Found && image.MatchedBy != stack.MatchedByID
	}
	if page.MoreImages = len(images) - len(page.Images); !page.Unnamed {
		return nil
	}
	page.Unmatched = mostlyUnresolved(r)
	list, err := v.Builds(v.ctx, model.BuildFilter{Limit: 100})
	if err != nil {
		return err
	}
	page.Choices = list.Builds
	if page.Asking() && !slices.ContainsFunc(page.Images, func(m imageView) bool { return m.Choices != nil }) {
		for _, build := range first(list.Builds, 8) {
			var labels model.Labels
			if len(build.Labels) > 0 {
				labels = build.Labels[0]
			}
			page.Newest = append(page.Newest, page.offer(build.ID, build.Name, labels.String()))
		}
	}
	return nil
}

func mostlyUnresolved(r *stack.Report) bool {
	balance := 0
	for i := range r.Stacks {
		for n := range r.Stacks[i].Entries {
			if len(r.Stacks[i].Entries[n].Frames) == 0 {
				balance++
			} else {
				balance--
			}
		}
	}
	return balance > 0
}

func (v *visit) shareReport() error {
	if err := v.ShareReport(v.ctx, v.r.PathValue("id")); err != nil {
		return err
	}
	return v.redirect(linkWith(model.ReportPath(v.r.PathValue("id")), v.query, nil))
}

func (v *visit) deleteReport() error {
	if err := v.DeleteReport(v.ctx, v.r.PathValue("id"), v.token); err != nil {
		return err
	}
	return v.redirect("/")
}
