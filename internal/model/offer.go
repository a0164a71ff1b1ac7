package model

import (
	"fmt"

	"github.com/wherefrom/wherefrom/symbolize"
)

// MaxOffered is the most files in one Offer.
const MaxOffered = 1000

// Offer is an upload without the bytes.
type Offer struct {
	Labels
	Files []OfferedFile `json:"files"`
}

// OfferedFile is a file as a part of one build. A file of several builds is offered for each.
type OfferedFile struct {
	Name    string            `json:"name"`
	SHA256  string            `json:"sha256"`
	BuildID symbolize.BuildID `json:"build_id"`
}

// OfferResult says which of the offered files are still to be sent.
type OfferResult struct {
	Missing []OfferedFile `json:"missing"`
	// Builds are those of the other files, which now have the offer's labels.
	Builds []Build `json:"builds"`
	// MaxSize is the limit on one file, so that a client can refuse a larger one unsent.
	MaxSize int64 `json:"max_size"`
}

// AppendText appends a line for each missing file.
func (r *OfferResult) AppendText(dst []byte) []byte {
	for _, file := range r.Missing {
		dst = fmt.Appendf(dst, "%s  %s\n", file.SHA256, symbolize.Printable(file.Name))
	}
	return dst
}
