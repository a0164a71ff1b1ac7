package faults

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // the tests mostly wait for leases and timeouts
	_ = os.Setenv("AWS_ACCESS_KEY_ID", testkit.S3AccessKey)
	_ = os.Setenv("AWS_SECRET_ACCESS_KEY", testkit.S3SecretKey)
	testkit.Main(m)
}

// shop is the sample program with an ID and a function name of its own, so that an answer from another build shows.
type shop int

var samples sync.Map

func (s shop) id() string { return fmt.Sprintf("%08x%s", uint32(s)*2654435761, testkit.ShopID[8:]) }

func (s shop) function() string { return "f" + strconv.FormatInt(int64(s)+36*36*36, 36) }

func (s shop) file(t testing.TB, name string) []byte {
	sample, ok := samples.Load(name)
	if !ok {
		sample, _ = samples.LoadOrStore(name, testkit.Sample(t, name))
	}
	content := bytes.ReplaceAll(sample.([]byte), testkit.Must(hex.DecodeString(testkit.ShopID)), testkit.Must(hex.DecodeString(s.id())))
	return bytes.ReplaceAll(content, []byte("total\x00"), []byte(s.function()+"\x00"))
}

func (s shop) upload(t testing.TB, c *client.Client, wait bool) error {
	return put(t, c, "shop", s.file(t, "shop"), wait)
}

func put(t testing.TB, c *client.Client, name string, content []byte, wait bool) error {
	_, _, err := c.Upload(t.Context(), model.Upload{Name: name}, bytes.NewReader(content), int64(len(content)), wait)
	return err
}

var errWrongAnswer = errors.New("a wrong answer")

// lookUp compares an answer with llvm-symbolizer's for the sample.
func (s shop) lookUp(ctx context.Context, c *client.Client) error {
	return wantFrames(ctx, c, s.id(), "cost:11 "+s.function()+":17")
}

func wantFrames(ctx context.Context, c *client.Client, id, want string) error {
	locations, err := c.Resolve(ctx, id, model.ResolveRequest{Addresses: symbolize.AddressList{testkit.ShopInlined}})
	if err != nil {
		return err
	}
	var frames []string
	for _, frame := range locations[0].Frames {
		frames = append(frames, fmt.Sprintf("%s:%d", frame.Name, frame.Span.Line))
	}
	if got := strings.Join(frames, " "); got != want {
		return fmt.Errorf("%w for %s: got %q, want %q", errWrongAnswer, id, got, want)
	}
	return nil
}

func (s shop) await(t *testing.T, c *client.Client) {
	t.Helper()
	testkit.Eventually(t, s.id()+" answers", func() bool {
		err := s.lookUp(t.Context(), c)
		if errors.Is(err, errWrongAnswer) || statusOf(err) == http.StatusNotFound {
			t.Fatal(err)
		}
		return err == nil
	})
}

func statusOf(err error) int {
	if problem, ok := errors.AsType[*model.Problem](err); ok {
		return problem.Status
	}
	return 0
}

func wantOK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantProblem(t *testing.T, err error, status int, word string) {
	t.Helper()
	if statusOf(err) != status || !strings.Contains(err.Error(), word) {
		t.Errorf("got status %d (%v), want %d with %q", statusOf(err), err, status, word)
	}
}

// send makes a request with the admin token, and returns the response with its body.
func send(t testing.TB, s *testkit.Server, method, path string, body io.Reader) (*http.Response, string) {
	request := testkit.Must(http.NewRequestWithContext(t.Context(), method, s.URL+path, body))
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response := testkit.Must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	return response, string(testkit.Must(io.ReadAll(response.Body)))
}

// wantRetry checks that a request is told to come back, and of no host.
func wantRetry(t *testing.T, s *testkit.Server, status int, method, path string, body []byte) {
	t.Helper()
	response, text := send(t, s, method, path, bytes.NewReader(body))
	if response.StatusCode != status || response.Header.Get("Retry-After") == "" || strings.Contains(text, "127.0.0.1") {
		t.Errorf("%s %s: got %s %s; want %d with Retry-After", method, path, response.Status, text, status)
	}
}

// wantCommand runs a command, which must succeed or not, and print each of the words.
func wantCommand(t *testing.T, s *testkit.Server, succeed bool, args string, words ...string) {
	t.Helper()
	out, err := s.Command(strings.Fields(args)...)
	if (err == nil) != succeed {
		t.Errorf("wherefrom %s: %v\n%s", args, err, out)
	}
	for _, word := range words {
		if !strings.Contains(out, word) {
			t.Errorf("wherefrom %s does not print %q:\n%s", args, word, out)
		}
	}
}

// metric sums the samples that have all the given label values, as Prometheus's parser reads them.
func metric(t testing.TB, s *testkit.Server, name string, labels ...string) (sum float64) {
	_, text := send(t, s, "GET", "/metrics", nil)
	parser := expfmt.NewTextParser(prometheus.LegacyValidation)
	family := testkit.Must(parser.TextToMetricFamilies(strings.NewReader(text)))[name]
	if family == nil {
		t.Fatalf("there is no metric %s in:\n%s", name, text)
	}
	for _, sample := range family.GetMetric() {
		matched := 0
		for _, label := range sample.Label {
			if slices.Contains(labels, label.GetValue()) {
				matched++
			}
		}
		if matched == len(labels) {
			sum += sample.GetCounter().GetValue() + sample.GetGauge().GetValue() + float64(sample.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

// indexers returns the process IDs of a server's children.
func indexers(s *testkit.Server) (pids []int) {
	child := []byte(" " + strconv.Itoa(s.PID()) + " ")
	for _, path := range testkit.Must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(path)
		// After the name come the state and the parent.
		if rest := stat[bytes.LastIndexByte(stat, ')')+1:]; len(rest) > 2 && rest[1] != 'Z' && bytes.HasPrefix(rest[2:], child) {
			pids = append(pids, testkit.Must(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return pids
}

// memory returns VmRSS or VmHWM of a server.
func memory(s *testkit.Server, field string) model.Size {
	status := testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID())))
	return model.Size(testkit.Must(strconv.Atoi(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1])))) << 10
}

func filesIn(dir string) (files []string) {
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return nil
	})
	return files
}
