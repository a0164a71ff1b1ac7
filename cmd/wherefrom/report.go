package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/server"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/report"
)

type reportCommand struct {
	File    string   `arg:"" optional:"" help:"A crash text, log, core or profile. Without it, standard input is read."`
	Build   []string `sep:"none" placeholder:"BUILD" help:"A build that ran, where the report has no IDs: an ID, or a local binary or debug file, which needs no server. Repeatable."`
	Project string   `placeholder:"NAME" help:"Match modules to the builds uploaded with this project."`
	Version string   `placeholder:"VERSION" help:"Match modules to the builds uploaded with this version."`
	Format  string   `enum:"text,json,pprof,folded" default:"text" help:"What to print: ${enum}."`
	output
	connection
}

func (c *reportCommand) Run(ctx context.Context) error {
	if c.JSON {
		c.Format = "json"
	}
	if c.Format == "pprof" && term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("a pprof profile is not text; send the output to a file")
	}
	ids, paths, err := c.builds()
	if err != nil {
		return err
	}
	input, size, err := c.open()
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }() // it was only read
	if len(paths) > 0 {
		return c.resolveLocally(ctx, input, size, paths)
	}
	builds := report.Selection{BuildIDs: ids, Project: c.Project, Version: c.Version}
	return c.client().Copy(ctx, os.Stdout, client.ReportRequest(input, size, builds, c.Format))
}

func (c *reportCommand) builds() (ids, paths []string, err error) {
	for _, build := range c.Build {
		switch _, err := os.Stat(build); {
		case err == nil:
			paths = append(paths, build)
		case looksLikeBuildID(build):
			ids = append(ids, build)
		default:
			return nil, nil, fmt.Errorf("%s is neither a build ID nor a file: %w", build, errors.Unwrap(err))
		}
	}
	if len(paths) > 0 && len(ids) > 0 {
		return nil, nil, errors.New("--build takes either IDs on the server or local files, not both")
	}
	return ids, paths, nil
}

// open gives a size only for a plain file that is named.
func (c *reportCommand) open() (input *os.File, size int64, err error) {
	if c.File == "" || c.File == "-" {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprintln(os.Stderr, "Paste the report, then press Ctrl-D.")
		}
		return os.Stdin, 0, nil
	}
	info, err := os.Stat(c.File)
	switch {
	case err != nil:
		return nil, 0, err
	case info.IsDir():
		return nil, 0, fmt.Errorf("%s is a folder; give one report", c.File)
	case info.Mode().IsRegular():
		size = info.Size()
	}
	input, err = os.Open(c.File)
	return input, size, err
}

func (c *reportCommand) resolveLocally(ctx context.Context, input *os.File, size int64, paths []string) error {
	encoding, err := server.EncodingOf(c.Format)
	if err != nil {
		return err
	}
	library, err := report.NewLocal(paths...)
	if err != nil {
		return err
	}
	var data []byte
	if size > 0 {
		mapped, err := formats.Map(c.File)
		if err != nil {
			return err
		}
		defer func() { _ = mapped.Close() }() // it was only read
		data = mapped.Data
	} else if data, err = io.ReadAll(input); err != nil {
		return err
	}
	parsed, err := report.Parse(ctx, library, data, library.Selection())
	if err != nil {
		return err
	}
	resolved, err := parsed.Resolve(ctx, library)
	if err != nil {
		return err
	}
	if c.Format == "pprof" || c.Format == "folded" { // which have no place for them
		for _, warning := range resolved.Warnings {
			fmt.Fprintln(os.Stderr, "warning:", symbolize.Printable(warning))
		}
	}
	return encoding.Write(os.Stdout, resolved)
}
