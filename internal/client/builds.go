package client

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
)

// Upload sends a file, and returns the answer with its HTTP status. Even with
// wait, a build that takes long comes back still indexing.
func (c *Client) Upload(ctx context.Context, upload model.Upload, content io.Reader, size int64, wait bool) (*model.UploadResult, int, error) {
	request := uploadRequest(upload, content, wait)
	request.Size = size
	return callWithStatus[model.UploadResult](ctx, c, request)
}

// UploadCompressed sends a file of this size as a zstd stream, and does not wait for its index.
func (c *Client) UploadCompressed(ctx context.Context, upload model.Upload, compressed io.Reader, size int64) (*model.UploadResult, error) {
	request := uploadRequest(upload, compressed, false)
	request.Header = http.Header{"Content-Encoding": {"zstd"}}
	askBeforeSending(request.Header, size)
	return Call[model.UploadResult](ctx, c, request)
}

func uploadRequest(upload model.Upload, body io.Reader, wait bool) Request {
	return Request{
		Method: http.MethodPut,
		Path:   Path("artifacts", upload.Name),
		Query: Query("project", upload.Project, "version", upload.Version, "commit", upload.Commit,
			"build_id", string(upload.BuildID), "wait", strconv.FormatBool(wait)),
		Body: body,
	}
}

// Offer asks which files the server lacks.
func (c *Client) Offer(ctx context.Context, offer model.Offer) (*model.OfferResult, error) {
	return Call[model.OfferResult](ctx, c, Request{Method: http.MethodPost, Path: "/artifacts", JSON: offer})
}

// Build returns a build.
func (c *Client) Build(ctx context.Context, id string) (*model.Build, error) {
	return Call[model.Build](ctx, c, Request{Method: http.MethodGet, Path: Path("builds", id)})
}

// AwaitBuild returns a build once it is no longer indexing.
func (c *Client) AwaitBuild(ctx context.Context, id string) (*model.Build, error) {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		build, err := c.Build(ctx, id)
		if err != nil || build.State != model.StateIndexing {
			return build, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Builds returns a page of builds.
func (c *Client) Builds(ctx context.Context, f model.BuildFilter) (*model.BuildList, error) {
	return Call[model.BuildList](ctx, c, Request{
		Method: http.MethodGet,
		Path:   "/builds",
		Query: Query("project", f.Project, "version", f.Version, "commit", f.Commit,
			"name", f.Name, "q", f.Search, "after", f.After, "limit", strconv.Itoa(f.Limit)),
	})
}

// DeleteBuild deletes a build.
func (c *Client) DeleteBuild(ctx context.Context, id string) error {
	return c.Copy(ctx, io.Discard, Request{Method: http.MethodDelete, Path: Path("builds", id)})
}
