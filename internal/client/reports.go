package client

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// ReportRequest is the call that resolves a crash text, core or profile. size is 0 if it is unknown.
func ReportRequest(content io.Reader, size int64, builds report.Selection, format string) Request {
	query := Query("project", builds.Project, "version", builds.Version, "format", format)
	for _, id := range builds.BuildIDs {
		query.Add("build_id", id)
	}
	return Request{Method: http.MethodPost, Path: "/reports", Query: query, Body: content, Size: size}
}

// Report resolves a crash text, core or profile.
func (c *Client) Report(ctx context.Context, content []byte, builds report.Selection) (*stack.Report, error) {
	return Call[stack.Report](ctx, c, ReportRequest(bytes.NewReader(content), int64(len(content)), builds, ""))
}
