package server

import (
	"context"
	"strconv"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// Symbols returns a page of the symbols of a build that match.
func (s *Service) Symbols(ctx context.Context, id string, query index.SearchQuery) (_ *model.SymbolList, err error) {
	if query.Limit, err = pageSize(query.Limit); err != nil {
		return nil, err
	}
	return WithIndex(ctx, s, id, func(build *stack.Build) (*model.SymbolList, error) {
		found, err := build.Index.Search(ctx, query)
		list := &model.SymbolList{Symbols: found.Symbols, Total: found.Total}
		if end := query.Offset + query.Limit; end < found.Total {
			list.Next = strconv.Itoa(end)
		}
		return list, err
	})
}
