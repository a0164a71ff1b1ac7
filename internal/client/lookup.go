package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// ResolveRequest is the call that resolves addresses in a build.
func ResolveRequest(id string, request model.ResolveRequest) Request {
	return Request{Method: http.MethodPost, Path: Path("builds", id, "resolve"), JSON: request}
}

// Resolve returns a location for each address.
func (c *Client) Resolve(ctx context.Context, id string, request model.ResolveRequest) ([]symbolize.Location, error) {
	answer, err := Call[struct{ Results []symbolize.Location }](ctx, c, ResolveRequest(id, request))
	if err != nil {
		return nil, err
	}
	return answer.Results, nil
}

// Symbols returns a page of a search.
func (c *Client) Symbols(ctx context.Context, id string, query url.Values) (*model.SymbolList, error) {
	return Call[model.SymbolList](ctx, c, Request{Method: http.MethodGet, Path: Path("builds", id, "symbols"), Query: query})
}
