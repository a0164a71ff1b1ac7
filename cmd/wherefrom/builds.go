package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/wherefrom/wherefrom/internal/model"
)

type buildsCommand struct {
	List   listBuildsCommand  `cmd:"" default:"withargs" help:"List builds, newest first."`
	Show   showBuildCommand   `cmd:"" help:"Show a build: its files, its tables and what it lacks."`
	Pin    pinBuildCommand    `cmd:"" help:"Keep builds from retention."`
	Unpin  pinBuildCommand    `cmd:"" help:"Let retention delete builds again."`
	Delete deleteBuildCommand `cmd:"" help:"Delete builds, with their indexes and files."`
}

type listBuildsCommand struct {
	Search string     `arg:"" optional:"" help:"A part of the name, or the start of the ID."`
	Labels labelFlags `embed:""`
	Name   string     `placeholder:"NAME" help:"A file's exact name, or a SONAME."`
	Limit  int        `default:"50" help:"How many to list."`
	After  string     `placeholder:"CURSOR" help:"Go on where a listing ended."`
	output
	connection
}

func (c *listBuildsCommand) Run(ctx context.Context) error {
	list, err := c.client().Builds(ctx, model.BuildFilter{
		Labels: model.Labels(c.Labels), Name: c.Name, Search: c.Search, After: c.After, Limit: c.Limit,
	})
	if err != nil {
		return err
	}
	return c.print(list)
}

type showBuildCommand struct {
	ID string `arg:"" help:"The build's ID."`
	output
	connection
}

func (c *showBuildCommand) Run(ctx context.Context) error {
	build, err := c.client().Build(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.print(build)
}

type pinBuildCommand struct {
	IDs []string `arg:"" name:"id" help:"The builds' IDs."`
	output
	connection
}

func (c *pinBuildCommand) Run(ctx context.Context, parsed *kong.Context) error {
	verb := parsed.Selected().Name
	for _, id := range c.IDs {
		if err := c.client().Pin(ctx, id, verb == "pin"); err != nil {
			return err
		}
		if err := c.print(change{Action: verb + "ned", BuildID: id}); err != nil {
			return err
		}
	}
	return nil
}

type deleteBuildCommand struct {
	IDs []string `arg:"" name:"id" help:"The builds' IDs."`
	output
	connection
}

func (c *deleteBuildCommand) Run(ctx context.Context) error {
	for _, id := range c.IDs {
		if err := c.client().DeleteBuild(ctx, id); err != nil {
			return err
		}
		if err := c.print(change{Action: "deleted", BuildID: id}); err != nil {
			return err
		}
	}
	return nil
}
