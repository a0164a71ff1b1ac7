package model

import (
	"fmt"
	"time"

	"github.com/wherefrom/wherefrom/symbolize"
)

// Records is a page of what a server holds beside files and indexes, as `wherefrom copy` carries it.
type Records struct {
	Builds  []BuildRecord  `json:"builds,omitempty"`
	Tokens  []TokenRecord  `json:"tokens,omitempty"`
	Reports []ReportRecord `json:"reports,omitempty"`
	Next    string         `json:"next,omitempty"`
}

// AppendText appends the counts.
func (r *Records) AppendText(dst []byte) []byte {
	return fmt.Appendf(dst, "builds: %d, tokens: %d, reports: %d\n", len(r.Builds), len(r.Tokens), len(r.Reports))
}

// BuildRecord is all of a build that indexing its files would not bring back.
type BuildRecord struct {
	ID symbolize.BuildID `json:"build_id"`
	// Files has the rejected ones too, last.
	Files  []Artifact    `json:"files"`
	Labels []LabelRecord `json:"labels,omitempty"`
	// Names are those that the files were uploaded under, and their SONAMEs.
	Names      []string     `json:"names,omitempty"`
	Sources    []SourceFile `json:"sources,omitempty"`
	Pinned     bool         `json:"pinned,omitempty"`
	CreatedAt  time.Time    `json:"created_at"`
	LastUsedAt time.Time    `json:"last_used_at"`
}

// LabelRecord is the labels of one upload.
type LabelRecord struct {
	Labels
	CreatedAt time.Time `json:"created_at"`
}

// TokenRecord is a token with the hash of its secret.
type TokenRecord struct {
	Token
	SHA256 []byte `json:"sha256"`
}

// ReportRecord is a saved report with its stacks as they are stored.
type ReportRecord struct {
	SavedReport
	Stacks []byte `json:"stacks"`
}

// Restored answers Records with the hashes of the sources that are still to be sent.
type Restored struct {
	Wanted []string `json:"wanted"`
}

// AppendText appends the count.
func (r *Restored) AppendText(dst []byte) []byte {
	return fmt.Appendf(dst, "sources wanted: %d\n", len(r.Wanted))
}
