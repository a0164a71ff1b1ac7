package index

import (
	"slices"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A Summary is what an index knows of its build as a whole.
type Summary struct {
	Format      string `json:"format,omitempty"`
	Arch        string `json:"arch,omitempty"`
	PointerSize int    `json:"pointer_size,omitempty"`

	Tables        []string `json:"tables,omitempty"` // the tables that were found in the build's files
	Hints         []string `json:"hints,omitempty"`  // what is missing, and how to supply it
	Lines         bool     `json:"lines,omitempty"`  // some address has a source line
	FramePointers *bool    `json:"frame_pointers,omitempty"`

	// Segments come from the executable if HasCode is set. A debug file's have false file offsets.
	Segments []symbolize.Segment `json:"segments,omitempty"`
	HasCode  bool                `json:"has_code,omitempty"`

	// An address that does not resolve is no_tables if it is in Code but not in Described, the
	// part of the code whose every function some table lists. Otherwise it is not_found.
	Code      symbolize.Ranges `json:"code,omitempty"`
	Described symbolize.Ranges `json:"described,omitempty"`

	// The hints of locations: of each status in the build's code, and of frames that have none of their own.
	NoTablesHint string       `json:"no_tables_hint,omitempty"`
	NotFoundHint string       `json:"not_found_hint,omitempty"`
	OriginHints  []OriginHint `json:"origin_hints,omitempty"`
}

// An OriginHint is the hint of every code address that a certain table answers.
type OriginHint struct {
	Origin symbolize.Origin `json:"origin"`
	Hint   string           `json:"hint"`
	// IfNoLine keeps the hint from the answers that have a line.
	IfNoLine bool `json:"if_no_line,omitempty"`
}

// AddTable lists a table, once.
func (s *Summary) AddTable(name string) {
	if !slices.Contains(s.Tables, name) {
		s.Tables = append(s.Tables, name)
	}
}

// AddHint lists a hint, once.
func (s *Summary) AddHint(hint string) {
	if !slices.Contains(s.Hints, hint) {
		s.Hints = append(s.Hints, hint)
	}
}

// StepBack turns a return address into an address inside the call that precedes it.
func (s *Summary) StepBack(returnAddress symbolize.Address) symbolize.Address {
	if s.Arch == "arm" {
		returnAddress &^= 1 // the low bit only says that the caller is Thumb code
	}
	return returnAddress - 1
}
