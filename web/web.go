// Package web is the pages: rendered on the server, with their templates and assets embedded.
//
// A page is a file here with its handler and the type of its data, and a template of the same
// name. Every page reads without JavaScript, and no list on one grows with the build.
package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// Service is what the pages need of the server. It checks no scope, but for TakeDrop.
type Service interface {
	Access
	Library
	Reports
	// TakeDrop takes dropped files: it ingests the binaries, and then parses the report if one is among them.
	TakeDrop(ctx context.Context, by *model.Token, labels model.Labels, next NextFile) ([]model.Build, *report.Parsed, error)
	// Explain gives what a user may be told of an error.
	Explain(err error) *model.Problem
}

// NextFile gives the files of a form in turn, and then io.EOF.
type NextFile func() (name string, content io.Reader, err error)

// Access is tokens and sessions.
type Access interface {
	Identify(r *http.Request) (*model.Token, error)
	StartSession(ctx context.Context, tokenSecret string) (string, error)
	EndSession(ctx context.Context, secret string) error
	Tokens(ctx context.Context) (*model.TokenList, error)
	CreateToken(ctx context.Context, name string, scope model.Scope) (*model.Token, error)
	RevokeToken(ctx context.Context, name string) error
}

// Library is builds, their indexes and their sources.
type Library interface {
	Build(ctx context.Context, id string) (*model.Build, error)
	Builds(ctx context.Context, filter model.BuildFilter) (*model.BuildList, error)
	// UseIndex may call use again, if the index is replaced meanwhile.
	UseIndex(ctx context.Context, id string, use func(*stack.Build) error) error
	SourceFiles(ctx context.Context, id string) ([]model.SourceFile, error)
	// SourceLines gives nil for a file that was not uploaded.
	SourceLines(ctx context.Context, id, path string) ([]string, error)
}

// Reports is crashes and profiles.
type Reports interface {
	ParseReport(ctx context.Context, content io.Reader, size int64, builds report.Selection) (*report.Parsed, error)
	ResolveReport(ctx context.Context, parsed *report.Parsed) (*stack.Report, error)
	SaveReport(ctx context.Context, parsed *report.Parsed, by string, shared bool) (*model.SavedReport, error)
	SavedReport(ctx context.Context, id string) (*model.SavedReport, *report.Parsed, error)
	ShareReport(ctx context.Context, id string) error
	DeleteReport(ctx context.Context, id string, by *model.Token) error
}

// Pages serves the pages and their assets.
type Pages struct {
	service     Service
	mux         *http.ServeMux
	crossOrigin *http.CrossOriginProtection
}

// A visit is one request for a page.
type visit struct {
	Service
	w     http.ResponseWriter
	r     *http.Request
	ctx   context.Context
	query url.Values
	token *model.Token // nil before sign-in
	err   error
}

type visitKey struct{}

// anyone is the scope of the routes that need no token.
const anyone model.Scope = ""

// New returns the pages of a service.
func New(service Service) *Pages {
	p := &Pages{service, http.NewServeMux(), http.NewCrossOriginProtection()}
	p.route("GET /static/{name}", anyone, (*visit).asset)
	p.route("GET /login", anyone, (*visit).loginPage)
	p.route("POST /login", anyone, (*visit).login)
	p.route("POST /logout", anyone, (*visit).logout)

	p.route("GET /{$}", model.ScopeRead, (*visit).home)
	p.route("POST /search", model.ScopeRead, (*visit).ask)
	p.route("GET /search", model.ScopeRead, (*visit).search)
	p.route("POST /upload", model.ScopeRead, (*visit).upload)
	p.route("GET /builds/{id}", model.ScopeRead, (*visit).overview)
	p.route("GET /builds/{id}/symbols", model.ScopeRead, (*visit).symbols)
	p.route("GET /builds/{id}/modules", model.ScopeRead, (*visit).modules)
	p.route("GET /builds/{id}/files", model.ScopeRead, (*visit).files)
	p.route("GET /builds/{id}/source", model.ScopeRead, (*visit).source)
	p.route("GET /builds/{id}/addresses/{address}", model.ScopeRead, (*visit).address)
	p.route("GET /reports/{id}", model.ScopeRead, (*visit).report)
	p.route("POST /reports/{id}/share", model.ScopeRead, (*visit).shareReport)
	p.route("POST /reports/{id}/delete", model.ScopeRead, (*visit).deleteReport)
	p.route("/", model.ScopeRead, func(v *visit) error {
		return model.Errorf(model.ErrNotFound, "there is no page at %.200s", v.r.URL.Path)
	})

	p.route("GET /tokens", model.ScopeAdmin, (*visit).tokens)
	p.route("POST /tokens", model.ScopeAdmin, (*visit).createToken)
	p.route("POST /tokens/revoke", model.ScopeAdmin, (*visit).revokeToken)
	return p
}

// policy allows nothing inline and nothing from another host. Charts are therefore SVG, whose geometry is no style.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// Serve answers a request, with an error page if need be. It returns who asked and what failed, for the log.
func (p *Pages) Serve(w http.ResponseWriter, r *http.Request) (*model.Token, error) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	v := &visit{Service: p.service, w: w, ctx: r.Context(), query: r.URL.Query()}
	p.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
	return v.token, v.err
}

func (p *Pages) route(pattern string, scope model.Scope, handle func(*visit) error) {
	p.mux.HandleFunc(pattern, func(_ http.ResponseWriter, r *http.Request) {
		v := r.Context().Value(visitKey{}).(*visit)
		v.r = r
		if v.err = p.admit(v, scope); v.err == nil {
			v.err = handle(v)
		}
		if v.err != nil {
			v.err = errors.Join(v.err, v.fail(v.err))
		}
	})
}

func (p *Pages) admit(v *visit, scope model.Scope) (err error) {
	if p.crossOrigin.Check(v.r) != nil {
		return model.Errorf(model.ErrForbidden, "a page of another site may not send this request")
	}
	if scope == anyone {
		return nil
	}
	if v.token, err = v.Identify(v.r); err == nil && !v.token.Scope.Includes(scope) {
		err = model.Errorf(model.ErrForbidden, "the token %q has the scope %s, and this page needs %s", v.token.Name, v.token.Scope, scope)
	}
	return err
}

func (v *visit) fail(err error) error {
	if errors.Is(err, model.ErrUnauthenticated) {
		next := ""
		if v.r.Method == http.MethodGet && v.r.URL.RequestURI() != "/" {
			next = v.r.URL.RequestURI()
		}
		return v.redirect(link("/login", "next", next))
	}
	problem := v.Explain(err)
	return v.renderStatus(problem.Status, "error", problem.Title, struct {
		*model.Problem
		Indexing bool
	}{problem, v.refreshIf(errors.Is(err, model.ErrIndexing))})
}

// refreshIf has the browser ask again shortly, with or without JavaScript.
func (v *visit) refreshIf(waiting bool) bool {
	if waiting && v.r.Method == http.MethodGet {
		v.w.Header().Set("Refresh", "2")
	}
	return waiting
}

// redirect tells the script where to go instead, or its request would render the page once for nothing.
func (v *visit) redirect(to string) error {
	if v.r.Header.Get("X-Script") != "" {
		v.w.Header().Set("Location", to)
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

// param returns a query parameter without the white space that pasting adds.
func (v *visit) param(name string) string { return strings.TrimSpace(v.query.Get(name)) }

// origin is the server's URL as the browser knows it.
func (v *visit) origin() string {
	if v.secure() {
		return "https://" + v.r.Host
	}
	return "http://" + v.r.Host
}

func (v *visit) secure() bool {
	return v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https"
}
