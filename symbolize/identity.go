package symbolize

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// A BuildID names a build: 4 to 64 bytes as lower-case hex.
type BuildID string

// ParseBuildID reads hex in either case and ignores dashes.
func ParseBuildID(text string) (BuildID, error) {
	raw, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), "-", ""))
	if err != nil || len(raw) < 4 || len(raw) > 64 {
		return "", fmt.Errorf("%w: %.160q is not a build ID; give 8 to 128 hex digits, as `readelf -n` prints them", ErrInvalid, text)
	}
	return BuildID(hex.EncodeToString(raw)), nil
}

// NormalizeAlias gives the one spelling under which a build ID or an alias is looked up. Hex, of any
// length, loses its dashes and its case; anything else, such as Go's own build ID, stays as it is.
func NormalizeAlias(text string) string {
	text = strings.TrimSpace(text)
	if strings.Trim(text, "-0123456789abcdefABCDEF") != "" {
		return text
	}
	return strings.ToLower(strings.ReplaceAll(text, "-", ""))
}

// An Identity is what a file's headers say about one build that it belongs to.
type Identity struct {
	BuildID BuildID  `json:"build_id,omitempty"` // empty if the file names none
	Aliases []string `json:"aliases,omitempty"`  // other spellings of the ID, normalized
	Format  string   `json:"format"`
	Arch    string   `json:"arch,omitempty"`
	SOName  string   `json:"soname,omitempty"`

	Executable bool `json:"executable,omitempty"` // the file holds the bytes that are loaded
	DebugInfo  bool `json:"debug_info,omitempty"`
	Companion  bool `json:"companion,omitempty"` // the file only completes a build that it does not name

	// Layout and Code are digests of where the code lies and of its bytes. Each is empty if the file cannot tell.
	Layout string `json:"layout,omitempty"`
	Code   string `json:"code,omitempty"`

	// Needs lists other builds whose files hold a part of this one's debug information.
	Needs []BuildID `json:"needs,omitempty"`
	// DebugLink is the name of the file that the debug information was moved to.
	DebugLink string `json:"debug_link,omitempty"`
}

// Clash says why two files cannot belong to one build, or is nil if they can.
func (id Identity) Clash(other Identity) error {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch {
	case differ(id.Arch, other.Arch):
		return fmt.Errorf("one is for %s and the other for %s", id.Arch, other.Arch)
	case differ(id.Layout, other.Layout):
		return errors.New("their code sections have different addresses or sizes")
	case differ(id.Code, other.Code):
		return errors.New("their code differs")
	}
	return nil
}
