package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/wherefrom/wherefrom/internal/model"
)

// apiRoutes lists the routes as "GET /builds/{id}", less other spellings and the one that only says
// that an upload has no name, with a handler that has no store.
func apiRoutes(t *testing.T) (http.Handler, []string) {
	handler := (&Service{log: zerolog.Nop()}).Handler()
	var routes []string
	err := chi.Walk(handler.(chi.Routes), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if path, ok := strings.CutPrefix(route, "/api/v1"); ok && !strings.HasSuffix(path, "/") && method+path != "PUT/artifacts" {
			routes = append(routes, method+" "+path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(routes)
	return handler, routes
}

func TestOpenAPIMatchesTheRoutes(t *testing.T) {
	text, err := openAPIDocument()
	if err != nil {
		t.Fatal(err)
	}
	var document struct {
		Paths, Components map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	var documented []string
	for path, operations := range document.Paths {
		for method := range operations {
			documented = append(documented, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(documented)
	_, routes := apiRoutes(t)
	if diff := cmp.Diff(routes, documented); diff != "" {
		t.Errorf("-routes +documented:\n%s", diff)
	}
	for _, reference := range regexp.MustCompile(`"#/components/(\w+)/(\w+)"`).FindAllStringSubmatch(string(text), -1) {
		if document.Components[reference[1]][reference[2]] == nil {
			t.Errorf("%s is not defined", reference[0])
		}
	}
}

func TestEveryRouteNeedsAToken(t *testing.T) {
	handler, routes := apiRoutes(t)
	for _, route := range routes {
		method, path, _ := strings.Cut(route, " ")
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(method, "/api/v1"+path, nil))
		if response.Code != http.StatusUnauthorized || response.Header().Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s: got %d %s", route, response.Code, response.Body)
		}
	}
}

// The fast path may accept more than encoding/json, such as a trailing comma, but never read a body differently.
func FuzzDecodeResolve(f *testing.F) {
	for _, body := range []string{
		`{"addresses":["0x1",2]}`, `{ "addresses": [ ] , "load_bias": "10" }`, `{"addresses":["]"]}`,
		`{"addresses":null,"x":[]}`, `{"addresses":[1],"addresses":[2]}`, `{"return_addresses":true,"addresses":[1]}`,
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := decodeResolve(body)
		var want model.ResolveRequest
		if decodeJSON(body, &want) == nil && want.Addresses != nil && (err != nil || !cmp.Equal(got, want)) {
			t.Errorf("got %+v, %v; encoding/json reads %+v", got, err, want)
		}
	})
}
