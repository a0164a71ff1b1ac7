package client

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/wherefrom/wherefrom/internal/model"
)

// Pin sets whether retention must keep a build.
func (c *Client) Pin(ctx context.Context, id string, pinned bool) error {
	method := http.MethodDelete
	if pinned {
		method = http.MethodPut
	}
	return c.Copy(ctx, io.Discard, Request{Method: method, Path: Path("builds", id, "pin")})
}

// Prune deletes, or only lists, the builds that were not used for an age; with none, the server's
// retention. After an error it still returns those that it knows of.
func (c *Client) Prune(ctx context.Context, unusedFor string, dryRun bool) (*model.Pruned, error) {
	all := &model.Pruned{Builds: []model.Expired{}}
	for after := ""; ; {
		step, err := Call[model.Pruned](ctx, c, Request{
			Method: http.MethodPost, Path: "/prune", Query: Query("unused_for", unusedFor, "dry_run", strconv.FormatBool(dryRun), "after", after),
		})
		if err != nil {
			return all, err
		}
		all.Builds = append(all.Builds, step.Builds...)
		if after = step.Next; after == "" {
			return all, nil
		}
	}
}

// Verify checks the store from a cursor on. After an error it returns what it found, and where to go on.
func (c *Client) Verify(ctx context.Context, dryRun bool, after string) (*model.Verified, error) {
	all := &model.Verified{Checked: map[model.Kind]int{}, Faults: []model.Fault{}, Next: after}
	for {
		step, err := Call[model.Verified](ctx, c, Request{
			Method: http.MethodPost, Path: "/verify", Query: Query("dry_run", strconv.FormatBool(dryRun), "after", all.Next),
		})
		if err != nil {
			return all, err
		}
		for kind, count := range step.Checked {
			all.Checked[kind] += count
		}
		all.Faults = append(all.Faults, step.Faults...)
		if all.Next = step.Next; all.Next == "" {
			return all, nil
		}
	}
}

// Records returns a page of what the server holds beside files and indexes.
func (c *Client) Records(ctx context.Context, after string) (*model.Records, error) {
	return Call[model.Records](ctx, c, Request{Method: http.MethodGet, Path: "/records", Query: Query("after", after)})
}

// Restore adds another server's records.
func (c *Client) Restore(ctx context.Context, records *model.Records) (*model.Restored, error) {
	return Call[model.Restored](ctx, c, Request{Method: http.MethodPut, Path: "/records", JSON: records})
}

// Object writes an original or a source.
func (c *Client) Object(ctx context.Context, w io.Writer, kind model.Kind, sha256 string) error {
	return c.Copy(ctx, w, Request{Method: http.MethodGet, Path: Path("objects", string(kind), sha256)})
}
