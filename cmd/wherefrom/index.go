package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/wherefrom/wherefrom/internal/indexer"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

type indexCommand struct {
	Files       []string   `arg:"" optional:"" name:"file" help:"The files of one build, in any order: binary, debug file, dwz file, .dwp."`
	Output      string     `short:"o" placeholder:"FILE" help:"Where to write the index."`
	BuildID     string     `placeholder:"ID" help:"The build to index, if the files hold several."`
	MaxInflated model.Size `default:"64GiB" placeholder:"SIZE" help:"Most bytes that a file may inflate to (${default})."`
	Child       bool       `hidden:"" env:"-" help:"Take the job from a server on standard input."`
	output
}

func (c *indexCommand) Validate() error {
	if !c.Child && (len(c.Files) == 0 || c.Output == "") {
		return errors.New("give the files and the output, as in `wherefrom index app -o app.index`")
	}
	return nil
}

func (c *indexCommand) Run() (err error) {
	formats.TuneGC()
	if c.Child {
		return indexer.Child()
	}
	options := formats.Options{MaxInflated: int64(c.MaxInflated)}
	if c.BuildID != "" {
		if options.BuildID, err = symbolize.ParseBuildID(c.BuildID); err != nil {
			return err
		}
	}
	if err := checkReplaceable(c.Output); err != nil {
		return err
	}
	// A failure must leave neither half an index nor harm to the one that was there.
	partial, err := os.CreateTemp(filepath.Dir(c.Output), ".wherefrom-")
	if err != nil {
		return fmt.Errorf("write %s: %w", c.Output, errors.Unwrap(err))
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	summary, err := formats.Index(partial, c.Files, options)
	if err != nil {
		return err
	}
	info, err := partial.Stat()
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), c.Output); err != nil {
		return err
	}
	return c.print(&indexed{c.Output, model.ContentsOf(&summary, info.Size())})
}

// checkReplaceable keeps a slip in the order of arguments from destroying a binary.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; give -o the path of one", path)
	}
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	if info.Size() > 0 && !index.IsFile(old) {
		return fmt.Errorf("%s exists and is not an index; remove it, or choose another name", path)
	}
	return nil
}

type indexed struct {
	Path string `json:"path"`
	model.Contents
}

func (i *indexed) AppendText(dst []byte) []byte {
	dst = fmt.Appendf(dst, "wrote %s (%s): %s\n", symbolize.Printable(i.Path), model.Size(i.IndexSize), strings.Join(i.Tables, ", "))
	for _, hint := range i.Hints {
		dst = fmt.Appendf(dst, "hint: %s\n", symbolize.Printable(hint))
	}
	return dst
}
