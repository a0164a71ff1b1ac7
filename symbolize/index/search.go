package index

import (
	"context"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A Symbol is a function, variable or closure with an address of its own. Its span is its definition.
type Symbol struct {
	symbolize.Frame
	Address symbolize.Address `json:"address"`
	Size    uint64            `json:"size,omitempty"` // 0 for an exact key
}

// AppendJSON appends the symbol as encoding/json would.
func (s *Symbol) AppendJSON(dst []byte) []byte {
	start := len(dst)
	dst = s.Frame.AppendJSON(dst)
	if dst = dst[:len(dst)-1]; len(dst) > start+1 {
		dst = append(dst, ',')
	}
	dst = append(s.Address.AppendHex(append(dst, `"address":"`...)), '"')
	if s.Size > 0 {
		dst = strconv.AppendUint(append(dst, `,"size":`...), s.Size, 10)
	}
	return append(dst, '}')
}

// A SearchQuery selects symbols. Its empty fields select all.
type SearchQuery struct {
	// Text is words, each of which must occur, in any case, in the name, symbol, module, file or type.
	// A word such as type:Map must occur in that field.
	Text string
	// Kind is a kind in any case, or its first parts: THUNK selects THUNK_1_0, but FUN not function.
	Kind string
	// Module and File must be equal to the symbol's.
	Module, File  string
	Offset, Limit int
}

// A SearchResult is one page of symbols.
type SearchResult struct {
	Symbols []Symbol `json:"symbols"`
	Total   int      `json:"total"` // on all pages
}

// Search finds symbols. Those that the text names come first, then those whose names hold it, then the rest.
func (ix *Index) Search(ctx context.Context, q SearchQuery) (SearchResult, error) {
	catalog, err := ix.Catalog(ctx)
	if err != nil {
		return SearchResult{}, err
	}
	return catalog.Search(q), nil
}

// Search is [Index.Search].
func (c *Catalog) Search(q SearchQuery) SearchResult {
	words := parseWords(q.Text)
	sort.SliceStable(words, func(i, j int) bool { return len(words[i].text) > len(words[j].text) })
	longest := ""
	if len(words) > 0 {
		longest = words[0].text
	}

	var tiers [3][]int32
	for i := range c.candidates(words) {
		text := c.textOf(i)
		found := strings.Index(text, longest)
		if found >= 0 && q.selects(&c.Symbols[i]) && !slices.ContainsFunc(words, func(w word) bool { return !w.occursIn(text) }) {
			tier := matchTier(text[:strings.IndexByte(text, 0)], longest, found)
			tiers[tier] = append(tiers[tier], int32(i))
		}
	}

	matches := slices.Concat(tiers[:]...)
	result := SearchResult{Symbols: []Symbol{}, Total: len(matches)}
	matches = matches[min(max(q.Offset, 0), len(matches)):]
	for _, i := range matches[:min(max(q.Limit, 0), len(matches))] {
		result.Symbols = append(result.Symbols, c.Symbols[i])
	}
	return result
}

func (q *SearchQuery) selects(s *Symbol) bool {
	return (q.Module == "" || q.Module == s.Module) && (q.File == "" || q.File == s.Span.File) &&
		len(s.Kind) >= len(q.Kind) && strings.EqualFold(s.Kind[:len(q.Kind)], q.Kind) &&
		(q.Kind == "" || len(s.Kind) == len(q.Kind) || s.Kind[len(q.Kind)] == '_')
}

// searchFields are the fields of a symbol's text, in their order.
var searchFields = []string{"name", "symbol", "module", "file", "type"}

type word struct {
	text  string
	field int // in searchFields, or -1 for any
}

func parseWords(query string) (words []word) {
	for text := range strings.FieldsSeq(strings.ToLower(query)) {
		w := word{text, -1}
		if label, rest, ok := strings.Cut(text, ":"); ok && !strings.HasPrefix(rest, ":") && slices.Contains(searchFields, label) {
			w = word{rest, slices.Index(searchFields, label)}
		}
		words = append(words, w)
	}
	return words
}

func (w word) occursIn(text string) bool {
	if w.field >= 0 {
		for range w.field {
			_, text, _ = strings.Cut(text, "\x00")
		}
		text, _, _ = strings.Cut(text, "\x00")
	}
	return strings.Contains(text, w.text)
}

// matchTier ranks a word that was first found at an offset of a symbol's text, which begins with its name.
func matchTier(name, word string, found int) int {
	scope, named := strings.CutSuffix(name, word)
	switch {
	case word == "" || named && (scope == "" || strings.HasSuffix(scope, "::") || strings.HasSuffix(scope, ".")):
		return 0
	case found < len(name):
		return 1
	}
	return 2
}
