package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// labelFlags name a release.
type labelFlags struct {
	Project string `placeholder:"NAME" help:"The project that a build belongs to."`
	Version string `placeholder:"VERSION" help:"The project's version."`
	Commit  string `placeholder:"HASH" help:"The commit that was built."`
}

type uploadCommand struct {
	Paths   []string   `arg:"" name:"path" help:"Binaries and debug files."`
	Labels  labelFlags `embed:""`
	BuildID string     `placeholder:"ID" help:"The build of a file that names none, such as a .dwp."`
	Wait    bool       `default:"true" negatable:"" help:"Wait until the builds are indexed."`
	output
	connection
}

// Run goes on after a file fails, and prints each build once, as it is at the end.
func (c *uploadCommand) Run(ctx context.Context) (err error) {
	upload := model.Upload{Labels: model.Labels(c.Labels)}
	if c.BuildID != "" {
		if upload.BuildID, err = symbolize.ParseBuildID(c.BuildID); err != nil {
			return err
		}
	}
	api := c.client()
	result := model.UploadResult{Builds: []model.Build{}}
	var failure error
	for _, path := range c.Paths {
		builds, err := uploadFile(ctx, api, path, upload, c.Wait)
		if err != nil {
			printError(fmt.Errorf("upload %s: %w", path, err))
			failure = errReported
		}
		for _, build := range builds {
			result.Builds = append(slices.DeleteFunc(result.Builds, func(b model.Build) bool { return b.ID == build.ID }), build)
		}
	}
	return errors.Join(c.print(&result), failure)
}

// uploadFile returns the builds that the file changed. With wait, it fails if indexing rejects the file.
func uploadFile(ctx context.Context, api *client.Client, path string, upload model.Upload, wait bool) ([]model.Build, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, errors.New("it is a folder; name the files in it")
	}
	upload.Name = filepath.Base(path)
	result, _, err := api.Upload(ctx, upload, file, info.Size(), wait)
	if err != nil {
		return nil, err
	}
	for i, before := range result.Builds {
		if !wait || before.State != model.StateIndexing {
			continue
		}
		after, err := api.AwaitBuild(ctx, string(before.ID))
		if err != nil {
			return nil, err
		}
		for _, rejected := range after.Rejected {
			wasAccepted := slices.ContainsFunc(before.Artifacts, func(a model.Artifact) bool { return a.SHA256 == rejected.SHA256 })
			if wasAccepted && rejected.Name == upload.Name {
				return nil, errors.New(rejected.Error)
			}
		}
		result.Builds[i] = *after
	}
	return result.Builds, nil
}
