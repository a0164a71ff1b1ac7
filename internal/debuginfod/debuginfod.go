// Package debuginfod asks other debuginfod servers for files.
//
// A request is made from nothing but the operator's URLs and a path, so no header of
// our own clients can reach them, and a redirect leads to no other host.
package debuginfod

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrMissing means that every server said that it lacks the file.
var ErrMissing = errors.New("no upstream server has it")

// A Client is a list of servers.
type Client struct {
	servers []*url.URL
	silence time.Duration
	http    *http.Client
	// mark stands for this process in a Route.
	mark string
}

// New returns a client that gives up on a server after this much silence. Each text is any number
// of URLs between spaces, as in DEBUGINFOD_URLS.
func New(texts []string, silence time.Duration) (*Client, error) {
	c := &Client{silence: silence, mark: markPrefix + rand.Text()}
	for i, text := range strings.Fields(strings.Join(texts, " ")) {
		server, err := url.Parse(text)
		if err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
			// The text may hold a password.
			return nil, fmt.Errorf("upstream %d is not a URL like https://debuginfod.debian.net", i+1)
		}
		c.servers = append(c.servers, server)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxConnsPerHost = 16
	c.http = &http.Client{Transport: transport, CheckRedirect: c.checkRedirect}
	return c, nil
}

// Len is the number of servers.
func (c *Client) Len() int { return len(c.servers) }

func (c *Client) checkRedirect(next *http.Request, before []*http.Request) error {
	chosen := func(server *url.URL) bool {
		return strings.EqualFold(server.Host, next.URL.Host) && (next.URL.Scheme == "https" || server.Scheme == "http")
	}
	if !slices.ContainsFunc(c.servers, chosen) {
		return fmt.Errorf("it redirects to %s://%s, which is no upstream", next.URL.Scheme, next.URL.Host)
	}
	if len(before) > 5 {
		return errors.New("it redirects without end")
	}
	return nil
}

// A Route is the hops of a request so far, from X-Forwarded-For, without anyone's address.
type Route []string

const (
	markPrefix = "_wherefrom-"
	maxHops    = 8
)

// RouteOf reads the route of a request.
func RouteOf(header http.Header) (route Route) {
	for hop := range strings.SplitSeq(strings.Join(header.Values("X-Forwarded-For"), ","), ",") {
		switch hop = strings.TrimSpace(hop); {
		case hop == "" || len(route) == maxHops:
		case strings.HasPrefix(hop, markPrefix) && len(hop) < 64:
			route = append(route, hop)
		default:
			route = append(route, "unknown")
		}
	}
	return route
}

// MayExtend reports whether a request may go on: it has not been here before, nor come too far.
func (c *Client) MayExtend(route Route) bool {
	return len(route) < maxHops && !slices.Contains(route, c.mark)
}

// A File is a server's answer.
type File struct {
	// Host is the server, and Path what that calls the file, if it says.
	Host, Path string
	// Size is -1 if it is not known.
	Size    int64
	Content io.Reader
}

type answer struct {
	File
	err error
}

// Get asks all servers at once for a path under /buildid/. It passes their files to use in the
// order in which they come, until that accepts one.
func (c *Client) Get(ctx context.Context, path string, route Route, use func(File) error) error {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, len(c.servers))
	for _, server := range c.servers {
		asking.Go(func() { answers <- c.ask(ctx, server, path, route) })
	}
	var failures []error
	for range c.servers {
		got := <-answers
		if got.err == nil {
			if got.err = use(got.File); got.err == nil {
				return nil
			}
		}
		if !errors.Is(got.err, ErrMissing) {
			failures = append(failures, fmt.Errorf("%s: %w", got.Host, got.err))
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	}
	return ErrMissing
}

// ask leaves the body of its answer to be closed by the end of ctx.
func (c *Client) ask(ctx context.Context, server *url.URL, path string, route Route) answer {
	got := answer{File: File{Host: server.Host}}
	target := *server
	target.Path, target.RawPath = strings.TrimRight(server.Path, "/")+"/buildid/"+path, ""
	ctx, cancel := context.WithCancelCause(ctx)
	patience := time.AfterFunc(c.silence, func() { cancel(fmt.Errorf("it sent nothing for %s", c.silence)) })
	defer patience.Stop()
	request := (&http.Request{Method: http.MethodGet, URL: &target, Header: http.Header{
		"User-Agent":      {"wherefrom"},
		"X-Forwarded-For": {strings.Join(append(slices.Clip(route), c.mark), ", ")},
	}}).WithContext(ctx)
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		got.err = failure.Err // without the URL, whose user name may be a token
		return got
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	switch response.StatusCode {
	case http.StatusOK:
		got.Path, got.Size = response.Header.Get("X-Debuginfod-File"), response.ContentLength
		got.Content = watched{response.Body, patience, c.silence}
	case http.StatusNotFound:
		got.err = ErrMissing
	default:
		got.err = fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	if got.err != nil {
		cancel(nil)
	}
	return got
}

// watched runs a timer while it waits for bytes.
type watched struct {
	body     io.Reader
	patience *time.Timer
	silence  time.Duration
}

func (w watched) Read(p []byte) (int, error) {
	w.patience.Reset(w.silence)
	defer w.patience.Stop()
	return w.body.Read(p)
}
