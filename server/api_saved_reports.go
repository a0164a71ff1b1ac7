package server

import (
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize/report"
)

func (a *api) savedReportRoutes() {
	a.route(http.MethodPost, "/reports/shared", readers, a.postSharedReport)
	a.route(http.MethodGet, "/reports/{id}", readers, a.getSavedReport)
	a.route(http.MethodDelete, "/reports/{id}", readers, a.deleteSavedReport)
}

func (a *api) postSharedReport(w *reply, r *http.Request) error {
	q := queryOf(r)
	if q.err != nil {
		return q.err
	}
	parsed, err := a.ParseReport(r.Context(), requestBody{r.Body}, r.ContentLength, model.SelectBuilds(q.Values, report.Selection{}))
	if err != nil {
		return err
	}
	saved, err := a.SaveReport(r.Context(), parsed, w.token.Name, true)
	if err != nil {
		return err
	}
	w.Header().Set("Location", saved.Path)
	return w.send(http.StatusCreated, saved)
}

func (a *api) getSavedReport(w *reply, r *http.Request) error {
	return a.sendReport(w, r, func(q *query) (*report.Parsed, error) {
		_, parsed, err := a.SavedReport(r.Context(), pathParam(r, "id"))
		if err == nil {
			parsed.Builds = model.SelectBuilds(q.Values, parsed.Builds)
		}
		return parsed, err
	})
}

func (a *api) deleteSavedReport(w *reply, r *http.Request) error {
	if err := a.DeleteReport(r.Context(), pathParam(r, "id"), w.token); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
