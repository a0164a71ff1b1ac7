// Package web is the pages: rendered on the server, with their templates and assets embedded.
package web

import (
	"net/http"
	"time"
)

// SessionLifetime is how long a browser stays signed in.
const SessionLifetime = 30 * 24 * time.Hour

const sessionCookie = "wherefrom_session"

// SessionOf returns the secret of a request's session, or "".
func SessionOf(r *http.Request) string {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}
