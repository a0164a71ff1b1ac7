package server_test

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
)

func TestScopes(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		putSample(t, s, "shop")
		secrets := map[model.Scope]string{}
		for _, scope := range []model.Scope{"upload", "read", "admin"} {
			secrets[scope] = testkit.Must(s.CreateToken(t.Context(), string(scope), scope)).Secret
		}
		for route, allowed := range map[string][]model.Scope{
			"PUT /artifacts/x":                 {"upload"},
			"GET " + shopPath:                  {"upload", "read"},
			"GET /builds":                      {"read"},
			"GET " + shopPath + "/addresses/1": {"read"},
			"POST " + shopPath + "/resolve":    {"read"},
			"GET " + shopPath + "/symbols":     {"read"},
			"POST /stacks":                     {"read"},
			"DELETE /builds/0123abcd":          {},
			"POST /tokens":                     {},
			"GET /tokens":                      {},
			"DELETE /tokens/none":              {},
		} {
			method, path, _ := strings.Cut(route, " ")
			for scope, secret := range secrets {
				_, err := call(t, s.As(secret), method, path, "")
				refused := statusOf(err) == 403 || statusOf(err) == 401
				if may := scope == "admin" || slices.Contains(allowed, scope); refused == may {
					t.Errorf("%s with the scope %s: got %v", route, scope, err)
				}
			}
			for _, secret := range []string{"", "wrong"} {
				_, err := call(t, s.As(secret), method, path, "")
				wantProblem(t, err, 401, "token")
			}
		}
	})
}

func TestTokenLife(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		token := testkit.Must(s.CreateToken(t.Context(), "on call/eu", model.ScopeRead))
		_, err := s.CreateToken(t.Context(), token.Name, model.ScopeRead)
		wantProblem(t, err, 409, token.Name)
		_, err = s.CreateToken(t.Context(), "x", "write")
		wantProblem(t, err, 400, "write")
		if list := testkit.Must(s.Tokens(t.Context())).Tokens; len(list) != 1 || list[0].Name != token.Name || list[0].Secret != "" {
			t.Errorf("got %+v, want the token without its secret", list)
		}

		basic := http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+token.Secret))}}
		if response, body := fetch(t, "GET", s.URL+"/api/v1/builds", basic); response.StatusCode != 200 {
			t.Errorf("Basic: got %s %s", response.Status, body)
		}
		basic.Set("Sec-Fetch-Site", "cross-site")
		if response, body := fetch(t, "POST", s.URL+"/api/v1/stacks", basic); response.StatusCode != 403 {
			t.Errorf("from another site: got %s %s", response.Status, body)
		}

		if err := s.RevokeToken(t.Context(), token.Name); err != nil {
			t.Fatal(err)
		}
		_, err = s.As(token.Secret).Builds(t.Context(), model.BuildFilter{})
		wantProblem(t, err, 401, "revoked")
		if log := s.Log(); strings.Contains(log, token.Secret) || strings.Contains(log, testkit.AdminToken) {
			t.Error("the log holds a token")
		}
	})
}
