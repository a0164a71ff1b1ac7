package store

import (
	"context"
	"crypto/sha256"

	"github.com/wherefrom/wherefrom/internal/model"
)

// TokenHash is all that is kept of a token's secret, which is too random to need a slow hash.
type TokenHash [sha256.Size]byte

// HashToken returns the hash of a secret.
func HashToken(secret string) TokenHash { return sha256.Sum256([]byte(secret)) }

// AddToken stores a token. Its name must be free.
func (s *Store) AddToken(ctx context.Context, name string, scope model.Scope, hash TokenHash) (*model.Token, error) {
	token := &model.Token{Name: name, Scope: scope, CreatedAt: now()}
	added, err := s.exec(ctx, `INSERT INTO tokens (name, scope, sha256, created_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO NOTHING`, name, scope, hash[:], token.CreatedAt)
	if err == nil && !added {
		err = model.Errorf(model.ErrConflict, "a token named %q exists; revoke it or choose another name", name)
	}
	return token, err
}

const (
	selectTokens   = `SELECT name, scope, created_at FROM tokens`
	findTokenQuery = selectTokens + ` WHERE sha256 = $1`
)

func collectTokens(tokens *[]model.Token) func(row) error {
	return func(r row) error {
		var t model.Token
		err := r.Scan(&t.Name, &t.Scope, &t.CreatedAt)
		t.CreatedAt = t.CreatedAt.UTC()
		*tokens = append(*tokens, t)
		return err
	}
}

// FindToken returns the token that has this hash.
func (s *Store) FindToken(ctx context.Context, hash TokenHash) (*model.Token, error) {
	var tokens []model.Token
	if err := s.dialect.lookUp(ctx, findTokenQuery, []any{hash[:]}, collectTokens(&tokens)); err != nil {
		return nil, err
	}
	if len(tokens) == 0 {
		return nil, model.ErrNotFound
	}
	return &tokens[0], nil
}

// Tokens returns every token, by name.
func (s *Store) Tokens(ctx context.Context) ([]model.Token, error) {
	tokens := []model.Token{}
	err := eachRow(ctx, s.reader, selectTokens+` ORDER BY name`, nil, collectTokens(&tokens))
	return tokens, err
}

// DeleteToken revokes a token.
func (s *Store) DeleteToken(ctx context.Context, name string) error {
	deleted, err := s.exec(ctx, `DELETE FROM tokens WHERE name = $1`, name)
	if err == nil && !deleted {
		err = model.Errorf(model.ErrNotFound, "no token is named %q; `wherefrom token list` shows them", name)
	}
	return err
}
