package pdb

import (
	"path"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/names"
)

// The kinds of ID record that are read.
const (
	leafFunctionID = 0x1601
	leafMethodID   = 0x1602
	leafBuildInfo  = 0x1603
	leafSubstrings = 0x1604
	leafStringID   = 0x1605
)

// An idTable names functions and source files.
type idTable struct {
	recordTable
	types *typeTable
}

// function gives a function's qualified name and the number of its type.
func (t *idTable) function(id uint32) (name string, typ uint32) {
	var scope string
	kind, c := t.record(id)
	switch kind {
	case leafFunctionID:
		scope = nameAnonymous(t.text(c.U32()))
	case leafMethodID:
		scope = t.types.text(c.U32())
	default:
		return "", 0
	}
	if typ, name = c.U32(), c.CString(); scope == "" {
		return name, typ
	}
	if name == "{ctor}" || name == "{dtor}" { // as MSVC calls them here
		var class string
		for _, part := range names.Scopes(scope + "::") {
			class = part
		}
		if before, _, _ := strings.Cut(class, "<"); before != "" {
			class = before
		}
		if name == "{dtor}" {
			class = "~" + class
		}
		name = class
	}
	return scope + "::" + name, typ
}

// nameAnonymous spells anonymous namespaces as the names of procedures do, where MSVC has ?A0x and a hash.
func nameAnonymous(scope string) string {
	if !strings.Contains(scope, "?A0x") {
		return scope
	}
	parts := strings.Split(scope, "::")
	for i, part := range parts {
		if strings.HasPrefix(part, "?A0x") {
			parts[i] = "`anonymous namespace'"
		}
	}
	return strings.Join(parts, "::")
}

// text reads a string. A long one begins with a list of others.
func (t *idTable) text(id uint32) string {
	kind, c := t.record(id)
	if kind != leafStringID {
		return ""
	}
	var start string
	if kind, list := t.record(c.U32()); kind == leafSubstrings {
		for n := list.U32(); n > 0 && len(start) < maxTypeText; n-- {
			if kind, part := t.record(list.U32()); kind == leafStringID {
				part.U32()
				start += part.CString()
			}
		}
	}
	return start + c.CString()
}

// sourceFile reads the record of a compiler's run: its directory, its own path, and its input.
func (t *idTable) sourceFile(id uint32) string {
	kind, c := t.record(id)
	if kind != leafBuildInfo || c.U16() < 3 {
		return ""
	}
	directory, _, source := t.text(c.U32()), c.U32(), t.text(c.U32())
	if source == "" || directory == "" || source[0] == '/' || source[0] == '\\' || strings.Contains(source, ":") {
		return source
	}
	if !strings.Contains(directory, `\`) {
		return path.Join(directory, source)
	}
	// Joining would make one separator of the two that begin a network path.
	below := strings.TrimLeft(directory, `\`)
	joined := path.Clean(strings.ReplaceAll(below+"/"+source, `\`, "/"))
	return directory[:len(directory)-len(below)] + strings.ReplaceAll(joined, "/", `\`)
}
