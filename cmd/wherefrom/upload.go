package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/term"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/internal/unpack"
	"github.com/wherefrom/wherefrom/internal/uploader"
	"github.com/wherefrom/wherefrom/symbolize"
)

// labelFlags name a release.
type labelFlags struct {
	Project string `placeholder:"NAME" help:"The project that a build belongs to."`
	Version string `placeholder:"VERSION" help:"The project's version."`
	Commit  string `placeholder:"HASH" help:"The commit that was built."`
}

type uploadCommand struct {
	Paths      []string   `arg:"" name:"path" help:"Binaries, debug files, packages and folders."`
	Labels     labelFlags `embed:""`
	SourceRoot string     `type:"existingdir" placeholder:"DIR" help:"Also send the files under DIR that the builds' tables name."`
	Require    string     `enum:"lines," default:"" placeholder:"lines" help:"Fail if a build has no source lines."`
	DryRun     bool       `help:"Index the builds here and say what they would answer. Needs no server."`
	BuildID    string     `placeholder:"ID" help:"The build of a file that names none, such as a provenance map."`
	Wait       bool       `default:"true" negatable:"" help:"Wait until the builds are indexed."`
	Verbose    bool       `help:"Say why each skipped file was skipped."`
	output

	Exclude     []string          `group:"Finding" placeholder:"PATTERN" help:"Leave out the files, folders and members with such a name. Repeatable."`
	Limits      unpack.Limits     `group:"Finding" embed:""`
	MaxInflated model.Size        `group:"Finding" default:"64GiB" placeholder:"SIZE" help:"Most bytes that a package may inflate to (${default})."`
	Sending     uploader.Settings `group:"Sending" embed:""`
	connection
}

// Validate is called by the parser.
func (c *uploadCommand) Validate() error {
	for _, pattern := range c.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || path.Base(pattern) != pattern {
			return fmt.Errorf("--exclude takes a pattern for one name, like testdata or '*.jar', not %q", pattern)
		}
	}
	if c.Require != "" && !c.Wait {
		return errors.New("--require needs the index, so it cannot go with --no-wait")
	}
	return nil
}

// Run goes on after a file fails, and prints each build once, as it is at the end.
func (c *uploadCommand) Run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // so that unpacked files are removed
	defer stop()
	context.AfterFunc(ctx, stop)
	sender := &uploader.Sender{
		Settings: c.Sending, API: c.client(), Labels: c.Labels.orFromCI(),
		Progress: &uploader.Progress{Out: os.Stderr, Terminal: term.IsTerminal(int(os.Stderr.Fd()))},
	}
	tempDir, err := os.MkdirTemp("", "wherefrom-upload-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	if err := sender.Labels.Check(); err != nil {
		return err
	}
	files, err := c.find(ctx, tempDir, sender.Progress)
	if err != nil {
		return err
	}
	var builds []model.Build
	if c.DryRun {
		builds, err = uploader.Rehearse(ctx, files, sender.Labels, c.MaxInflated)
	} else {
		builds, err = sender.Send(ctx, files, c.Wait || c.SourceRoot != "")
	}
	var failures []error
	for _, file := range files {
		if file.Err != nil {
			failures = append(failures, fmt.Errorf("upload %s: %w", file.Path, file.Err))
		}
	}
	if err == nil {
		if good := len(files) - len(failures); good > 0 {
			sender.Progress.Println(c.outcome(sender, good))
		}
		failures = append(failures, c.finish(ctx, sender, files, builds)...)
		err = c.print(&uploadSummary{Builds: builds})
	}
	for _, failure := range failures {
		printError(failure)
		err = cmp.Or(err, errReported)
	}
	return err
}

func (c *uploadCommand) find(ctx context.Context, tempDir string, progress *uploader.Progress) (_ []*pairing.File, err error) {
	var given symbolize.BuildID
	if c.BuildID != "" {
		if given, err = symbolize.ParseBuildID(c.BuildID); err != nil {
			return nil, err
		}
	}
	skipped := 0
	finder := uploader.Finder{
		Walker:  unpack.Walker{Limits: c.Limits, MaxInflated: c.MaxInflated, TempDir: tempDir},
		Exclude: c.Exclude,
		Skipped: func(path string, why error) {
			if skipped++; c.Verbose {
				progress.Println(fmt.Sprintf("skipped %s: %v", path, why))
			}
		},
	}
	files, err := finder.Find(ctx, c.Paths, given)
	if skipped > 0 && !c.Verbose {
		progress.Println(fmt.Sprintf("skipped %s of no build; --verbose says why", uploader.Count(skipped, "file")))
	}
	if err == nil && len(files) == 0 {
		err = errors.New("found no executable, shared library or debug file; check the path, and that the build ran")
	}
	return files, err
}

func (c *uploadCommand) outcome(sender *uploader.Sender, files int) string {
	if c.DryRun {
		return fmt.Sprintf("found %s; this is a dry run, so none was sent", uploader.Count(files, "file"))
	}
	return fmt.Sprintf("the server has %s; sent %s (%s)", uploader.Count(files, "file"), uploader.Count(sender.Sent, "file"), sender.SentBytes)
}

// finish checks the files' own builds, dwz files aside, and sends their sources.
func (c *uploadCommand) finish(ctx context.Context, sender *uploader.Sender, files []*pairing.File, builds []model.Build) (failures []error) {
	needed := pairing.Needed(files)
	for _, build := range builds {
		isOwn := func(file *pairing.File) bool { return file.Err == nil && file.In(build.ID) }
		switch {
		case needed[build.ID] || !slices.ContainsFunc(files, isOwn):
		case !build.Lines && c.Require == "lines":
			failures = append(failures, fmt.Errorf("%s (build %s) has no source lines, which --require asks for", build.Name, build.ID))
		case build.Lines && c.SourceRoot != "" && !c.DryRun:
			err := sender.Retry(ctx, "sources", func() error { return uploadSources(ctx, sender.API, build, c.SourceRoot) })
			if err != nil {
				return append(failures, err)
			}
		}
	}
	return failures
}

// uploadFile sends one binary as it is, and returns the builds that it changed.
func uploadFile(ctx context.Context, api *client.Client, path string, upload model.Upload, wait bool) ([]model.Build, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	upload.Name = filepath.Base(path)
	result, _, err := api.Upload(ctx, upload, file, 0, wait)
	if err != nil {
		return nil, err
	}
	if !wait {
		return result.Builds, nil
	}
	own, err := api.AwaitBuild(ctx, string(result.Builds[0].ID))
	if err != nil {
		return nil, err
	}
	return append([]model.Build{*own}, result.Builds[1:]...), nil
}
