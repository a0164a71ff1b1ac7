package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
)

type copyCommand struct {
	To      string `required:"" placeholder:"URL" help:"The server to copy to."`
	ToToken string `required:"" placeholder:"TOKEN" help:"An admin token of that server."`
	output
	connection
}

// copied counts what the destination now has of the source's, and the files that had to be sent for that.
type copied struct {
	Builds    int `json:"builds"`
	Reports   int `json:"reports"`
	Tokens    int `json:"tokens"`
	FilesSent int `json:"files_sent"`
	Failures  int `json:"failures"`
}

func (c *copied) AppendText(dst []byte) []byte {
	return fmt.Appendf(dst, "builds: %d, reports: %d, tokens: %d, files sent: %d, failures: %d\n", c.Builds, c.Reports, c.Tokens, c.FilesSent, c.Failures)
}

// copier goes a build at a time, so that the destination lists them in the same order.
type copier struct {
	from, to *client.Client
	copied
	// pending are the builds whose index is yet to be confirmed, with the files that it must have.
	pending []model.BuildRecord
}

func (c *copyCommand) Run(ctx context.Context) error {
	job := &copier{from: c.client(), to: &client.Client{URL: strings.TrimRight(c.To, "/"), Token: c.ToToken}}
	if job.from.URL == job.to.URL {
		return errors.New("--to is the server that would be copied; name that one with --url")
	}
	if _, err := job.to.Restore(ctx, &model.Records{}); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	if err := job.run(ctx); err != nil {
		return fmt.Errorf("%w; run the same command again to go on", err)
	}
	if err := c.print(&job.copied); err != nil || job.Failures == 0 {
		return err
	}
	return errReported
}

func (c *copier) run(ctx context.Context) error {
	for page := (&model.Records{}); ; {
		var err error
		if page, err = c.from.Records(ctx, page.Next); err != nil {
			return err
		}
		if err := c.excuse(c.copyPage(ctx, page)); err != nil {
			return err
		}
		// Staying a little ahead keeps the destination's workers busy and its disk from filling.
		ahead := 16
		if page.Next == "" {
			ahead = 0
		}
		for ; len(c.pending) > ahead; c.pending = c.pending[1:] {
			if err := c.excuse(c.confirm(ctx, c.pending[0])); err != nil {
				return err
			}
		}
		if page.Next == "" {
			return nil
		}
	}
}

// excuse reports a refusal that concerns one build, and returns only what would stop the others too.
func (c *copier) excuse(err error) error {
	problem, _ := errors.AsType[*model.Problem](err)
	refused := problem != nil && problem.Status < 500 && problem.Status != http.StatusUnauthorized && problem.Status != http.StatusTooManyRequests
	if !refused && !errors.Is(err, errNotCopied) {
		return err
	}
	printError(err)
	c.Failures++
	return nil
}

var errNotCopied = errors.New("not copied")

func (c *copier) copyPage(ctx context.Context, page *model.Records) error {
	for _, build := range page.Builds {
		if err := c.copyFiles(ctx, build); err != nil {
			return fmt.Errorf("build %s: %w", build.ID, err)
		}
	}
	restored, err := c.to.Restore(ctx, page)
	if err != nil {
		return err
	}
	var sending errgroup.Group
	sending.SetLimit(8)
	for _, hash := range restored.Wanted {
		sending.Go(func() error { return c.copySource(ctx, hash) })
	}
	if err := sending.Wait(); err != nil {
		return err
	}
	c.pending = append(c.pending, page.Builds...)
	c.Reports, c.Tokens, c.FilesSent = c.Reports+len(page.Reports), c.Tokens+len(page.Tokens), c.FilesSent+len(restored.Wanted)
	return nil
}

func hasFile(files []model.Artifact, sha256 string) bool {
	return slices.ContainsFunc(files, func(f model.Artifact) bool { return f.SHA256 == sha256 })
}

// copyFiles sends the files that the destination lacks, or has rejected and the source has not.
func (c *copier) copyFiles(ctx context.Context, build model.BuildRecord) error {
	there, err := c.to.Build(ctx, string(build.ID))
	if problem, ok := errors.AsType[*model.Problem](err); ok && problem.Status == http.StatusNotFound {
		there = &model.Build{}
	} else if err != nil {
		return err
	}
	for _, file := range build.Files {
		rejected := file.Error != ""
		if there.ID == build.ID && (hasFile(there.Artifacts, file.SHA256) || rejected && hasFile(there.Rejected, file.SHA256)) {
			continue
		}
		err := c.copyFile(ctx, build, file)
		if problem, ok := errors.AsType[*model.Problem](err); ok && rejected && problem.Status == http.StatusConflict {
			fmt.Fprintf(os.Stderr, "build %s: left out a rejected file that clashes with it, sha256 %s\n", build.ID, file.SHA256)
		} else if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return nil
}

// copyFile checks the whole file before it sends any, so that damage at the source does not spread.
func (c *copier) copyFile(ctx context.Context, build model.BuildRecord, file model.Artifact) error {
	held, err := os.CreateTemp("", "wherefrom-copy-")
	if err != nil {
		return err
	}
	defer os.Remove(held.Name())
	defer held.Close()
	if err := c.fetch(ctx, held, model.KindOriginal, file.SHA256); err != nil {
		return err
	}
	upload := model.Upload{Name: file.Name, BuildID: build.ID}
	if _, _, err := c.to.Upload(ctx, upload, io.NewSectionReader(held, 0, file.Size), file.Size, false); err != nil {
		return err
	}
	c.FilesSent++
	return nil
}

func (c *copier) copySource(ctx context.Context, hash string) error {
	var content bytes.Buffer
	if err := c.fetch(ctx, &content, model.KindSource, hash); err != nil {
		return err
	}
	return c.to.PutSource(ctx, hash, content.Bytes())
}

func (c *copier) fetch(ctx context.Context, w io.Writer, kind model.Kind, want string) error {
	hash := sha256.New()
	if err := c.from.Object(ctx, io.MultiWriter(w, hash), kind, want); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != want {
		return model.Errorf(errNotCopied, "the %s %s is damaged; run `wherefrom verify` on the server that is copied", kind, want)
	}
	return nil
}

// confirm waits for a build's index, and checks that it has every file that it had at the source.
func (c *copier) confirm(ctx context.Context, want model.BuildRecord) error {
	got, err := c.to.AwaitBuild(ctx, string(want.ID))
	if err != nil {
		return err
	}
	for _, file := range got.Rejected {
		if slices.ContainsFunc(want.Files, func(f model.Artifact) bool { return f.SHA256 == file.SHA256 && f.Error == "" }) {
			return model.Errorf(errNotCopied, "build %s: the destination could not %s", want.ID, file.Error)
		}
	}
	c.Builds++
	return nil
}
