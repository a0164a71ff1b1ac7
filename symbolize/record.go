// Package symbolize holds the record that every lookup answers with: a [Location] and its frames.
//
// Its subpackages do the work. A reader for each format turns bytes into entries, package index turns
// entries into blocks and blocks into locations, and package formats ties the readers together.
package symbolize

import "errors"

// The causes that callers tell apart. Errors from this library wrap one of them.
var (
	// ErrUnsupported means that a file is of no format that is read.
	ErrUnsupported = errors.New("unsupported file")
	// ErrDamaged means that a file is cut off or contradicts its format.
	ErrDamaged = errors.New("damaged file")
	// ErrInvalid means that a request is wrong, such as an address that is not a number.
	ErrInvalid = errors.New("invalid request")
	// ErrTooLarge means that an input is past a stated limit.
	ErrTooLarge = errors.New("too large")
)

// Status says whether an address resolved, and if not, why.
type Status string

// The statuses of a location. The last three occur only in stacks.
const (
	StatusOK           Status = "ok"
	StatusNotFound     Status = "not_found" // the build has tables, and none covers the address
	StatusNoTables     Status = "no_tables" // the address is code that nothing uploaded describes
	StatusUnknownBuild Status = "unknown_build"
	StatusIndexing     Status = "indexing"
	StatusUnmapped     Status = "unmapped" // the address is in no image
)

// Origin names the table that answered. Each reader declares its own.
type Origin string

// The kinds of frame that all languages share. GHC's closure types are kinds too.
const (
	KindFunction = "function"
	KindVariable = "variable"
)

// A Span is a stretch of source. Lines and columns count from 1, the end is inclusive, and 0 means unknown.
type Span struct {
	File      string `json:"file,omitempty"`
	Line      uint32 `json:"line,omitempty"`
	Column    uint32 `json:"column,omitempty"`
	EndLine   uint32 `json:"end_line,omitempty"`
	EndColumn uint32 `json:"end_column,omitempty"`
}

// An Excerpt is the source text around a span.
type Excerpt struct {
	FirstLine uint32   `json:"first_line"`
	Lines     []string `json:"lines"`
}

// A Frame is one function, inlined or not, or one variable or closure.
type Frame struct {
	Name    string `json:"name,omitempty"`   // as a programmer writes it
	Symbol  string `json:"symbol,omitempty"` // the linkage name
	Module  string `json:"module,omitempty"`
	Package string `json:"package,omitempty"` // the Haskell unit
	Type    string `json:"type,omitempty"`
	Kind    string `json:"kind,omitempty"`
	Span    Span   `json:"span,omitzero"` // for an outer frame, the call site
	Inlined bool   `json:"inlined,omitempty"`
	Origin  Origin `json:"origin,omitempty"`
	// Aliases are the other names of the same bytes, as after identical code folding.
	Aliases []string `json:"aliases,omitempty"`
	Source  *Excerpt `json:"source,omitempty"` // set by whoever holds the sources
}

// A Location is what an address resolves to.
type Location struct {
	Address Address `json:"address"`
	Status  Status  `json:"status"`
	Frames  []Frame `json:"frames,omitempty"` // from the most inlined outward
	// Inexact means that the frames describe the nearest key below the address, not the address itself.
	Inexact bool   `json:"inexact,omitempty"`
	Hint    string `json:"hint,omitempty"` // what would give a better answer
}
