package client

import (
	"context"
	"io"
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
)

// CreateToken returns a new token with its secret.
func (c *Client) CreateToken(ctx context.Context, name string, scope model.Scope) (*model.Token, error) {
	return Call[model.Token](ctx, c, Request{Method: http.MethodPost, Path: "/tokens", JSON: model.Token{Name: name, Scope: scope}})
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) (*model.TokenList, error) {
	return Call[model.TokenList](ctx, c, Request{Method: http.MethodGet, Path: "/tokens"})
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.Copy(ctx, io.Discard, Request{Method: http.MethodDelete, Path: Path("tokens", name)})
}
