package model

import (
	"fmt"
	"time"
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

// AppendText appends the path of the report's page.
func (r *SavedReport) AppendText(dst []byte) []byte { return fmt.Appendln(dst, r.Path) }
