package server

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

func (a *api) artifactRoutes() {
	a.route(http.MethodPut, "/artifacts/{name}", uploaders, a.putArtifact)
	// So that a missing name is told apart from a wrong URL.
	a.route(http.MethodPut, "/artifacts", uploaders, a.putArtifact)
	a.route(http.MethodPost, "/artifacts", uploaders, a.offerArtifacts)
}

func (a *api) putArtifact(w *reply, r *http.Request) error {
	q := queryOf(r)
	upload := model.Upload{
		Name:    pathParam(r, "name"),
		Labels:  q.labels(),
		BuildID: queryValue(q, "build_id", "", "a build ID of 8 to 128 hex digits", symbolize.ParseBuildID),
	}
	wait := a.settings.Upload.UploadWait
	if !q.flag("wait", true) {
		wait = 0
	}
	if err := cmp.Or(q.err, a.settings.Upload.Limit().Check(r.ContentLength)); err != nil {
		return err
	}
	receipts, err := a.Receive(r.Context(), requestBody{r.Body}, upload)
	if err != nil {
		return err
	}
	builds, err := a.Await(r.Context(), wait, receipts...)
	if err != nil {
		return err
	}
	isNew := slices.ContainsFunc(receipts, func(receipt Receipt) bool { return receipt.New })
	status := http.StatusOK
	switch {
	case isNew && wait == 0, slices.ContainsFunc(builds, func(b model.Build) bool { return b.State == model.StateIndexing }):
		status = http.StatusAccepted
	case isNew:
		status = http.StatusCreated
	}
	return w.send(status, &model.UploadResult{Builds: builds})
}

func (a *api) offerArtifacts(w *reply, r *http.Request) error {
	var offer model.Offer
	if err := readJSON(r, Limit{Size: model.MaxOffered << 11}, &offer); err != nil {
		return err
	}
	result, err := a.Offer(r.Context(), offer)
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, result)
}
