package model

import (
	"fmt"
	"time"
)

// Scope is what a token may do.
type Scope string

// The scopes. Neither of upload and read includes the other.
const (
	ScopeUpload Scope = "upload"
	ScopeRead   Scope = "read"
	ScopeAdmin  Scope = "admin"
)

// Includes reports whether a token of this scope may do what needs the other.
func (s Scope) Includes(other Scope) bool { return s == other || s == ScopeAdmin }

// Valid reports whether this is one of the scopes.
func (s Scope) Valid() bool { return s == ScopeUpload || s == ScopeRead || s == ScopeAdmin }

// Token is a named credential.
type Token struct {
	Name      string    `json:"name"`
	Scope     Scope     `json:"scope"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	// Secret is set only in the answer that creates the token. The store keeps its hash.
	Secret string `json:"token,omitempty"`
}

// AppendText appends the secret alone, so that a script can capture it.
func (t *Token) AppendText(dst []byte) []byte { return fmt.Appendln(dst, t.Secret) }

// TokenList is every token, by name.
type TokenList struct {
	Tokens []Token `json:"tokens"`
}

// AppendText appends a table with a line for each token.
func (l *TokenList) AppendText(dst []byte) []byte {
	if len(l.Tokens) == 0 {
		return append(dst, "no tokens\n"...)
	}
	rows := [][]string{{"NAME", "SCOPE", "CREATED"}}
	for _, t := range l.Tokens {
		rows = append(rows, []string{t.Name, string(t.Scope), t.CreatedAt.Format(time.DateTime)})
	}
	return AppendTable(dst, rows)
}
