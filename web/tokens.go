package web

import (
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
)

type tokensPage struct {
	Tokens  []model.Token
	Pager   pager
	Created *model.Token
	Problem string
}

func (v *visit) tokens() error { return v.showTokens(http.StatusOK, tokensPage{}) }

func (v *visit) showTokens(status int, page tokensPage) error {
	list, err := v.Tokens(v.ctx)
	if err != nil {
		return err
	}
	page.Tokens, page.Pager = paginate(v, list.Tokens, 100)
	return v.renderStatus(status, "tokens", "Tokens", page)
}

func (v *visit) createToken() error {
	token, err := v.CreateToken(v.ctx, v.form("name"), model.Scope(v.form("scope")))
	if err != nil {
		problem := v.Explain(err)
		if problem.Status >= http.StatusInternalServerError {
			return err
		}
		return v.showTokens(problem.Status, tokensPage{Problem: problem.Detail})
	}
	return v.showTokens(http.StatusCreated, tokensPage{Created: token})
}

func (v *visit) revokeToken() error {
	if err := v.RevokeToken(v.ctx, v.query.Get("name")); err != nil {
		return err
	}
	return v.redirect("/tokens")
}
