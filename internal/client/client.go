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
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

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
	askBeforeSending(request.Header, r.Size)
	if r.JSON != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if token := strings.TrimSpace(c.Token); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := httpClient().Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, model.Errorf(ErrNoAnswer, "reach the server at %s (WHEREFROM_URL): %w", request.URL.Host, failure.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode >= 300 {
		defer response.Body.Close()
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		return nil, refusal{problemIn(response), time.Duration(seconds) * time.Second}
	}
	return response, nil
}

// ErrNoAnswer means that the connection failed, so the request may or may not have had its effect.
var ErrNoAnswer = errors.New("no answer")

// httpClient keeps a connection for each of the requests that a command makes at once.
var httpClient = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	return &http.Client{Transport: transport}
})

// askBeforeSending lets a refusal come before a large body is sent.
func askBeforeSending(header http.Header, size int64) {
	if size > 1<<20 {
		header.Set("Expect", "100-continue")
	}
}

type refusal struct {
	*model.Problem
	retryAfter time.Duration
}

func (r refusal) Unwrap() error { return r.Problem }

// RetryAfter is the pause that the server asked for with an error, or 0.
func RetryAfter(err error) time.Duration {
	refused, _ := errors.AsType[refusal](err)
	return refused.retryAfter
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
		if _, cutOff := errors.AsType[net.Error](err); cutOff || errors.Is(err, io.ErrUnexpectedEOF) {
			err = model.Errorf(ErrNoAnswer, "%w", err)
		}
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
