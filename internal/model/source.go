package model

import "fmt"

// MaxSourceSize is the most bytes that a source file may have.
const MaxSourceSize Size = 32 << 20

// SourceOffer lists the files of a folder. The server picks those that a build's
// tables name, so that a token that may only upload is told no name of the build's.
type SourceOffer struct {
	// Root is the folder's absolute path.
	Root  string       `json:"root,omitempty"`
	Files []SourceFile `json:"files"`
}

// SourceFile is a path with forward slashes, and the hash of its content if that is known.
type SourceFile struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256,omitempty"`
}

// SourceReceipt answers an offer.
type SourceReceipt struct {
	// Matched counts the offered files that the tables name.
	Matched int `json:"matched"`
	// Wanted are those of them that came with no hash, or whose content the server lacks.
	Wanted []string `json:"wanted"`
}

// AppendText appends a line for each wanted file.
func (r *SourceReceipt) AppendText(dst []byte) []byte {
	dst = fmt.Appendf(dst, "%d matched, %d wanted\n", r.Matched, len(r.Wanted))
	rows := make([][]string, len(r.Wanted))
	for i, path := range r.Wanted {
		rows[i] = []string{path}
	}
	return AppendTable(dst, rows)
}

// SourceList is a page of the files that a build's tables name. One with no hash was not uploaded.
type SourceList struct {
	Sources  []SourceFile `json:"sources"`
	Total    int          `json:"total"`
	Uploaded int          `json:"uploaded"`
	Next     string       `json:"next,omitempty"`
}

// AppendText appends a table with a line for each file.
func (l *SourceList) AppendText(dst []byte) []byte {
	rows := [][]string{{"SHA256", "PATH"}}
	for _, file := range l.Sources {
		hash := "missing"
		if file.SHA256 != "" {
			hash = file.SHA256[:12]
		}
		rows = append(rows, []string{hash, file.Path})
	}
	dst = fmt.Appendf(AppendTable(dst, rows), "%d of %d uploaded\n", l.Uploaded, l.Total)
	if l.Next != "" {
		dst = fmt.Appendf(dst, "more after %s\n", l.Next)
	}
	return dst
}
