package server_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// eachServer runs a test against a new server on each back end.
func eachServer(t *testing.T, test func(*testing.T, *testkit.Server), env ...string) {
	t.Parallel()
	testkit.EachBackend(t, func(t *testing.T, backend testkit.Backend) { test(t, testkit.Serve(t, backend, env...)) })
}

// put uploads a file and waits for its index.
func put(t *testing.T, c *client.Client, upload model.Upload, content []byte) (*model.UploadResult, int, error) {
	return c.Upload(t.Context(), upload, bytes.NewReader(content), int64(len(content)), true)
}

func putSample(t *testing.T, s *testkit.Server, name string) model.Build {
	t.Helper()
	return s.MustUpload(name, testkit.Sample(t, name))
}

// call sends a body as it is, and returns the answer's.
func call(t *testing.T, c *client.Client, method, path, body string, query ...string) (string, error) {
	var answer strings.Builder
	err := c.Copy(t.Context(), &answer, client.Request{Method: method, Path: path, Query: client.Query(query...), Body: strings.NewReader(body)})
	return answer.String(), err
}

func statusOf(err error) int {
	if problem, ok := errors.AsType[*model.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// wantProblem checks an error's status, and that its detail has each of the words.
func wantProblem(t *testing.T, err error, status int, words ...string) {
	t.Helper()
	if statusOf(err) != status {
		t.Errorf("got status %d (%v), want %d", statusOf(err), err, status)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the detail %q does not mention %q", err, word)
		}
	}
}

func locate(t *testing.T, c *client.Client, id string, address symbolize.Address) symbolize.Location {
	t.Helper()
	locations, err := c.Resolve(t.Context(), id, model.ResolveRequest{Addresses: symbolize.AddressList{address}})
	if err != nil {
		t.Fatal(err)
	}
	return locations[0]
}

// chain writes a location's frames as "cost:11 total:17".
func chain(location symbolize.Location) string {
	var frames []string
	for _, frame := range location.Frames {
		frames = append(frames, frame.Name+":"+strconv.Itoa(int(frame.Span.Line)))
	}
	return strings.Join(frames, " ")
}

// wantShop checks that the sample build answers from its debug information.
func wantShop(t *testing.T, c *client.Client) {
	t.Helper()
	if got := chain(locate(t, c, testkit.ShopID, testkit.ShopInlined)); got != "cost:11 total:17" {
		t.Errorf("got the frames %q, want cost:11 total:17", got)
	}
}

// fetch sends a request that the client would not, and returns the response with its body.
func fetch(t *testing.T, method, url string, header http.Header) (*http.Response, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response, string(body)
}
