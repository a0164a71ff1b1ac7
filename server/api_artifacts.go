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
	a.route(http.MethodPut, "/artifacts/", uploaders, a.putArtifact)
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
	if err := cmp.Or(q.err, checkUpload(upload)); err != nil {
		return err
	}
	file, err := a.spoolBody(r, a.settings.Upload.Limit())
	if err != nil {
		return err
	}
	receipt, err := a.Ingest(r.Context(), file, upload)
	if err != nil {
		return err
	}
	builds, err := a.Await(r.Context(), wait, receipt)
	if err != nil {
		return err
	}
	status := http.StatusOK
	switch {
	case receipt.New && wait == 0, slices.ContainsFunc(builds, func(b model.Build) bool { return b.State == model.StateIndexing }):
		status = http.StatusAccepted
	case receipt.New:
		status = http.StatusCreated
	}
	return w.send(status, &model.UploadResult{Builds: builds})
}
