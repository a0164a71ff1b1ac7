package server

import (
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"

	"github.com/wherefrom/wherefrom/internal/metrics"
	"github.com/wherefrom/wherefrom/internal/model"
)

// api holds the routes, which only translate between HTTP and the operations.
type api struct {
	*Service
	router      *chi.Mux
	crossOrigin *http.CrossOriginProtection
	load        *load
	requests    *requestMetrics
}

// Handler returns all the routes.
func (s *Service) Handler() http.Handler {
	a := &api{
		Service: s, router: chi.NewRouter(), crossOrigin: http.NewCrossOriginProtection(),
		load: newLoad(s.settings.Load), requests: &requestMetrics{byKind: map[requestKind]*metrics.Histogram{}},
	}
	a.healthRoutes()
	a.router.Get("/metrics", a.handle(readers, a.getMetrics))
	if s.settings.Role == RoleWorker {
		a.router.NotFound(a.handle(nil, func(*reply, *http.Request) error {
			return model.Errorf(errWrongReplica, "this replica only indexes; send requests to one with the role api or all")
		}))
		return a.router
	}
	a.artifactRoutes()
	a.buildRoutes()
	a.downloadRoutes()
	a.debuginfodRoutes()
	a.symbolServerRoutes()
	a.lookupRoutes()
	a.reportRoutes()
	a.sourceRoutes()
	a.tokenRoutes()
	a.upkeepRoutes()
	a.openAPIRoutes()
	a.router.NotFound(a.handle(nil, func(_ *reply, r *http.Request) error {
		return model.Errorf(model.ErrNotFound, "there is no route %.200q; /api/v1/openapi.json lists them", r.URL.Path)
	}))
	a.router.MethodNotAllowed(a.handle(nil, a.methodNotAllowed))
	a.pageRoutes()
	return a.router
}

// Who may use a route, beside admins. A nil list needs no token.
var (
	readers   = []model.Scope{model.ScopeRead}
	uploaders = []model.Scope{model.ScopeUpload}
	admins    = []model.Scope{model.ScopeAdmin}
	anyToken  = []model.Scope{model.ScopeRead, model.ScopeUpload}
)

// handler answers a request, or returns the error to answer with.
type handler func(w *reply, r *http.Request) error

// route adds a route under /api/v1, with and without a slash at its end. A flat tree spares each request a second router.
func (a *api) route(method, path string, scopes []model.Scope, h handler) {
	handle := a.handle(scopes, h)
	a.router.Method(method, "/api/v1"+path, handle)
	a.router.Method(method, "/api/v1"+path+"/", handle)
}

// handle is the one layer around every route: it sheds load, checks the token,
// turns errors and panics into problems, counts and logs.
func (a *api) handle(scopes []model.Scope, h handler) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		start := time.Now()
		w := &reply{ResponseWriter: rw, patience: a.load.ClientTimeout}
		w.identify(r)
		w.paceBody(r, start)
		w.conn, _ = r.Context().Value(connKey{}).(*gatheringConn)
		err := a.serve(w, r, scopes, h)
		begun := w.status != 0
		if err != nil && !begun {
			w.problem(err)
		}
		took := time.Since(start)
		a.requests.observe(r, w.status, took)
		a.logRequest(w, r, took, err)
		if err != nil && begun {
			panic(http.ErrAbortHandler) // or the client would take a part for the whole
		}
	}
}

func (a *api) serve(w *reply, r *http.Request, scopes []model.Scope, h handler) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if r.URL.RawQuery != "" {
		w.text = r.URL.Query().Get("format") == "text"
	}
	if !isProbe(r) {
		defer a.load.running.Add(-1)
		if err := a.load.check(a.load.running.Add(1)); err != nil {
			return err
		}
	}
	if scopes != nil {
		if err := a.authorize(w, r, scopes); err != nil {
			return err
		}
	}
	if gate := a.load.gateFor(r); gate != nil && (scopes != nil || a.isKnown(r)) {
		if err := gate.enter(r, a.load.QueueWait); err != nil {
			return err
		}
		defer gate.leave()
	}
	return h(w, r)
}

// isKnown is for the pages, which check tokens themselves. A stranger must not take a place at a gate.
func (a *api) isKnown(r *http.Request) bool {
	_, err := a.Identify(r)
	return err == nil
}

func (a *api) authorize(w *reply, r *http.Request, scopes []model.Scope) (err error) {
	// A browser adds Basic credentials to another site's requests too.
	if a.crossOrigin.Check(r) != nil {
		return model.Errorf(model.ErrForbidden, "a page of another site may not send this request")
	}
	if w.token, err = a.Identify(r); err != nil {
		return err
	}
	if !slices.ContainsFunc(scopes, w.token.Scope.Includes) {
		return model.Errorf(model.ErrForbidden, "the token %q has the scope %s, and this needs %s", w.token.Name, w.token.Scope, scopes[0])
	}
	return nil
}

// secretOf returns the token that a request carries, or "".
func secretOf(r *http.Request) string {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	_, password, _ := r.BasicAuth()
	return password
}

var (
	errMethod       = errors.New("method not allowed")
	errWrongReplica = errors.New("wrong replica")
)

func (a *api) methodNotAllowed(w *reply, r *http.Request) error {
	allowed := strings.Join(slices.DeleteFunc([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}, func(method string) bool {
		return !a.router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath())
	}), ", ")
	w.Header().Set("Allow", allowed)
	return model.Errorf(errMethod, "this route takes %s, not %.20s", allowed, r.Method)
}

// logRequest keeps successful queries, which may be thousands a second, for the debug level.
// It leaves out the query string, where a client may have put a secret.
func (a *api) logRequest(w *reply, r *http.Request, took time.Duration, err error) {
	level := zerolog.DebugLevel
	switch {
	case w.status >= 500 && r.Context().Err() == nil && !errors.Is(err, model.ErrIndexing):
		level = zerolog.ErrorLevel
	case err != nil, w.status == http.StatusCreated, r.Method == http.MethodPut, r.Method == http.MethodDelete:
		level = zerolog.InfoLevel
	}
	event := a.log.WithLevel(level)
	if !event.Enabled() {
		return
	}
	if w.token != nil {
		event.Str("by", w.token.Name)
	}
	event.Str("request_id", w.id[0]).Str("method", r.Method).Str("path", r.URL.EscapedPath()).Int("status", w.status).Dur("ms", took).Err(err).Msg("request")
}
