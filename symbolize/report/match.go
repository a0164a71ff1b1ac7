package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// A Library holds builds.
type Library interface {
	stack.Library
	// List gives the builds that a filter selects, the newest first.
	List(ctx context.Context, filter Filter) ([]stack.Candidate, error)
}

// A Filter selects builds by those of its fields that are set.
type Filter struct {
	ID               string // or an alias
	Project, Version string
	Name             string // one of a candidate's Names
	Limit            int
}

// A Selection names the builds of the modules for which a report has no ID.
type Selection struct {
	BuildIDs []string `json:"build_ids,omitempty"`
	Project  string   `json:"project,omitempty"`
	Version  string   `json:"version,omitempty"`
}

const (
	maxSelected   = 1000 // builds of a project and version that are considered
	maxCandidates = 10   // that are listed for one module
	maxExplained  = 50   // modules with no build that get a warning and candidates
	maxSought     = 16   // libraries that are sought among the addresses of a report that names no modules
)

// A matcher finds images' builds among those that a request names.
type matcher struct {
	library  Library
	byID     []stack.Candidate
	byLabels []stack.Candidate
	warnings []string
}

// A match is how an image came by its build, or the builds between which it could not choose.
type match struct {
	by         string
	candidates []stack.Candidate
}

func newMatcher(ctx context.Context, library Library, builds Selection) (*matcher, error) {
	if len(builds.BuildIDs) > maxSelected {
		return nil, fmt.Errorf("%w: a request may name %d builds; give a project and version instead", symbolize.ErrTooLarge, maxSelected)
	}
	m := &matcher{library: library}
	for _, id := range builds.BuildIDs {
		found, err := library.List(ctx, Filter{ID: id, Limit: 1})
		switch {
		case err != nil:
			return nil, err
		case len(found) == 0:
			m.warnings = append(m.warnings, fmt.Sprintf("build %.130s, which the request names, was never uploaded", id))
		case !slices.ContainsFunc(m.byID, func(c stack.Candidate) bool { return c.BuildID == found[0].BuildID }):
			m.byID = append(m.byID, found[0])
		}
	}
	if builds.Project == "" && builds.Version == "" {
		return m, nil
	}
	var err error
	if m.byLabels, err = library.List(ctx, Filter{Project: builds.Project, Version: builds.Version, Limit: maxSelected + 1}); err != nil {
		return nil, err
	}
	switch {
	case len(m.byLabels) == 0:
		m.warnings = append(m.warnings, fmt.Sprintf("no build was uploaded with the labels %.200q", strings.TrimSpace(builds.Project+" "+builds.Version)))
	case len(m.byLabels) > maxSelected:
		return nil, fmt.Errorf("%w: over %d builds have these labels; give both project and version, or build_id", symbolize.ErrTooLarge, maxSelected)
	}
	return m, nil
}

// matchAll gives a copy of the images, with the build IDs that follow without a guess.
func (m *matcher) matchAll(ctx context.Context, given []stack.Image) ([]stack.Image, []match, error) {
	images, matches := slices.Clone(given), make([]match, len(given))
	claimed, programs, byName := map[symbolize.BuildID]bool{}, map[string]bool{}, map[string][]stack.Candidate{}
	assign := func(i int, found []stack.Candidate, by string) {
		if len(found) != 1 {
			matches[i].candidates = found
			return
		}
		images[i].BuildID, images[i].Presumed, matches[i].by = string(found[0].BuildID), true, by
	}
	for i, image := range given {
		name := stack.ModuleName(image.Name)
		if image.BuildID != "" {
			claimed[symbolize.BuildID(symbolize.NormalizeAlias(image.BuildID))] = true
			continue
		}
		found, ok := byName[name]
		if !ok {
			found = m.named(name)
			byName[name] = found
			for _, c := range found {
				claimed[c.BuildID] = true
			}
		}
		if assign(i, found, stack.MatchedByName); len(found) == 0 && isProgram(name) {
			programs[name] = true
		}
	}
	if len(programs) == 0 {
		return images, matches, nil
	}

	// A program is often uploaded under another name than it runs by, and some reports give it none.
	spare, libraries, err := m.unclaimed(ctx, claimed, programs[""])
	if err != nil {
		return nil, nil, err
	}
	if len(spare) == 0 && programs[""] {
		spare, libraries = libraries, nil
	}
	for i, image := range given {
		name := stack.ModuleName(image.Name)
		if image.BuildID != "" || !programs[name] || name != "" && len(programs) > 1 {
			continue
		}
		assign(i, spare, stack.MatchedByProgram)
		if name == "" && image.InferBase && len(libraries) <= maxSought && len(images) < 100*maxSought {
			for _, c := range libraries {
				images = append(images, stack.Image{BuildID: string(c.BuildID), Name: nameOf(c), InferBase: true, Presumed: true, Process: image.Process})
				matches = append(matches, match{by: stack.MatchedByName})
			}
		}
	}
	return images, matches, nil
}

// named finds a module's builds: those named by ID before those named by labels, and an exact name before
// one that differs in a library's minor version, as a mapped file's does from its SONAME.
func (m *matcher) named(module string) []stack.Candidate {
	for _, same := range []func(string) bool{
		func(name string) bool { return name == module },
		func(name string) bool {
			return strings.Contains(name, ".so") && strings.HasPrefix(module, name+".") || strings.Contains(module, ".so") && strings.HasPrefix(name, module+".")
		},
	} {
		for _, builds := range [][]stack.Candidate{m.byID, m.byLabels} {
			var found []stack.Candidate
			for _, c := range builds {
				if module != "" && slices.ContainsFunc(c.Names, same) {
					found = append(found, c)
				}
			}
			if found != nil {
				return found
			}
		}
	}
	return nil
}

