package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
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

// setSession makes the cookie Lax, not Strict, so that a link in a chat opens signed in.
func (v *visit) setSession(secret string, lifetime time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: sessionCookie, Value: secret, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.secure(),
	})
}

type loginPage struct{ Next, Problem string }

func (v *visit) loginPage() error {
	return v.render("login", "Sign in", loginPage{Next: v.param("next")})
}

// form returns a field of a small form.
func (v *visit) form(name string) string {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, 64<<10)
	return strings.TrimSpace(v.r.PostFormValue(name))
}

func (v *visit) login() error {
	page := loginPage{Next: v.form("next")}
	secret, err := v.StartSession(v.ctx, v.form("token"))
	switch {
	case errors.Is(err, model.ErrUnauthenticated):
		page.Problem = "this token is unknown, or was revoked"
	case errors.Is(err, model.ErrForbidden):
		page.Problem = err.Error()
	case err != nil:
		return err
	default:
		v.setSession(secret, SessionLifetime)
		return v.redirect(localPath(page.Next))
	}
	return v.renderStatus(http.StatusForbidden, "login", "Sign in", page)
}

// localPath keeps a link to the sign-in page from leading on to another site. Browsers read \ as /.
func localPath(next string) string {
	target, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(target.Path, `\`) {
		return "/"
	}
	return next
}

func (v *visit) logout() error {
	if err := v.EndSession(v.ctx, SessionOf(v.r)); err != nil {
		return err
	}
	v.setSession("", -time.Second)
	return v.redirect("/login")
}
