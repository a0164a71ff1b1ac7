package object

import (
	"slices"
	"sync"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A Program is all the files of one build, as readers see them. It is safe for concurrent use.
type Program struct {
	// Files are the build's own, the richest first.
	Files []*File
	// Supplements are the files of other builds that these refer to, such as a dwz file.
	Supplements []*File
	// Executable holds the loaded bytes. It is nil if only debug files were given.
	Executable *File

	Arch    string
	Code    symbolize.Ranges
	Symbols *SymbolTable
	// Named is the code, in order, that a language's own table names wholly. It needs only lines of debug information.
	Named symbolize.Ranges

	// Memory loads the executable, once. It gives nil if there is none.
	Memory func() (*Memory, error)
}

// NewProgram merges files, given richest first.
func NewProgram(files, supplements []*File, symbols *SymbolTable) *Program {
	p := &Program{Files: files, Supplements: supplements, Symbols: symbols}
	for _, f := range slices.Backward(files) {
		if f.Executable {
			p.Executable = f
		}
		if f.Arch != "" {
			p.Arch = f.Arch
		}
		if code := f.CodeRanges(); len(code) > 0 {
			p.Code = code
		}
	}
	p.Memory = sync.OnceValues(func() (*Memory, error) {
		if p.Executable == nil {
			return nil, nil
		}
		memory, err := p.Executable.Load()
		return memory, Blame(p.Executable, err)
	})
	return p
}

// Section finds the largest section of this name among the files, and the file that has it. Both are nil if none does.
func (p *Program) Section(name string) (file *File, section *Section) {
	for _, f := range p.Files {
		if s := f.Section(name); s != nil && (section == nil || s.Size > section.Size) {
			file, section = f, s
		}
	}
	return file, section
}

// A FileError is an error that one of a program's files caused.
type FileError struct {
	File *File
	Err  error
}

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// Blame says which file caused an error, so that the build can go on without that file. A nil error stays nil.
func Blame(f *File, err error) error {
	if err == nil {
		return nil
	}
	return &FileError{f, err}
}
