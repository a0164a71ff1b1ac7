package server

import (
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
)

func (a *api) buildRoutes() {
	a.route(http.MethodGet, "/builds", readers, a.listBuilds)
	a.route(http.MethodGet, "/builds/{id}", anyToken, a.getBuild)
	a.route(http.MethodDelete, "/builds/{id}", admins, a.deleteBuild)
}

func (a *api) listBuilds(w *reply, r *http.Request) error {
	q := queryOf(r)
	filter := model.BuildFilter{Labels: q.labels(), Name: q.Get("name"), Search: q.Get("q"), After: q.Get("after"), Limit: q.count("limit")}
	if q.err != nil {
		return q.err
	}
	list, err := a.Builds(r.Context(), filter)
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, list)
}

func (a *api) getBuild(w *reply, r *http.Request) error {
	build, err := a.Build(r.Context(), pathParam(r, "id"))
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, build)
}

func (a *api) deleteBuild(w *reply, r *http.Request) error {
	if err := a.DeleteBuild(r.Context(), pathParam(r, "id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
