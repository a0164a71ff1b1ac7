package model

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wherefrom/wherefrom/symbolize"
)

// Age is a length of time that may also be written in days: 90d, 36h.
type Age time.Duration

// ParseAge reads an age that is more than zero.
func ParseAge(text string) (Age, error) {
	age, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age <= 0 {
		return 0, fmt.Errorf("%q is not an age; write one like 90d or 36h", text)
	}
	return Age(age), nil
}

// UnmarshalText reads the value of a setting. An empty one is not set.
func (a *Age) UnmarshalText(text []byte) (err error) {
	if len(text) > 0 {
		*a, err = ParseAge(string(text))
	}
	return err
}

func (a Age) String() string { return time.Duration(a).String() }

// Expired is a build that retention deletes.
type Expired struct {
	ID         symbolize.BuildID `json:"build_id"`
	Name       string            `json:"name"`
	LastUsedAt time.Time         `json:"last_used_at"`
}

// Pruned is one step of a pass over the expired builds, and the cursor of the next.
type Pruned struct {
	Builds []Expired `json:"builds"`
	Next   string    `json:"next,omitempty"`
}

// AppendText appends a line for each build.
func (p *Pruned) AppendText(dst []byte) []byte {
	rows := make([][]string, len(p.Builds))
	for i, b := range p.Builds {
		rows[i] = []string{string(b.ID), b.Name, "last used " + b.LastUsedAt.Format(time.DateOnly)}
	}
	return AppendTable(dst, rows)
}

// Kind is a kind of thing that is stored.
type Kind string

// The kinds.
const (
	KindOriginal Kind = "original"
	KindSource   Kind = "source"
	KindIndex    Kind = "index"
	KindReport   Kind = "report"
)

// Fault is something stored that is not what was written.
type Fault struct {
	Kind Kind `json:"kind"`
	// ID is a file's SHA-256, an index's build ID or a report's ID.
	ID     string `json:"id"`
	Detail string `json:"detail"`
	// Rebuilding says that nothing is lost, and nothing is left to do.
	Rebuilding bool `json:"rebuilding,omitempty"`
}

// Verified is one step of a check of the store, and the cursor of the next.
type Verified struct {
	Checked map[Kind]int `json:"checked"`
	Faults  []Fault      `json:"faults"`
	Next    string       `json:"next,omitempty"`
}

// AppendText appends a line for each fault, then the counts.
func (v *Verified) AppendText(dst []byte) []byte {
	for _, fault := range v.Faults {
		dst = fmt.Appendf(dst, "%s %s: %s\n", fault.Kind, fault.ID, symbolize.Printable(fault.Detail))
	}
	return fmt.Appendf(dst, "originals: %d, sources: %d, indexes: %d, reports: %d, faults: %d\n",
		v.Checked[KindOriginal], v.Checked[KindSource], v.Checked[KindIndex], v.Checked[KindReport], len(v.Faults))
}
