package index

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
)

func newCatalog(symbols []Symbol) *Catalog {
	c := &Catalog{Symbols: symbols}
	for some := range slices.Chunk(symbols, shelfSize) {
		c.shelves = append(c.shelves, shelf{})
		c.shelves[len(c.shelves)-1].fill(some)
	}
	return c
}

func TestSearchByFieldAndKind(t *testing.T) {
	catalog := newCatalog([]Symbol{
		{Frame: symbolize.Frame{Name: "prices", Module: "Shop.Cart", Type: "Map Sku Cents", Kind: "THUNK_1_0"}},
		{Frame: symbolize.Frame{Name: "mapCart", Module: "Shop.Cart", Type: "Cart", Kind: "THUNK"}},
		{Frame: symbolize.Frame{Name: "add", Module: "Shop.Stock", Type: "Cart -> Map Sku Int", Kind: "FUN_STATIC"}},
		{Frame: symbolize.Frame{Name: "type::size", Kind: "function"}},
	})
	for query, want := range map[SearchQuery]string{
		{Text: "map cart"}: "mapCart prices add",
		{Text: "type:Map module:Shop.Cart", Kind: "THUNK"}: "prices",
		{Text: "name:cart"}:  "mapCart",
		{Text: "type::size"}: "type::size",
		{Kind: "FUN"}:        "add",
	} {
		query.Limit = 10
		var got []string
		for _, s := range catalog.Search(query).Symbols {
			got = append(got, s.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v: got %q, want %q", query, got, want)
		}
	}
}

func TestSearchFindsWhatAScanWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.RuneFrom([]rune("aAéÉ_"))
		word, want := rapid.StringOfN(letters, 0, 5, -1).Draw(t, "word"), 0
		symbols := make([]Symbol, rapid.IntRange(0, 200).Draw(t, "symbols"))
		for i := range symbols {
			if symbols[i].Name = rapid.StringOfN(letters, 0, 12, -1).Draw(t, "name"); strings.Contains(strings.ToLower(symbols[i].Name), strings.ToLower(word)) {
				want++
			}
		}
		if got := newCatalog(symbols).Search(SearchQuery{Text: word}).Total; got != want {
			t.Fatalf("got %d symbols, want %d", got, want)
		}
	})
}
