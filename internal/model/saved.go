package model

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/wherefrom/wherefrom/symbolize/report"
)

// SavedReport describes a report whose raw stacks are kept, to be resolved on each view.
type SavedReport struct {
	ID string `json:"id"`
	// Path is that of the report's page.
	Path    string    `json:"path"`
	SavedBy string    `json:"saved_by"`
	SavedAt time.Time `json:"saved_at"`
	// ExpiresAt is zero for a shared report, which is kept until it is deleted.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// ReportPath returns the path of a saved report's page.
func ReportPath(id string) string { return "/reports/" + url.PathEscape(id) }

// DeletableBy reports whether the token saved the report, or is an admin's.
func (r *SavedReport) DeletableBy(token *Token) bool {
	return token.Name == r.SavedBy || token.Scope == ScopeAdmin
}

// AppendText appends the path of the report's page.
func (r *SavedReport) AppendText(dst []byte) []byte { return fmt.Appendln(dst, r.Path) }

// SelectBuilds returns the builds that a query names for a report, or otherwise if it names none.
func SelectBuilds(query url.Values, otherwise report.Selection) report.Selection {
	ids := slices.DeleteFunc(slices.Clone(query["build_id"]), func(id string) bool { return id == "" })
	if len(ids) == 0 && query.Get("project") == "" && query.Get("version") == "" {
		return otherwise
	}
	return report.Selection{BuildIDs: ids, Project: query.Get("project"), Version: query.Get("version")}
}

// SelectionQuery is the reverse of SelectBuilds.
func SelectionQuery(builds report.Selection) url.Values {
	return url.Values{"build_id": builds.BuildIDs, "project": {builds.Project}, "version": {builds.Version}}
}
