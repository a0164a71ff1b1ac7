package stack

import "github.com/wherefrom/wherefrom/symbolize"

// A Report is resolved stacks.
type Report struct {
	Format   string        `json:"format"`
	Images   []ImageReport `json:"images"`
	Stacks   []Trace       `json:"stacks"`
	Warnings []string      `json:"warnings,omitempty"`

	// Log is the text that the stacks were read from, which the text form annotates.
	Log []string `json:"-"`
}

// The ways in which an image comes by its build.
const (
	MatchedByID      = "build_id"     // the report has the ID
	MatchedByName    = "name"         // one of the builds that were named has the module's file name or SONAME
	MatchedByProgram = "only_program" // the builds that were named hold one program
)

// An ImageReport says whether an image's build was found, and how.
type ImageReport struct {
	Image
	Found     bool             `json:"found"`
	Status    symbolize.Status `json:"status"`
	MatchedBy string           `json:"matched_by,omitempty"`
	Fit       Fit              `json:"fit,omitempty"` // of a presumed build
	// BaseInferred means that LoadBias was worked out from the addresses.
	BaseInferred bool `json:"base_inferred,omitempty"`
	// Candidates are the builds that an image with none might be.
	Candidates []Candidate `json:"candidates,omitempty"`
	Entries    int         `json:"entries,omitempty"` // how many lie in it
}

// A Candidate is a build that an image might be.
type Candidate struct {
	BuildID symbolize.BuildID `json:"build_id"`
	// Names are its files' names, the best first, and its SONAME.
	Names []string `json:"names,omitempty"`
	Label string   `json:"label,omitempty"` // its project, version and commit
}

// A Trace is one resolved stack, innermost first.
type Trace struct {
	Title  string `json:"title,omitempty"`
	Weight int64  `json:"weight,omitempty"`
	Unit   string `json:"unit,omitempty"`
	// Fingerprint is equal for one path through the user's functions, in any build. It is empty if no frame has a name.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Entries at one place share their frames.
	Entries []Entry `json:"entries"`
	Cycles  []Cycle `json:"cycles,omitempty"`
	// FirstOwn is the first frame of the user's own code, past any signal handler.
	FirstOwn *FramePlace `json:"first_own,omitempty"`
	// Series is a heap band's size over time.
	Series []Sample `json:"series,omitempty"`
	// History is the replay of a stack of events.
	History *History `json:"history,omitempty"`

	// layout, if set, writes the text form in a runtime's own layout.
	layout func(dst []byte, t *Trace) []byte
}

// A FramePlace is a frame of an entry, each counted from 0.
type FramePlace struct {
	Entry int `json:"entry"`
	Frame int `json:"frame"`
}

// A Sample is a heap band's size at one time.
type Sample struct {
	Seconds float64 `json:"seconds"`
	Bytes   int64   `json:"bytes"`
}

// An Entry is one stack frame: a location at a run-time address.
type Entry struct {
	symbolize.Location
	BuildID     symbolize.BuildID `json:"build_id,omitempty"`
	TailCall    bool              `json:"tail_call,omitempty"`
	SignalFrame bool              `json:"signal_frame,omitempty"`
	FoundBy     string            `json:"found_by,omitempty"`
	// Image is the place in the report's images of the one that holds the address, counted from 1.
	Image int `json:"image,omitempty"`
	// Line is where the report's text holds the frame, counted from 1.
	Line int `json:"line,omitempty"`
	*GHCFrame

	told  bool // the report itself has these frames
	lines int  // how many lines of the text, up to Line, the frame takes
}
