package object

import (
	"bytes"
	"strings"
)

// AddGoBuildID adds Go's own build ID as an alias. Outside ELF, Go's linker puts it at the start of the code.
func (f *File) AddGoBuildID() {
	text := f.Section(".text")
	if text == nil {
		return
	}
	_, rest, _ := bytes.Cut(text.Data[:min(len(text.Data), 32<<10)], []byte("\xff Go build ID: \""))
	if id, _, found := bytes.Cut(rest, []byte("\"\n \xff")); found && IsGoBuildID(string(id)) {
		f.Aliases = append(f.Aliases, string(id))
	}
}

// IsGoBuildID tells the Go command's content hashes from a fixed text, such as Bazel's "redacted".
func IsGoBuildID(id string) bool {
	return len(id) <= 128 && strings.Contains(id, "/") && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' })
}
