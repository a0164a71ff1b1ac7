package main

import (
	"context"

	"github.com/wherefrom/wherefrom/internal/model"
)

type tokenCommand struct {
	Create createTokenCommand `cmd:"" help:"Create a token and print it. It is never shown again."`
	List   listTokensCommand  `cmd:"" help:"List the tokens."`
	Revoke revokeTokenCommand `cmd:"" help:"Revoke a token."`
}

type createTokenCommand struct {
	Name  string      `arg:"" help:"What the token is for, such as ci."`
	Scope model.Scope `default:"read" enum:"upload,read,admin" help:"upload may only upload; read may list, resolve and search; admin may do everything."`
	output
	connection
}

func (c *createTokenCommand) Run(ctx context.Context) error {
	token, err := c.client().CreateToken(ctx, c.Name, c.Scope)
	if err != nil {
		return err
	}
	return c.print(token)
}

type listTokensCommand struct {
	output
	connection
}

func (c *listTokensCommand) Run(ctx context.Context) error {
	list, err := c.client().Tokens(ctx)
	if err != nil {
		return err
	}
	return c.print(list)
}

type revokeTokenCommand struct {
	Name string `arg:"" help:"The token's name."`
	output
	connection
}

func (c *revokeTokenCommand) Run(ctx context.Context) error {
	if err := c.client().RevokeToken(ctx, c.Name); err != nil {
		return err
	}
	return c.print(change{Action: "revoked", Name: c.Name})
}
