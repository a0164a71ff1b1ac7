package web

import (
	"errors"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// searchedBuilds is how many builds one page of a search looks in, as each may have to load its names.
const searchedBuilds = 10

type searchPage struct {
	Query string
	// Named are the builds whose name or ID matches.
	Named    []model.Build
	Hits     []searchHit
	Searched int
	Older    string
}

// A searchHit is what one build has for the query.
type searchHit struct {
	Build    model.Build
	Location *symbolize.Location
	Symbols  symbolList
	Total    int
}

// search looks for a build, an address or a name in the newest builds.
func (v *visit) search() error {
	page := searchPage{Query: v.param("q")}
	if to, err := v.destination(strings.Fields(page.Query)); err != nil {
		return err
	} else if to != "" {
		return v.redirect(to)
	}
	if model.CheckText("", page.Query) == nil && v.param("after") == "" {
		named, err := v.Builds(v.ctx, model.BuildFilter{Search: page.Query, Limit: searchedBuilds})
		if err != nil {
			return err
		}
		page.Named = named.Builds
	}
	list, err := v.Builds(v.ctx, model.BuildFilter{After: v.param("after"), Limit: searchedBuilds})
	if err != nil {
		return err
	}
	if page.Searched = len(list.Builds); list.Next != "" {
		page.Older = v.here("after", list.Next)
	}
	for _, build := range list.Builds {
		hit := searchHit{Build: build}
		err := v.UseIndex(v.ctx, string(build.ID), func(b *stack.Build) error { return v.searchIn(b, page.Query, &hit) })
		if err != nil && !hasNoIndex(err) {
			return err
		}
		if hit.Location != nil || hit.Total > 0 {
			page.Hits = append(page.Hits, hit)
		}
	}
	return v.render("search", page.Query, page)
}

// LooksLikeID says that the query is too long for an address, and could be a build's ID.
func (p searchPage) LooksLikeID() bool {
	id, err := symbolize.ParseBuildID(p.Query)
	return err == nil && len(id) > 16
}

// hasNoIndex reports whether a build is deleted, failed or not indexed yet.
func hasNoIndex(err error) bool {
	return errors.Is(err, model.ErrIndexing) || errors.Is(err, symbolize.ErrDamaged) || errors.Is(err, model.ErrNotFound)
}

// destination is the page that a query names outright: a build's ID, and perhaps what to find in it.
func (v *visit) destination(words []string) (string, error) {
	if len(words) == 0 {
		return "/", nil
	}
	if model.CheckText("", words[0]) != nil {
		return "", nil
	}
	build, err := v.Build(v.ctx, words[0])
	switch {
	case errors.Is(err, model.ErrNotFound):
		return "", nil
	case err != nil:
		return "", err
	case len(words) == 1:
		return buildPath(build.ID), nil
	}
	rest := strings.Join(words[1:], " ")
	if address, ok := asAddress(rest); ok {
		return addressPath(build.ID, address), nil
	}
	return link(buildPath(build.ID)+"/symbols", "q", rest), nil
}

// asAddress reads hex digits, unless they spell a word such as "add".
func asAddress(text string) (symbolize.Address, bool) {
	address, err := symbolize.ParseAddress(text)
	return address, err == nil && strings.ContainsAny(text, "0123456789")
}

// locateTyped gives what a query names if it is an address that resolves.
func (v *visit) locateTyped(b *stack.Build, query string) (*symbolize.Location, error) {
	address, ok := asAddress(query)
	if !ok {
		return nil, nil
	}
	location, err := b.Index.Locate(v.ctx, index.Query{Address: address})
	if err != nil || len(location.Frames) == 0 {
		return nil, err
	}
	return location, nil
}

func (v *visit) searchIn(b *stack.Build, query string, hit *searchHit) (err error) {
	if hit.Location, err = v.locateTyped(b, query); err != nil || strings.HasPrefix(strings.ToLower(query), "0x") {
		return err
	}
	found, err := b.Index.Search(v.ctx, index.SearchQuery{Text: query, Limit: 5})
	hit.Symbols, hit.Total = symbolList{Build: b.ID, Symbols: found.Symbols}, found.Total
	return err
}
