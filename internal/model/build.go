package model

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// State says how far a build has come.
type State string

// The states of a build.
const (
	// StateIndexing: some file is not in the index yet. An earlier index goes on answering.
	StateIndexing State = "indexing"
	StateReady    State = "ready"
	// StateFailed: no file could be indexed.
	StateFailed State = "failed"
)

// Build is all the files uploaded under one ID.
type Build struct {
	ID           symbolize.BuildID `json:"build_id"`
	State        State             `json:"state"`
	Error        string            `json:"error,omitempty"`
	Name         string            `json:"name"`
	SOName       string            `json:"soname,omitempty"`
	Format       string            `json:"format,omitempty"`
	Architecture string            `json:"architecture,omitempty"`
	// Labels has the newest first. A library that does not change is part of many releases.
	Labels    []Labels   `json:"labels,omitempty"`
	Artifacts []Artifact `json:"artifacts,omitempty"`
	// Rejected holds the files that failed indexing, which are no part of the build.
	Rejected []Artifact `json:"rejected,omitempty"`
	Contents
	// Pinned keeps the build from retention.
	Pinned     bool      `json:"pinned,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
	LastUsedAt time.Time `json:"last_used_at"`
}

// Contents says what a build's index can answer.
type Contents struct {
	Tables []string `json:"tables,omitempty"`
	Hints  []string `json:"hints,omitempty"`
	// Lines says that some address has a source line.
	Lines         bool  `json:"lines,omitempty"`
	FramePointers *bool `json:"frame_pointers,omitempty"`
	IndexSize     int64 `json:"index_size,omitempty"`
}

// ContentsOf describes an index of the given size.
func ContentsOf(summary *index.Summary, size int64) Contents {
	return Contents{summary.Tables, summary.Hints, summary.Lines, summary.FramePointers, size}
}

// Artifact is one uploaded file of a build.
type Artifact struct {
	Name       string    `json:"name"`
	SHA256     string    `json:"sha256"`
	Size       int64     `json:"size"`
	Executable bool      `json:"executable,omitempty"`
	DebugInfo  bool      `json:"debug_info,omitempty"`
	Error      string    `json:"error,omitempty"`
	UploadedAt time.Time `json:"uploaded_at"`
}

// Labels say which release an upload belongs to.
type Labels struct {
	Project string `json:"project,omitempty"`
	Version string `json:"version,omitempty"`
	Commit  string `json:"commit,omitempty"`
}

func (l Labels) String() string {
	return strings.Join(strings.Fields(l.Project+" "+l.Version+" "+l.Commit), " ")
}

// Check refuses labels that are not short, plain text.
func (l Labels) Check() error {
	return cmp.Or(CheckText("project", l.Project), CheckText("version", l.Version), CheckText("commit", l.Commit))
}

// Upload is what comes with a file.
type Upload struct {
	Name string
	Labels
	// BuildID is for a file that names no build.
	BuildID symbolize.BuildID
}

// BuildFilter selects builds; an empty field selects all.
type BuildFilter struct {
	Labels
	// Name is a module's exact name: a SONAME, or a file's name with or without ".debug".
	Name string
	// Search is a part of a name in either case, or the start of an ID.
	Search string
	// After is the Next of the page before.
	After string
	Limit int
}

// BuildList is some builds, and for a listing the cursor of the page that follows.
type BuildList struct {
	Builds []Build `json:"builds"`
	Next   string  `json:"next,omitempty"`
}

// MaxText is the most bytes that a name or a label may have.
const MaxText = 255

// CheckText refuses a name or label that is long, or is not one line of UTF-8.
func CheckText(what, text string) error {
	switch {
	case len(text) > MaxText:
		return Errorf(symbolize.ErrInvalid, "%s has %d bytes; the most is %d", what, len(text), MaxText)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return Errorf(symbolize.ErrInvalid, "%s %q must be UTF-8 without control characters", what, text)
	}
	return nil
}

// AppendText appends all that is known of the build, for a terminal.
func (b *Build) AppendText(dst []byte) []byte {
	field := func(name, value string) {
		if value != "" {
			dst = fmt.Appendf(dst, "%-15s %s\n", name, symbolize.Printable(value))
		}
	}
	field("build", string(b.ID))
	field("name", b.Name)
	field("state", string(b.State))
	field("error", b.Error)
	field("architecture", b.Architecture)
	if b.Pinned {
		field("pinned", "yes")
	}
	for _, labels := range b.Labels {
		field("labels", labels.String())
	}
	for _, file := range b.Artifacts {
		field("file", fmt.Sprintf("%s (%s, sha256 %.12s)", file.Name, Size(file.Size), file.SHA256))
	}
	for _, file := range b.Rejected {
		if file.Error != b.Error {
			field("rejected", file.Error)
		}
	}
	field("tables", strings.Join(b.Tables, ", "))
	if b.FramePointers != nil {
		kept := "no"
		if *b.FramePointers {
			kept = "yes"
		}
		field("frame pointers", kept)
	}
	for _, hint := range b.Hints {
		field("hint", hint)
	}
	return dst
}

// AppendText appends a table with a line for each build.
func (l *BuildList) AppendText(dst []byte) []byte {
	if len(l.Builds) == 0 {
		return append(dst, "no builds\n"...)
	}
	rows := [][]string{{"BUILD", "NAME", "STATE", "UPLOADED", "LABELS"}}
	for _, b := range l.Builds {
		var newest Labels
		if len(b.Labels) > 0 {
			newest = b.Labels[0]
		}
		rows = append(rows, []string{string(b.ID), b.Name, string(b.State), b.CreatedAt.Format(time.DateTime), newest.String()})
	}
	dst = AppendTable(dst, rows)
	if l.Next != "" {
		dst = fmt.Appendf(dst, "more after %s\n", l.Next)
	}
	return dst
}

// UploadResult is the builds that an upload changed, the file's own first.
type UploadResult struct {
	Builds []Build `json:"builds"`
}

// AppendText appends each build in full.
func (r *UploadResult) AppendText(dst []byte) []byte {
	for i := range r.Builds {
		if i > 0 {
			dst = append(dst, '\n')
		}
		dst = r.Builds[i].AppendText(dst)
	}
	return dst
}
