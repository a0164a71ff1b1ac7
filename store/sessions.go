package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
)

// AddSession lets a hash stand for the named token, for a while. With no name, it stands for
// the admin token of the settings.
func (s *Store) AddSession(ctx context.Context, hash TokenHash, token string, lifetime time.Duration) error {
	_, err := s.exec(ctx, `INSERT INTO sessions (sha256, token, expires_at) VALUES ($1, $2, $3)`,
		hash[:], sql.NullString{String: token, Valid: token != ""}, now().Add(lifetime))
	return err
}

// FindSession returns the token that one of the hashes stands for. It has no name if AddSession got none.
func (s *Store) FindSession(ctx context.Context, hash, other TokenHash) (*model.Token, error) {
	var token *model.Token
	err := eachRow(ctx, s.reader, `SELECT coalesce(t.name, ''), coalesce(t.scope, '') FROM sessions s
		LEFT JOIN tokens t ON t.name = s.token WHERE s.sha256 IN ($1, $2) AND s.expires_at > $3`,
		[]any{hash[:], other[:], now()}, func(r row) error {
			token = &model.Token{}
			return r.Scan(&token.Name, &token.Scope)
		})
	if err == nil && token == nil {
		err = model.ErrNotFound
	}
	return token, err
}

// DeleteSession ends the session that has one of the hashes, if there is one.
func (s *Store) DeleteSession(ctx context.Context, hash, other TokenHash) error {
	_, err := s.exec(ctx, `DELETE FROM sessions WHERE sha256 IN ($1, $2)`, hash[:], other[:])
	return err
}

// CollectSessions deletes the sessions that have expired.
func (s *Store) CollectSessions(ctx context.Context) error {
	_, err := s.exec(ctx, `DELETE FROM sessions WHERE expires_at <= $1`, now())
	return err
}
