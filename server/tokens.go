package server

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// AuthSettings hold the one token that is not in the database.
type AuthSettings struct {
	AdminToken string `placeholder:"TOKEN" help:"A token that may do everything. Without it, one is made and kept in the data directory."`
}

// NewSecret returns a token's secret. The prefix lets secret scanners know it.
func NewSecret() string { return "wf_" + rand.Text() }

type tokenCache struct {
	admin   store.TokenHash
	checked *otter.Cache[store.TokenHash, checkedToken]
}

type checkedToken struct {
	*model.Token
	askedAt time.Time
}

var adminToken = &model.Token{Name: "admin token", Scope: model.ScopeAdmin}

func newTokenCache(settings AuthSettings) *tokenCache {
	return &tokenCache{
		admin:   store.HashToken(settings.AdminToken),
		checked: otter.Must(&otter.Options[store.TokenHash, checkedToken]{MaximumSize: 10_000}),
	}
}

// Authenticate returns the token that has this secret, which the caller must not change.
func (s *Service) Authenticate(ctx context.Context, secret string) (*model.Token, error) {
	if secret == "" {
		return nil, model.Errorf(model.ErrUnauthenticated, "this needs a token; send `Authorization: Bearer TOKEN`, or set WHEREFROM_TOKEN")
	}
	hash := store.HashToken(secret)
	if subtle.ConstantTimeCompare(hash[:], s.tokens.admin[:]) == 1 {
		return adminToken, nil
	}
	if last, ok := s.tokens.checked.GetIfPresent(hash); ok && time.Since(last.askedAt) < trustFor {
		return last.Token, nil
	}
	askedAt := time.Now()
	token, err := s.store.FindToken(ctx, hash)
	if errors.Is(err, model.ErrNotFound) {
		return nil, model.Errorf(model.ErrUnauthenticated, "the token is unknown or was revoked; an admin makes one with `wherefrom token create`")
	} else if err != nil {
		return nil, err
	}
	s.tokens.checked.Set(hash, checkedToken{token, askedAt})
	return token, nil
}

// CreateToken makes a token. Only this answer has its secret.
func (s *Service) CreateToken(ctx context.Context, name string, scope model.Scope) (*model.Token, error) {
	if name == "" {
		return nil, model.Errorf(symbolize.ErrInvalid, "a token needs a name, by which it is listed and revoked")
	}
	if err := model.CheckText("the token's name", name); err != nil {
		return nil, err
	}
	if !scope.Valid() {
		return nil, model.Errorf(symbolize.ErrInvalid, "%.40q is not a scope; choose upload, read or admin", scope)
	}
	secret := NewSecret()
	token, err := s.store.AddToken(ctx, name, scope, store.HashToken(secret))
	if err != nil {
		return nil, err
	}
	token.Secret = secret
	return token, nil
}

// Tokens lists the tokens, without their secrets.
func (s *Service) Tokens(ctx context.Context) (*model.TokenList, error) {
	tokens, err := s.store.Tokens(ctx)
	return &model.TokenList{Tokens: tokens}, err
}

// RevokeToken ends a token: here at once, and on other replicas within a second.
func (s *Service) RevokeToken(ctx context.Context, name string) error {
	if err := model.CheckText("the token's name", name); err != nil {
		return err
	}
	defer s.tokens.checked.InvalidateAll()
	return s.store.DeleteToken(ctx, name)
}
