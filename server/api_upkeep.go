package server

import (
	"cmp"
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

func (a *api) upkeepRoutes() {
	a.route(http.MethodPut, "/builds/{id}/pin", admins, a.setPin)
	a.route(http.MethodDelete, "/builds/{id}/pin", admins, a.setPin)
	a.route(http.MethodPost, "/prune", admins, a.postPrune)
	a.route(http.MethodPost, "/verify", admins, a.postVerify)
	a.route(http.MethodGet, "/records", admins, a.getRecords)
	a.route(http.MethodPut, "/records", admins, a.putRecords)
	a.route(http.MethodGet, "/objects/{kind}/{sha256}", admins, a.getObject)
}

func (a *api) setPin(w *reply, r *http.Request) error {
	if err := a.Pin(r.Context(), pathParam(r, "id"), r.Method == http.MethodPut); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (a *api) postPrune(w *reply, r *http.Request) error {
	q := queryOf(r)
	age, dryRun := queryValue(q, "unused_for", a.settings.Keeping.Retention, "an age like 90d", model.ParseAge), q.flag("dry_run", false)
	if err := cmp.Or(q.err, q.only("unused_for", "dry_run", "after", "format")); err != nil {
		return err
	}
	if age == 0 {
		return model.Errorf(symbolize.ErrInvalid, "the server has no WHEREFROM_RETENTION; give an age with --unused-for or ?unused_for=")
	}
	pruned, err := a.Prune(r.Context(), age, dryRun, q.Get("after"))
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, pruned)
}

func (a *api) postVerify(w *reply, r *http.Request) error {
	q := queryOf(r)
	dryRun := q.flag("dry_run", false)
	if err := cmp.Or(q.err, q.only("dry_run", "after", "format")); err != nil {
		return err
	}
	verified, err := a.Verify(r.Context(), dryRun, q.Get("after"))
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, verified)
}

func (a *api) getRecords(w *reply, r *http.Request) error {
	records, err := a.Records(r.Context(), r.URL.Query().Get("after"))
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, records)
}

func (a *api) putRecords(w *reply, r *http.Request) error {
	var records model.Records
	if err := readJSON(r, Limit{Size: 512 << 20}, &records); err != nil {
		return err
	}
	restored, err := a.Restore(r.Context(), records)
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, restored)
}

func (a *api) getObject(w *reply, r *http.Request) error {
	sha256 := pathParam(r, "sha256")
	blob, err := a.OpenObject(r.Context(), model.Kind(pathParam(r, "kind")), sha256)
	if err != nil {
		return err
	}
	defer blob.Close()
	w.sendContent(r, sha256, sha256, blob)
	return nil
}
