package server

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/web"
)

// sessionHashes returns what is stored of a session's secret: for a token in the database, and for
// the admin token. The latter covers the admin token too, so that changing it ends its sessions.
func (s *Service) sessionHashes(secret string) (stored, admin store.TokenHash) {
	return store.HashToken("stored " + secret), store.HashToken("admin " + secret + string(s.tokens.admin[:]))
}

// StartSession returns a secret that stands for a token in a browser, so that no cookie holds the token.
func (s *Service) StartSession(ctx context.Context, tokenSecret string) (string, error) {
	token, err := s.Authenticate(ctx, tokenSecret)
	if err != nil {
		return "", err
	}
	if !token.Scope.Includes(model.ScopeRead) {
		return "", model.Errorf(model.ErrForbidden, "this token may only upload; sign in with a read or admin token")
	}
	secret := rand.Text()
	stored, admin := s.sessionHashes(secret)
	if token == adminToken {
		return secret, s.store.AddSession(ctx, admin, "", web.SessionLifetime)
	}
	return secret, s.store.AddSession(ctx, stored, token.Name, web.SessionLifetime)
}

// EndSession ends a session, if there is one.
func (s *Service) EndSession(ctx context.Context, secret string) error {
	stored, admin := s.sessionHashes(secret)
	return s.store.DeleteSession(ctx, stored, admin)
}

// Identify returns the token of a request: that of its Authorization header, or else of its session.
func (s *Service) Identify(r *http.Request) (*model.Token, error) {
	secret := secretOf(r)
	if secret != "" {
		return s.Authenticate(r.Context(), secret)
	}
	session := web.SessionOf(r)
	if session == "" {
		return s.Authenticate(r.Context(), "")
	}
	stored, admin := s.sessionHashes(session)
	switch token, err := s.store.FindSession(r.Context(), stored, admin); {
	case errors.Is(err, model.ErrNotFound):
		return nil, model.Errorf(model.ErrUnauthenticated, "the session has ended; sign in again")
	case err == nil && token.Name == "":
		return adminToken, nil
	default:
		return token, err
	}
}
