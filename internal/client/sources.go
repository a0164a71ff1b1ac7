package client

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
)

// OfferSources tells the server of a folder's files, and returns which of them it wants for a build.
func (c *Client) OfferSources(ctx context.Context, id string, offer model.SourceOffer) (*model.SourceReceipt, error) {
	return Call[model.SourceReceipt](ctx, c, Request{Method: http.MethodPost, Path: Path("builds", id, "sources"), JSON: offer})
}

// PutSource sends the content of a file that was offered with this hash.
func (c *Client) PutSource(ctx context.Context, sha256 string, content []byte) error {
	return c.Copy(ctx, io.Discard, Request{
		Method: http.MethodPut, Path: Path("sources", sha256), Body: bytes.NewReader(content), Size: int64(len(content)),
	})
}
