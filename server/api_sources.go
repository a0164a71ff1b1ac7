package server

import (
	"io"
	"net/http"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

func (a *api) sourceRoutes() {
	a.route(http.MethodPost, "/builds/{id}/sources", uploaders, a.postSources)
	a.route(http.MethodPut, "/sources/{sha256}", uploaders, a.putSource)
	a.route(http.MethodGet, "/builds/{id}/sources", readers, a.listSources)
	a.route(http.MethodGet, "/builds/{id}/source", readers, a.getSource)
}

func (a *api) postSources(w *reply, r *http.Request) error {
	var offer model.SourceOffer
	if err := readJSON(r, Limit{Size: 128 << 20}, &offer); err != nil {
		return err
	}
	receipt, err := a.OfferSources(r.Context(), pathParam(r, "id"), offer)
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, receipt)
}

// putSource does without readBody, because a byte order mark is part of what was hashed.
func (a *api) putSource(w *reply, r *http.Request) error {
	limit := Limit{Size: model.MaxSourceSize}
	if err := limit.Check(r.ContentLength); err != nil {
		return err
	}
	content, err := io.ReadAll(io.LimitReader(requestBody{r.Body}, int64(limit.Size)+1))
	if err != nil {
		return err
	}
	if err := limit.Check(int64(len(content))); err != nil {
		return err
	}
	if err := a.PutSource(r.Context(), pathParam(r, "sha256"), content); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (a *api) listSources(w *reply, r *http.Request) error {
	q := queryOf(r)
	onlyMissing, offset, limit := q.flag("missing", false), q.count("after"), q.count("limit")
	if q.err != nil {
		return q.err
	}
	list, err := a.Sources(r.Context(), pathParam(r, "id"), onlyMissing, offset, limit)
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, list)
}

func (a *api) getSource(w *reply, r *http.Request) error {
	path := r.URL.Query().Get("path")
	if path == "" {
		return model.Errorf(symbolize.ErrInvalid, "name the file with ?path=, as a span has it")
	}
	blob, err := a.OpenSource(r.Context(), pathParam(r, "id"), path)
	if err != nil {
		return err
	}
	defer blob.Close()
	w.setType(typeText)
	http.ServeContent(w, r, "", time.Time{}, blob)
	return nil
}
