package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/sourcepath"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A buildHead is what all of a build's pages have on top: its name, its search form and its tabs.
type buildHead struct {
	Build  *model.Build
	Tab    string
	Search index.SearchQuery
	Kinds  []string

	catalog *index.Catalog // nil if the build has no index
}

// openBuild gives the head even if the error is that the build has no index.
func (v *visit) openBuild(tab string) (head buildHead, err error) {
	if head.Build, err = v.Build(v.ctx, v.r.PathValue("id")); err != nil {
		return head, err
	}
	head.Tab = tab
	err = v.UseIndex(v.ctx, string(head.Build.ID), func(b *stack.Build) (err error) {
		head.catalog, err = b.Index.Catalog(v.ctx)
		return err
	})
	if err == nil {
		head.Kinds = kindsOf(head.catalog.Symbols)
	}
	return head, err
}

// Indexed says whether there is anything to search.
func (h buildHead) Indexed() bool { return h.catalog != nil }

// kindsOf lists the kinds, where THUNK stands for THUNK_1_0 and the other layouts.
func kindsOf(symbols []index.Symbol) []string {
	kinds, last := map[string]bool{}, ""
	for i := range symbols {
		if kind := symbols[i].Kind; kind != last && kind != "" {
			kinds[cmp.Or(strings.TrimRight(kind, "_0123456789"), kind)], last = true, kind
		}
	}
	return first(slices.Sorted(maps.Keys(kinds)), 100)
}

// A group is the symbols of one module or file.
type group struct {
	Name    string
	Symbols int
	Code    uint64  // bytes
	Share   float64 // of the largest group's code
}

// groupBy gives the groups with the most code first.
func groupBy(symbols []index.Symbol, key func(*index.Symbol) string) []group {
	var groups []group
	places, at := map[string]int{}, -1
	for i := range symbols {
		s := &symbols[i]
		if name := key(s); at < 0 || groups[at].Name != name { // neighbours mostly share a group
			var known bool
			if at, known = places[name]; !known {
				at, places[name], groups = len(groups), len(groups), append(groups, group{Name: name})
			}
		}
		if groups[at].Symbols++; s.Kind != symbolize.KindVariable {
			groups[at].Code += s.Size
		}
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(b.Code, a.Code), b.Symbols-a.Symbols, strings.Compare(a.Name, b.Name))
	})
	for i := range groups {
		groups[i].Share = float64(groups[i].Code) / float64(max(groups[0].Code, 1))
	}
	return groups
}

func moduleOf(s *index.Symbol) string { return s.Module }

type overviewPage struct {
	buildHead
	Symbols, Modules  int
	Sources, Uploaded int
	Code, Unplaced    uint64 // all the bytes of code, and those in no module
	Treemap           []tile
	Artifacts         []model.Artifact
	Pager             pager
}

func (v *visit) overview() error {
	head, err := v.openBuild("overview")
	if err != nil && (head.Build == nil || !hasNoIndex(err)) {
		return err
	}
	page := overviewPage{buildHead: head}
	page.Artifacts, page.Pager = paginate(v, slices.Concat(head.Build.Artifacts, head.Build.Rejected), 25)
	v.refreshIf(!head.Indexed() && head.Build.State == model.StateIndexing)
	if head.Indexed() {
		modules := groupBy(head.catalog.Symbols, moduleOf)
		page.Symbols, page.Modules, page.Treemap = len(head.catalog.Symbols), len(modules), treemap(head.Build.ID, modules)
		for _, module := range modules {
			if page.Code += module.Code; module.Name == "" {
				page.Unplaced = module.Code
			}
		}
		files, err := v.SourceFiles(v.ctx, string(head.Build.ID))
		if err != nil {
			return err
		}
		page.Sources = len(files)
		page.Uploaded = len(slices.DeleteFunc(files, func(f model.SourceFile) bool { return f.SHA256 == "" }))
	}
	return v.render("overview", head.Build.Name, page)
}

