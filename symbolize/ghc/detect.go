package ghc

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/symbolize/object"
)

// suspect rules out, from a few small sections, nearly every program that GHC had no part in. Any program can
// hold a string, so only info tables prove that an executable is Haskell.
func suspect(p *object.Program) bool {
	switch {
	case bearsSignature(p):
		return true
	case p.Executable == nil:
		return false
	case holds(p.Executable.Section(".dynstr"), "libHS"):
		return true
	case p.Symbols.Complete:
		return false
	}
	// Distributions strip .comment too. That leaves the words with which the runtime answers +RTS --info.
	const runtimeInfo = `("GHC RTS", "YES")`
	if len(p.Executable.Sections) > 1 {
		return holds(p.Executable.Section(".rodata"), runtimeInfo)
	}
	return slices.ContainsFunc(p.Executable.Segments, func(s object.Segment) bool {
		return !s.Writable && (bytes.Contains(s.Data, []byte(runtimeInfo)) || bytes.Contains(s.Data, []byte("\x00libHS")))
	})
}

// bearsSignature looks for the marks of the compiler and the runtime, which stay in a debug file.
func bearsSignature(p *object.Program) bool {
	for _, f := range p.Files {
		comment := f.Section(".comment")
		if comment != nil && bytes.HasPrefix(comment.Data, []byte("GHC ")) || holds(comment, "\x00GHC ") || f.Section(".debug-ghc-link-info") != nil {
			return true
		}
	}
	const enough = 32 // the runtime has hundreds
	seen := 0
	for i := 0; i < len(p.Symbols.All) && seen < enough; i++ {
		if name := p.Symbols.All[i].Name; strings.HasSuffix(name, suffixInfo) && (isRuntimeSymbol(name) || isLibrarySymbol(name)) {
			seen++
		}
	}
	return seen == enough
}

func isLibrarySymbol(symbol string) bool {
	n, _ := parseSymbol(symbol)
	return n.unit != "" && strings.Contains(n.module, ".")
}

func holds(s *object.Section, text string) bool {
	return s != nil && bytes.Contains(s.Data, []byte(text))
}