// unclaimed lists the named builds with code that no module has. Labels select other programs too, so
// they count only where the report has no name that could disagree.
func (m *matcher) unclaimed(ctx context.Context, claimed map[symbolize.BuildID]bool, withLabels bool) (programs, libraries []stack.Candidate, err error) {
	lists := [][]stack.Candidate{m.byID}
	if withLabels {
		lists = append(lists, m.byLabels)
	}
	for _, builds := range lists {
		named := len(programs) > 0
		for _, c := range builds {
			switch {
			case claimed[c.BuildID]:
			case slices.ContainsFunc(c.Names, func(name string) bool { return !isProgram(name) }):
				libraries = append(libraries, c)
			case !named:
				programs = append(programs, c)
			}
			claimed[c.BuildID] = true
		}
	}
	if len(programs) < 2 || len(programs) > maxCandidates {
		return programs, libraries, nil
	}
	withCode := programs[:0]
	for _, c := range programs {
		build, err := openBuild(ctx, m.library, string(c.BuildID))
		if err != nil {
			return nil, nil, err
		}
		if build == nil || len(build.Index.Summary().Code) > 0 { // a dwz file has none
			withCode = append(withCode, c)
		}
	}
	return withCode, libraries, nil
}

func isProgram(name string) bool {
	return !stack.IsSystemModule(name) && !strings.Contains(name+".", ".so.") && !strings.HasSuffix(name, ".dylib") && !strings.HasSuffix(name, ".dll")
}

func nameOf(c stack.Candidate) string {
	if len(c.Names) == 0 {
		return string(c.BuildID)
	}
	return c.Names[0]
}

// explain says how each image was matched, and gives warnings about those that frames lie in and that have no build.
func (m *matcher) explain(ctx context.Context, images []stack.ImageReport, matches []match) ([]string, error) {
	warnings, explained := m.warnings, map[[2]string][]stack.Candidate{}
	for i := range images {
		image := &images[i]
		image.MatchedBy = cmp.Or(matches[i].by, image.MatchedBy)
		if image.Found || image.Entries == 0 && image.Name != "" {
			continue
		}
		key := [2]string{image.Title(), image.BuildID}
		candidates, done := explained[key]
		if !done && len(explained) < maxExplained {
			candidates = matches[i].candidates
			if name := stack.ModuleName(image.Name); candidates == nil && image.BuildID == "" && name != "" {
				var err error
				if candidates, err = m.library.List(ctx, Filter{Name: name, Limit: maxCandidates}); err != nil {
					return nil, err
				}
			}
			candidates = candidates[:min(len(candidates), maxCandidates)]
			explained[key] = candidates
			if several := len(matches[i].candidates) > 0; several || image.Entries > 0 && !stack.IsSystemModule(image.Name) {
				warnings = append(warnings, whyNoBuild(image, candidates, several))
			}
		}
		image.Candidates = candidates
	}
	return warnings, nil
}

func whyNoBuild(image *stack.ImageReport, candidates []stack.Candidate, several bool) string {
	var list []string
	for _, c := range candidates {
		list = append(list, fmt.Sprintf("%s (%s)", c.BuildID, strings.TrimSpace(nameOf(c)+" "+c.Label)))
	}
	switch {
	case image.Status == symbolize.StatusIndexing:
		return fmt.Sprintf("the build of %s is still being indexed; try again in a moment", image.Title())
	case image.BuildID != "":
		return fmt.Sprintf("build %s of %s was never uploaded", image.BuildID, cmp.Or(stack.ModuleName(image.Name), "the program"))
	case several:
		return fmt.Sprintf("several builds could be %s; name the one that ran by its build ID: %s", image.Title(), strings.Join(list, ", "))
	case len(list) > 0:
		return fmt.Sprintf("the report has no build ID for %s; name the build that ran, by its ID or its project and version. Builds of that name: %s", image.Title(), strings.Join(list, ", "))
	}
	return fmt.Sprintf("the report has no build ID for %s; upload the build that ran, and name it by its ID or its project and version", image.Title())
}

// open gives each image's build, or nil where there is none, as [Parsed.Resolve] will match them: by ID,
// else by name among the selected builds. An image with neither stands for the selected program.
func (in *input) open(ctx context.Context, images []stack.Image) ([]*stack.Build, error) {
	m, err := newMatcher(ctx, in.library, in.builds)
	if err != nil {
		return nil, err
	}
	matched, _, err := m.matchAll(ctx, images)
	if err != nil {
		return nil, err
	}
	builds, opened := make([]*stack.Build, len(images)), map[string]*stack.Build{"": nil}
	for i := range builds {
		build, ok := opened[matched[i].BuildID]
		if !ok {
			if build, err = openBuild(ctx, in.library, matched[i].BuildID); err != nil {
				return nil, err
			}
			opened[matched[i].BuildID] = build
		}
		builds[i] = build
	}
	return builds, nil
}

// openBuild gives nil for a build that cannot answer yet.
func openBuild(ctx context.Context, library Library, id string) (*stack.Build, error) {
	build, err := library.Open(ctx, id)
	if errors.Is(err, stack.ErrUnknownBuild) || errors.Is(err, stack.ErrIndexing) {
		return nil, nil
	}
	return build, err
}
