package server

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize/stack"
	"github.com/wherefrom/wherefrom/web"
)

// pageRoutes gives the pages every path that is not meant for a program.
func (a *api) pageRoutes() {
	a.savedReportRoutes()
	pages, noRoute := web.New(pageService{a.Service}), a.router.NotFoundHandler()
	servePage := a.handle(nil, func(w *reply, r *http.Request) (err error) {
		// The error is on the page already. Returning it would abort the response.
		if w.token, err = pages.Serve(w, r); err != nil && w.status >= 500 && r.Context().Err() == nil && !errors.Is(err, model.ErrIndexing) {
			a.log.Error().Err(err).Str("path", r.URL.EscapedPath()).Msg("making a page")
		}
		return nil
	})
	a.router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") || strings.HasPrefix(r.URL.Path, "/buildid/") {
			noRoute(w, r)
		} else {
			servePage(w, r)
		}
	})
}

// pageService is the service as package web declares it.
type pageService struct{ *Service }

func (pageService) Explain(err error) *model.Problem { return ProblemOf(err) }

func (s pageService) UseIndex(ctx context.Context, id string, use func(*stack.Build) error) error {
	_, err := WithIndex(ctx, s.Service, id, func(build *stack.Build) (struct{}, error) { return struct{}{}, use(build) })
	return err
}
