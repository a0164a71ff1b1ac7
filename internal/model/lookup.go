package model

import (
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// ResolveRequest asks for the locations of addresses in one build.
type ResolveRequest struct {
	Addresses symbolize.AddressList `json:"addresses"`
	// ReturnAddresses asks for the call before each address.
	ReturnAddresses bool `json:"return_addresses,omitempty"`
	// LoadBias is taken off each address to give its link-time address.
	LoadBias symbolize.Address `json:"load_bias,omitempty"`
}

// SymbolList is a page of symbols, and the cursor of the page that follows.
type SymbolList struct {
	Symbols []index.Symbol `json:"symbols"`
	Total   int            `json:"total"`
	Next    string         `json:"next,omitempty"`
}

// AppendText appends a table with a line for each symbol.
func (l *SymbolList) AppendText(dst []byte) []byte {
	if len(l.Symbols) == 0 {
		return append(dst, "no symbols match\n"...)
	}
	rows := [][]string{{"ADDRESS", "SIZE", "KIND", "NAME", "SOURCE"}}
	for _, s := range l.Symbols {
		rows = append(rows, []string{s.Address.String(), fmt.Sprint(s.Size), s.Kind, s.Title(), s.Span.String()})
	}
	dst = AppendTable(dst, rows)
	if l.Next != "" {
		dst = fmt.Appendf(dst, "more after %s\n", l.Next)
	}
	return dst
}
