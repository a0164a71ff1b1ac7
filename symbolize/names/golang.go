package names

import (
	"net/url"
	"strings"
)

// GoPackage is the import path in a Go symbol such as example.com/shop%2ev2.(*Cart).Total, or "" if it has none.
func GoPackage(symbol string) string {
	if i := strings.IndexAny(symbol, "[("); i >= 0 {
		symbol = symbol[:i] // type arguments have paths of their own
	}
	last := strings.LastIndexByte(symbol, '/') + 1
	dot := strings.IndexByte(symbol[last:], '.')
	if dot < 0 || strings.Contains(symbol[:last+dot], ":") { // type: and go: mark what the compiler made
		return ""
	}
	path, err := url.PathUnescape(symbol[:last+dot])
	if err != nil {
		return symbol[:last+dot]
	}
	return path
}
