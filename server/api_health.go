package server

import (
	"context"
	"net/http"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
)

func (a *api) healthRoutes() {
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		a.router.Method(method, "/healthz", a.handle(nil, healthy))
		a.router.Method(method, "/readyz", a.handle(nil, a.ready))
	}
}

func healthy(w *reply, _ *http.Request) error {
	w.setType(typeText)
	return w.sendBytes(http.StatusOK, []byte("ok\n"))
}

// ready leaves out the object store, because lookups go on without it.
func (a *api) ready(w *reply, r *http.Request) error {
	if a.draining.Err() != nil {
		return model.Errorf(model.ErrUnavailable, "the server is shutting down")
	}
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if err := a.store.Ping(ctx); err != nil {
		return err
	}
	return healthy(w, r)
}
