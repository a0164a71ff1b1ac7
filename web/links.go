package web

import (
	"maps"
	"net/url"
	"strconv"

	"github.com/wherefrom/wherefrom/symbolize"
)

// link adds alternating names and values to a path, without the empty ones.
func link(path string, pairs ...string) string { return linkWith(path, url.Values{}, pairs) }

// here is the current page with some parameters changed.
func (v *visit) here(pairs ...string) string {
	return linkWith(v.r.URL.EscapedPath(), maps.Clone(v.query), pairs)
}

func linkWith(path string, query url.Values, pairs []string) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

func buildPath(id symbolize.BuildID) string { return "/builds/" + url.PathEscape(string(id)) }

func addressPath(id symbolize.BuildID, address symbolize.Address) string {
	return buildPath(id) + "/addresses/" + address.String()
}

// sourceLink leads to a line, on the page of the file that has it.
func sourceLink(id symbolize.BuildID, file string, line uint32) string {
	if line == 0 {
		return link(buildPath(id)+"/source", "path", file)
	}
	after := int(line-1) / linesPerPage * linesPerPage
	return link(buildPath(id)+"/source", "path", file, "after", count(after)) + "#L" + count(int(line))
}

// count writes a parameter whose default is 0.
func count(n int) string {
	if n <= 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// number reads a parameter that is a count, or else 0.
func (v *visit) number(name string) int {
	n, _ := strconv.ParseUint(v.param(name), 10, 30)
	return int(n)
}

// A pager says which part of a list is shown, counting from 1, and links to the rest.
type pager struct {
	From, To, Total int
	Previous, Next  string
}

func (v *visit) pager(after, size, total int) pager {
	p := pager{From: min(after+1, total), To: min(after+size, total), Total: total}
	if after > 0 {
		p.Previous = v.here("after", count(min(after, total)-size))
	}
	if p.To < total {
		p.Next = v.here("after", count(p.To))
	}
	return p
}

// paginate gives the part of a list that ?after= asks for.
func paginate[T any](v *visit, all []T, size int) ([]T, pager) {
	after := min(v.number("after"), len(all))
	return first(all[after:], size), v.pager(after, size, len(all))
}

func first[T any](all []T, n int) []T { return all[:min(n, len(all))] }
