package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
)

const shopPage = "/builds/" + testkit.ShopID

func TestAccess(t *testing.T) {
	t.Parallel()
	testkit.EachBackend(t, func(t *testing.T, backend testkit.Backend) {
		s := testkit.Serve(t, backend)
		uploadShop(t, s)
		reader := testkit.Must(s.CreateToken(t.Context(), "reader", model.ScopeRead)).Secret
		uploader := testkit.Must(s.CreateToken(t.Context(), "ci", model.ScopeUpload)).Secret
		report := share(t, s.Client, []byte(shopCrash))

		t.Run("no page without a token that may read", func(t *testing.T) {
			stranger := newUser(t, s)
			for _, path := range []string{
				"/", "/search?q=total", "/tokens", report, shopPage, shopPage + "/symbols", shopPage + "/modules", shopPage + "/files",
				shopPage + "/source?path=/src/shop.c", shopPage + "/addresses/0x40113a",
			} {
				if got := stranger.get(path).Request.URL.Path; got != "/login" {
					t.Errorf("%s led to %s", path, got)
				}
				stranger.send(http.MethodGet, path, nil, "Authorization", "Bearer "+uploader).want(t, http.StatusForbidden)
			}
			stranger.post("/login", url.Values{"token": {uploader}}).want(t, http.StatusForbidden, "may only upload")
			stranger.post("/login", url.Values{"token": {"wrong"}}).want(t, http.StatusForbidden, "unknown")
			stranger.get("/static/base.css").want(t, http.StatusOK)
		})

		t.Run("the cookie and the policy", func(t *testing.T) {
			for next, want := range map[string]string{shopPage + "?a=b": shopPage + "?a=b", "//127.0.0.1/": "/", `/\127.0.0.1`: "/", s.URL + "/tokens": "/"} {
				u := newUser(t, s)
				u.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
				got := u.post("/login", url.Values{"token": {" " + reader + "\n"}, "next": {next}}, "X-Forwarded-Proto", "https")
				if to := got.Header.Get("Location"); to != want {
					t.Errorf("next=%s led to %s", next, to)
				}
				if c := got.Cookies()[0]; !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteLaxMode || strings.Contains(c.Value, reader) {
					t.Errorf("got the cookie %s", c)
				}
				if policy := got.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
					t.Errorf("got the policy %s", policy)
				}
			}
		})

		t.Run("another site may not write", func(t *testing.T) {
			admin := signIn(t, s, s.Token)
			for _, path := range []string{"/login", "/logout", "/tokens", "/tokens/revoke?name=ci", "/upload", "/search", report + "/delete", "/api/v1/tokens"} {
				admin.post(path, url.Values{"name": {"x"}, "scope": {"admin"}}, "Sec-Fetch-Site", "same-site").want(t, http.StatusForbidden, "another site")
			}
		})

		t.Run("a session has its token's scope, and ends with it", func(t *testing.T) {
			u := signIn(t, s, reader)
			u.get("/api/v1/builds").want(t, http.StatusOK, testkit.ShopID)
			u.get("/tokens").want(t, http.StatusForbidden)
			u.post("/tokens", url.Values{"name": {"x"}, "scope": {"admin"}}).want(t, http.StatusForbidden)
			u.post(report+"/delete", nil).want(t, http.StatusForbidden)
			u.drop(file{"shop", testkit.Sample(t, "shop.noid")}).want(t, http.StatusForbidden, "may not upload")

			signIn(t, s, s.Token).post("/tokens/revoke?name=reader", nil).want(t, http.StatusOK)
			testkit.Must(s.CreateToken(t.Context(), "reader", model.ScopeAdmin))
			u.get("/api/v1/builds").want(t, http.StatusUnauthorized)
		})

		t.Run("signing out ends a copy of the cookie too", func(t *testing.T) {
			u := signIn(t, s, s.Token)
			cookie := u.Jar.Cookies(testkit.Must(url.Parse(s.URL)))[0].String()
			u.post("/logout", nil).want(t, http.StatusOK, "Sign in")
			u.send(http.MethodGet, "/api/v1/builds", nil, "Cookie", cookie).want(t, http.StatusUnauthorized)
		})

		admin := signIn(t, s, s.Token)
		s.Stop()
		s.Start()
		admin.get("/api/v1/builds").want(t, http.StatusOK)
		s.Stop()
		s.Env = append(s.Env, "WHEREFROM_ADMIN_TOKEN=another-admin-token-for-tests")
		s.Start()
		admin.get("/api/v1/builds").want(t, http.StatusUnauthorized)
	})
}
