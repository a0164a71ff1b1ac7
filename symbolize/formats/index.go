package formats

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/dwarf"
	"github.com/wherefrom/wherefrom/symbolize/ghc"
	"github.com/wherefrom/wherefrom/symbolize/golang"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/object"
	"github.com/wherefrom/wherefrom/symbolize/ocaml"
	"github.com/wherefrom/wherefrom/symbolize/symtab"
	"github.com/wherefrom/wherefrom/symbolize/unwind"
)

// Options adjust [Index].
type Options struct {
	// BuildID picks the build where the files hold several, as a universal file does.
	BuildID symbolize.BuildID
	// MaxInflated bounds the inflated size of each file's compressed parts. 0 means no bound.
	MaxInflated int64
}

// A FileError is an error that one file caused. The others may be fine without it.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// Index writes the index of one build's files, and of the dwz files that they need. Neither the files'
// order nor their names change its bytes.
func Index(w io.Writer, paths []string, options Options) (summary index.Summary, err error) {
	var sources []source
	for _, path := range paths {
		m, err := Map(path)
		if err != nil {
			return summary, err
		}
		defer func() { _ = m.Close() }() // it was only read
		m.MaxInflated = options.MaxInflated
		files, err := Open(m.Input)
		if err != nil {
			return summary, &FileError{path, err}
		}
		for _, f := range files {
			sources = append(sources, source{f, path, m.Data})
		}
	}
	summary, err = indexSources(w, sources, options.BuildID)
	if blamed, ok := errors.AsType[*object.FileError](err); ok {
		for _, s := range sources {
			if s.File == blamed.File {
				return summary, &FileError{s.path, blamed.Err}
			}
		}
	}
	return summary, err
}

// Load indexes a build's files in memory, ready for lookups.
func Load(paths []string, options Options) (*index.Index, error) {
	var out bytes.Buffer
	if _, err := Index(&out, paths, options); err != nil {
		return nil, err
	}
	return index.Load(bytes.NewReader(out.Bytes()), int64(out.Len()))
}

// LoadBytes is [Load] for files that are in memory.
func LoadBytes(contents ...[]byte) (*index.Index, error) {
	var sources []source
	for _, data := range contents {
		files, err := Open(object.Input{Data: data, MaxInflated: maxInflatedInMemory})
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			sources = append(sources, source{f, "", data})
		}
	}
	var out bytes.Buffer
	if _, err := indexSources(&out, sources, ""); err != nil {
		return nil, err
	}
	return index.Load(bytes.NewReader(out.Bytes()), int64(out.Len()))
}

const maxInflatedInMemory = 1 << 30

func indexSources(w io.Writer, sources []source, id symbolize.BuildID) (index.Summary, error) {
	program, err := merge(sources, id)
	if err != nil {
		return index.Summary{}, err
	}
	b := index.NewBuilder()
	describeProgram(&b.Summary, program)
	defer b.Wait() // nothing may outlive the files' bytes
	// What needs no symbols gets the other cores while those are read.
	readDWARF, readUnwind := dwarf.Start(b, program), unwind.Start(b, program)
	if program.Symbols, err = readSymbols(program.Files); err != nil {
		return index.Summary{}, err
	}
	haskell, err := ghc.Find(program)
	if err != nil {
		return index.Summary{}, err
	}
	program.Named = haskell.Named()
	b.Expect(len(program.Symbols.All))
	// Each reader can see what those before it cover. Ranks, not this order, decide who wins.
	for _, read := range []func(*index.Builder, *object.Program) error{
		readDWARF, readOwnTables, golang.Read, readUnwind, haskell.Read, ocaml.Read, symtab.Read,
	} {
		if err := read(b, program); err != nil {
			return index.Summary{}, err
		}
	}
	addHints(&b.Summary, program)
	return b.Summary, b.Finish(w)
}

func readOwnTables(b *index.Builder, p *object.Program) error {
	for _, f := range p.Files {
		if f.Read != nil {
			if err := f.Read(b, p); err != nil {
				return object.Blame(f, err)
			}
		}
	}
	return nil
}

func describeProgram(s *index.Summary, p *object.Program) {
	s.Arch, s.Code, s.HasCode = p.Arch, p.Code, p.Executable != nil
	layout := p.Executable
	for _, f := range p.Files {
		if layout == nil && len(f.Segments) > 0 {
			layout = f
		}
	}
	layout = cmp.Or(layout, p.Files[0])
	s.Format, s.PointerSize = layout.Format, layout.PointerSize
	for _, segment := range layout.Segments {
		s.Segments = append(s.Segments, segment.Segment)
	}
}

// addHints says what to upload, where no reader has said something more to the point.
func addHints(s *index.Summary, p *object.Program) {
	const buildWithDebugInfo = "build with -g, and upload the file before it is stripped, or its debug file"
	symbolHint, explained := "only a symbol covers this address; its code was built without debug information", s.NoTablesHint != ""
	hint := "some of the code has no debug information; " + buildWithDebugInfo
	switch {
	case len(p.Code) == 0 && p.Files[0].Companion:
		hint = "only a part of the debug information is here; upload the executable or its debug file"
	case len(p.Code) == 0 && len(s.Tables) == 0:
		hint = "this file describes no code of its own; it may complete other builds, as a dwz file does"
	case s.Lines:
		explained = true
	case p.Files[0].DebugLink != "":
		hint = "there are no source lines; upload the debug file " + p.Files[0].DebugLink
		symbolHint = hint
	default:
		hint = "there are no source lines; " + buildWithDebugInfo
		symbolHint = hint
	}
	if !explained {
		s.AddHint(hint)
	}
	s.NoTablesHint = cmp.Or(s.NoTablesHint, hint)
	s.OriginHints = append(s.OriginHints, index.OriginHint{Origin: symtab.Origin, Hint: symbolHint})
}
