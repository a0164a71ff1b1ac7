// Package client calls the API, for the commands and for the tests. An answer
// that is an error comes back as a *model.Problem.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
)

// Client is a server and a token.
type Client struct {
	URL   string
	Token string
}

// Request is a call to a route under /api/v1.
type Request struct {
	Method string
	// Path is escaped, as Path gives it.
	Path  string
	Query url.Values
	// JSON is encoded as the body. Without it, Body is sent, and its Size if that is known.
	JSON   any
	Body   io.Reader
	Size   int64
	Header http.Header
}

// Path joins the parts of a path, each escaped.
func Path(parts ...string) string {
	var path strings.Builder
	for _, part := range parts {
		path.WriteString("/" + url.PathEscape(part))
	}
	return path.String()
}

// Query makes a query of alternating names and values, without the empty ones.
func Query(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Add(pairs[i], pairs[i+1])
		}
	}
	return query
}

// Do sends a request. The caller closes the body of a successful response.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	if r.JSON != nil {
		encoded, err := json.Marshal(r.JSON)
		if err != nil {
			return nil, err
		}
		r.Body, r.Size = bytes.NewReader(encoded), int64(len(encoded))
	}
	target := strings.TrimRight(c.URL, "/") + "/api/v1" + r.Path
	if len(r.Query) > 0 {
		target += "?" + r.Query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, target, r.Body)
	if err != nil || request.URL.Host == "" {
		return nil, errors.New("WHEREFROM_URL is not valid; write it like http://127.0.0.1:7380")
	}
	if r.Header != nil {
		request.Header = r.Header.Clone()
	}
	if r.Size > 0 {
		request.ContentLength = r.Size
	}
	if r.Size > 1<<20 {
		request.Header.Set("Expect", "100-continue") // so that a refusal comes before the body is sent
	}
	if r.JSON != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if token := strings.TrimSpace(c.Token); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("reach the server at %s (WHEREFROM_URL): %w", request.URL.Host, failure.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode >= 300 {
		defer response.Body.Close()
		return nil, problemIn(response)
	}
	return response, nil
}

func problemIn(response *http.Response) *model.Problem {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	problem := &model.Problem{}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		problem.Detail = strings.TrimSpace(string(body))
	} else {
		_ = json.Unmarshal(body, problem) // a proxy's page is not JSON
	}
	problem.Status = response.StatusCode
	if problem.Detail == "" {
		problem.Detail = "the server answered " + response.Status
	}
	return problem
}

// Call sends a request and decodes its answer.
func Call[T any](ctx context.Context, c *Client, r Request) (*T, error) {
	answer, _, err := callWithStatus[T](ctx, c, r)
	return answer, err
}

func callWithStatus[T any](ctx context.Context, c *Client, r Request) (*T, int, error) {
	response, err := c.Do(ctx, r)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	answer := new(T)
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return nil, 0, fmt.Errorf("read the server's answer: %w", err)
	}
	return answer, response.StatusCode, nil
}

// Copy sends a request and writes its answer as it comes.
func (c *Client) Copy(ctx context.Context, w io.Writer, r Request) error {
	response, err := c.Do(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(w, response.Body)
	return err
}