// A symbolList is the data of the table of symbols.
type symbolList struct {
	Build   symbolize.BuildID
	Symbols []index.Symbol
	Current *index.Symbol
}

// IsCurrent reports whether the symbol at this place is the one that the page is about.
func (l symbolList) IsCurrent(i int) bool { return l.Current == &l.Symbols[i] }

type symbolsPage struct {
	buildHead
	Location           *symbolize.Location // if the query is an address
	List               symbolList
	Pager              pager
	AnyModule, AnyFile string
}

func (v *visit) symbols() error {
	head, err := v.openBuild("symbols")
	if err != nil {
		return err
	}
	head.Search = index.SearchQuery{
		Text: v.param("q"), Kind: v.param("kind"), Module: v.query.Get("module"), File: v.query.Get("file"),
		Offset: v.number("after"), Limit: 50,
	}
	found := head.catalog.Search(head.Search)
	page := symbolsPage{
		buildHead: head,
		List:      symbolList{Build: head.Build.ID, Symbols: found.Symbols},
		Pager:     v.pager(head.Search.Offset, head.Search.Limit, found.Total),
		AnyModule: v.here("module", "", "after", ""),
		AnyFile:   v.here("file", "", "after", ""),
	}
	err = v.UseIndex(v.ctx, string(head.Build.ID), func(b *stack.Build) (err error) {
		page.Location, err = v.locateTyped(b, head.Search.Text)
		return err
	})
	if err != nil {
		return err
	}
	return v.render("symbols", cmp.Or(head.Search.Text, head.Search.Module, "Symbols")+" · "+head.Build.Name, page)
}

// groupsPage lists modules or files.
type groupsPage struct {
	buildHead
	Filter   string
	Groups   []group
	Uploaded map[string]bool
	Pager    pager
}

func (v *visit) showGroups(page groupsPage, title string, groups []group) error {
	page.Filter = v.param("filter")
	filter := strings.ToLower(page.Filter)
	groups = slices.DeleteFunc(groups, func(g group) bool { return !strings.Contains(strings.ToLower(g.Name), filter) })
	page.Groups, page.Pager = paginate(v, groups, 100)
	return v.render("groups", title+" · "+page.Build.Name, page)
}

func (v *visit) modules() error {
	head, err := v.openBuild("modules")
	if err != nil {
		return err
	}
	return v.showGroups(groupsPage{buildHead: head}, "Modules", groupBy(head.catalog.Symbols, moduleOf))
}

// cleanFileOf returns a key that is the same for each spelling of a symbol's file.
func cleanFileOf() func(*index.Symbol) string {
	cleaned := map[string]string{}
	return func(s *index.Symbol) string {
		file, known := cleaned[s.Span.File]
		if !known {
			file = sourcepath.Clean(s.Span.File)
			cleaned[s.Span.File] = file
		}
		return file
	}
}

// files lists every file that the tables name, the uploaded ones by path and then the others by size.
// A header may define no symbol.
func (v *visit) files() error {
	head, err := v.openBuild("files")
	if err != nil {
		return err
	}
	named, err := v.SourceFiles(v.ctx, string(head.Build.ID))
	if err != nil {
		return err
	}
	defining := map[string]group{}
	for _, g := range groupBy(head.catalog.Symbols, cleanFileOf()) {
		defining[g.Name] = g
	}
	page := groupsPage{buildHead: head, Uploaded: map[string]bool{}}
	var uploaded, others []group
	for _, file := range named {
		g := defining[file.Path]
		if g.Name = file.Path; file.SHA256 != "" {
			uploaded, page.Uploaded[file.Path] = append(uploaded, g), true
		} else {
			others = append(others, g)
		}
	}
	slices.SortStableFunc(others, func(a, b group) int { return cmp.Compare(b.Code, a.Code) })
	return v.showGroups(page, "Files", append(uploaded, others...))
}
