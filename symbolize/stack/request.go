// Package stack resolves whole stacks: it finds the image that each address lies in, decodes what a
// runtime captured, and gives a [Report].
package stack

import (
	"context"
	"errors"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// The errors with which a [Library] says that a build cannot answer yet. They become statuses, not failures.
var (
	ErrUnknownBuild = errors.New("unknown build")
	ErrIndexing     = errors.New("the build is being indexed")
)

// A Library holds builds.
type Library interface {
	// Open finds a build by its ID or an alias.
	Open(ctx context.Context, id string) (*Build, error)
}

// A Build is one that is ready to answer.
type Build struct {
	ID    symbolize.BuildID
	Name  string
	Index *index.Index
}

// A Request is raw stacks, and the images that were loaded when they were taken.
type Request struct {
	Images []Image `json:"images"`
	Stacks []Stack `json:"stacks"`
}

// An Image is a build as one process had loaded it. With neither LoadBias nor Base, addresses are link-time ones.
type Image struct {
	BuildID  string             `json:"build_id,omitempty"`
	Name     string             `json:"name,omitempty"`
	LoadBias *symbolize.Address `json:"load_bias,omitempty"`
	Base     *symbolize.Address `json:"base,omitempty"` // its lowest mapped address
	Start    *symbolize.Address `json:"start,omitempty"`
	End      *symbolize.Address `json:"end,omitempty"`
	// Mappings place the image by file offsets, instead of LoadBias or Base.
	Mappings []Mapping `json:"mappings,omitempty"`
	// Process tells address spaces apart: a stack's addresses are sought in the images of its own.
	Process int `json:"process,omitempty"`

	// InferBase asks for the place at which the stacks' addresses fit the build, where nothing else gives it.
	InferBase bool `json:"infer_base,omitempty"`
	// Presumed means that the build ID was not recorded with the addresses, so that they must be checked against it.
	Presumed bool `json:"presumed,omitempty"`
}

// A Mapping is a part of a file at run-time addresses, from Start up to but not including End.
type Mapping struct {
	Start  symbolize.Address    `json:"start"`
	End    symbolize.Address    `json:"end"`
	Offset symbolize.FileOffset `json:"offset"`
	// Code means that it is known to be executable, which places a build of which only a debug file is at hand.
	Code bool `json:"code,omitempty"`
	// NoOffset means that Offset is unknown.
	NoOffset bool `json:"no_offset,omitempty"`
}

// A Stack holds one of its lists, each innermost first but for Events.
type Stack struct {
	Title  string `json:"title,omitempty"`
	Weight int64  `json:"weight,omitempty"`
	Unit   string `json:"unit,omitempty"`
	// Series is a heap band's size over time. It is passed on as it is.
	Series  []Sample `json:"series,omitempty"`
	Process int      `json:"process,omitempty"`

	// Frames are addresses of which more is known than Addresses can say.
	Frames []Frame `json:"frames,omitzero"`
	// Bare means that the frames are a list of numbers from an unknown producer.
	Bare bool `json:"bare,omitempty"`
	// Site is a line that one of the frames is known to be at, such as that of a panic. It helps to infer a base.
	Site symbolize.Span `json:"site,omitzero"`

	// Addresses are run-time addresses: the first exact, unless FirstIsReturn, and the rest return addresses.
	Addresses     symbolize.AddressList `json:"addresses,omitzero"`
	FirstIsReturn bool                  `json:"first_is_return,omitempty"`

	GHCWords      symbolize.AddressList `json:"ghc_words,omitzero"`
	CostCentres   symbolize.AddressList `json:"cost_centres,omitzero"`
	CostCentreIDs []uint64              `json:"cost_centre_ids,omitzero"`
	OCamlEntries  OCamlEntries          `json:"ocaml_entries,omitzero"`
	Events        Events                `json:"events,omitzero"`
}

// Len is the number of addresses, words and events in the request, which limits are set on.
func (r *Request) Len() (n int) {
	for i := range r.Stacks {
		s := &r.Stacks[i]
		n += len(s.Frames) + len(s.Addresses) + len(s.GHCWords) + len(s.CostCentres) + len(s.CostCentreIDs) + len(s.OCamlEntries) + len(s.Events)
	}
	return n
}
