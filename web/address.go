package web

import (
	"slices"
	"sort"
	"strconv"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

type addressPage struct {
	buildHead
	symbolize.Location
	Return          bool
	LoadBias        symbolize.Address
	AsExact, AsCall string
	Views           []frameView
	Neighbours      symbolList
	Curl            string
}

func (v *visit) address() error {
	address, err := symbolize.ParseAddress(v.r.PathValue("address"))
	if err != nil {
		return err
	}
	page := addressPage{AsExact: v.here("return_address", ""), AsCall: v.here("return_address", "true")}
	page.Return, _ = strconv.ParseBool(v.param("return_address")) // the page shows how it was taken
	if bias := v.param("load_bias"); bias != "" {
		if page.LoadBias, err = symbolize.ParseAddress(bias); err != nil {
			return err
		}
	}
	if page.buildHead, err = v.openBuild(""); err != nil {
		return err
	}
	id := page.Build.ID
	query := index.Query{Address: address - page.LoadBias, Return: page.Return}
	err = v.UseIndex(v.ctx, string(id), func(b *stack.Build) error {
		location, err := b.Index.Locate(v.ctx, query)
		if err == nil {
			page.Location = *location
		}
		return err
	})
	if err != nil {
		return err
	}
	excerpts := v.newExcerpter(5, 40)
	for _, frame := range page.Frames {
		view, err := excerpts.view(id, frame, false)
		if err != nil {
			return err
		}
		page.Views = append(page.Views, view)
	}
	page.Address, page.Neighbours = address, neighbours(id, page.catalog.Symbols, query)
	page.Curl = `curl -H "Authorization: Bearer $WHEREFROM_TOKEN" ` + shellQuote(v.origin()+link("/api/v1"+addressPath(id, address),
		"return_address", onlyIf(page.Return, "true"), "load_bias", onlyIf(page.LoadBias != 0, page.LoadBias.String())))
	title := address.String()
	if len(page.Frames) > 0 {
		title = page.Frames[0].Title()
	}
	return v.render("address", title+" · "+page.Build.Name, page)
}

func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// neighbours lists the symbols around an address, and says which of them holds it.
func neighbours(id symbolize.BuildID, symbols []index.Symbol, query index.Query) symbolList {
	const each = 4
	address := query.Address
	if query.Return && address > 0 {
		address--
	}
	after := sort.Search(len(symbols), func(i int) bool { return symbols[i].Address > address })
	near := symbolList{Build: id, Symbols: symbols[max(after-1-each, 0):min(after+each, len(symbols))]}
	if after > 0 && uint64(address-symbols[after-1].Address) < max(symbols[after-1].Size, 1) {
		near.Current = &symbols[after-1]
	}
	return near
}

// LacksSource says that there is a line to show, and that no frame's file was uploaded.
func (p addressPage) LacksSource() bool {
	return slices.ContainsFunc(p.Views, func(f frameView) bool { return f.Span.Line > 0 }) &&
		!slices.ContainsFunc(p.Views, func(f frameView) bool { return f.Listing != nil || f.Short })
}
