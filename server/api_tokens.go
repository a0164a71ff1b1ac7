package server

import (
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
)

func (a *api) tokenRoutes() {
	a.route(http.MethodPost, "/tokens", admins, a.postToken)
	a.route(http.MethodGet, "/tokens", admins, a.listTokens)
	a.route(http.MethodDelete, "/tokens/{name}", admins, a.deleteToken)
}

func (a *api) postToken(w *reply, r *http.Request) error {
	request := struct {
		Name  string      `json:"name"`
		Scope model.Scope `json:"scope"`
	}{Scope: model.ScopeRead}
	if err := readJSON(r, Limit{Size: 64 << 10}, &request); err != nil {
		return err
	}
	token, err := a.CreateToken(r.Context(), request.Name, request.Scope)
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "no-store")
	return w.send(http.StatusCreated, token)
}

func (a *api) listTokens(w *reply, r *http.Request) error {
	list, err := a.Tokens(r.Context())
	if err != nil {
		return err
	}
	return w.send(http.StatusOK, list)
}

func (a *api) deleteToken(w *reply, r *http.Request) error {
	if err := a.RevokeToken(r.Context(), pathParam(r, "name")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
