package main

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

// A tour times each route, page and command on one file.
type tour struct {
	*round
	api     *client.Client
	id      string
	timings []timing
}

// A timing is in seconds. Later is the median of the runs after the first, or 0 for what can be done only once.
type timing struct {
	what         string
	first, later float64
}

func (t *tour) once(what string, step func()) {
	t.timings = append(t.timings, timing{what: what, first: t.time(func() error { step(); return t.err })})
}

func (t *tour) often(what string, step func()) {
	t.once(what, step)
	var later []float64
	for range 5 {
		later = append(later, t.time(func() error { step(); return t.err }))
	}
	t.timings[len(t.timings)-1].later = median(later)
}

// send reads the whole answer to a request into output.
func (t *tour) send(output io.Writer, method, path string, body []byte) {
	t.do(func() error {
		request, err := http.NewRequestWithContext(t.ctx, method, t.api.URL+path, bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+t.api.Token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode >= http.StatusMultipleChoices {
			problem, _ := io.ReadAll(response.Body)
			return fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, problem)
		}
		_, err = io.Copy(output, response.Body)
		return err
	})
}

func decode[T any](t *tour, method, path string, body []byte) (answer T) {
	var text bytes.Buffer
	t.send(&text, method, path, body)
	t.do(func() error { return json.Unmarshal(text.Bytes(), &answer) })
	return answer
}

func (t *tour) route(method, path, note string, body []byte) {
	t.often(method+" "+path+note, func() { t.send(io.Discard, method, strings.ReplaceAll(path, "ID", t.id), body) })
}

func (t *tour) command(input string, args ...string) {
	if args[0] != "version" {
		args = append(args, "--url", t.api.URL, "--token", t.api.Token)
	}
	t.run(input, nil, append([]string{t.Wherefrom}, args...)...)
}

func (r *round) tour() []timing {
	t := &tour{round: r}
	var stop func()
	t.once("serve, until ready", func() { t.api, stop = r.startServer() })
	t.once("upload", func() { t.command("", "upload", r.file) })
	r.do(func() error {
		identities, err := formats.IdentifyFile(r.file)
		if err == nil {
			t.id = string(identities[0].BuildID)
		}
		return err
	})
	if r.err == nil {
		t.lookups()
	}
	var metrics strings.Builder
	t.send(&metrics, http.MethodGet, "/metrics", nil)
	if r.err == nil {
		t.reports()
		t.browsing()
		t.commands()
	}
	stop()

	t.often("serve again, until ready, and stop", func() {
		_, stop := r.startServer()
		stop()
	})
	if held := regexp.MustCompile(`(?m)^wherefrom_cache_bytes (.*)`).FindStringSubmatch(metrics.String()); held != nil {
		t.api, stop = r.startServer(fmt.Sprintf("--cache-size=%.0f", r.number(held[1])/10))
		defer stop()
		t.timings = append(t.timings, timing{what: "100,000 addresses in stacks, with a tenth of the cache that they need", first: r.stacks(t.api, t.id)})
		t.once("DELETE /api/v1/builds/ID", func() { t.send(io.Discard, http.MethodDelete, "/api/v1/builds/"+t.id, nil) })
	}
	return t.timings
}

func (t *tour) lookups() {
	t.route(http.MethodGet, "/api/v1/builds/ID/addresses/"+t.addresses[0], "", nil)
	t.route(http.MethodPost, "/api/v1/builds/ID/resolve", ", 100,000", bodyOf(t.addresses))
	t.route(http.MethodPost, "/api/v1/builds/ID/resolve?format=text", ", 100,000", bodyOf(t.addresses))
	t.route(http.MethodPost, "/api/v1/builds/ID/resolve", ", 1,000,000", bodyOf(slices.Repeat(t.addresses, 10)))
}

func (t *tour) reports() {
	for _, count := range []int{stackDepth, batchSize} {
		var stacks [][]byte
		var text []byte
		for stack := range slices.Chunk(t.addresses[:count], stackDepth) {
			stacks, text = append(stacks, bodyOf(stack)), append(text, strings.Join(stack, "\n")+"\n\n"...)
		}
		note, body := fmt.Sprintf(", %d frames", count), fmt.Appendf(nil, `{"images":[{"build_id":%q}],"stacks":[%s]}`, t.id, bytes.Join(stacks, []byte(",")))
		t.route(http.MethodPost, "/api/v1/stacks", note, body)
		t.route(http.MethodPost, "/api/v1/reports?build_id=ID", note, text)
		t.route(http.MethodPost, "/api/v1/reports?build_id=ID&format=text", note, text)
		t.often("report"+note, func() { t.command(string(text), "report", "--build", t.id) })
		var saved model.SavedReport
		t.often("POST /api/v1/reports/shared"+note, func() { saved = decode[model.SavedReport](t, http.MethodPost, "/api/v1/reports/shared", body) })
		t.often("GET /reports/REPORT"+note, func() { t.send(io.Discard, http.MethodGet, saved.Path, nil) })
	}
}

func (t *tour) browsing() {
	t.route(http.MethodGet, "/api/v1/builds/ID/symbols?q=init", "", nil)
	t.route(http.MethodGet, "/api/v1/builds/ID/symbols?q=e", "", nil)
	for _, path := range []string{
		"/api/v1/builds", "/api/v1/builds/ID", "/api/v1/builds/ID/sources", "/api/v1/tokens", "/api/v1/openapi.json", "/metrics", "/buildid/ID/debuginfo",
		"/", "/tokens", "/search?q=init", "/builds/ID", "/builds/ID/symbols?q=init", "/builds/ID/modules", "/builds/ID/files", "/builds/ID/addresses/" + t.addresses[0],
	} {
		t.route(http.MethodGet, path, "", nil)
	}
}

func (t *tour) commands() {
	batch := strings.Join(t.addresses, "\n")
	t.run("", nil, t.Wherefrom, "index", t.file, "-o", t.path("index"))
	t.often("version", func() { t.command("", "version") })
	t.often("builds", func() { t.command("", "builds") })
	t.often("upload, known already", func() { t.command("", "upload", t.file) })
	t.often("resolve ID, 1", func() { t.command("", "resolve", t.id, t.addresses[0]) })
	t.often("resolve ID, 100,000", func() { t.command(batch, "resolve", t.id) })
	t.often("resolve INDEX, 1", func() { t.command("", "resolve", t.path("index"), t.addresses[0]) })
	t.often("resolve INDEX, 100,000", func() { t.command(batch, "resolve", t.path("index")) })
	t.often("resolve FILE, 1", func() { t.command("", "resolve", t.file, t.addresses[0]) })
	t.often("verify", func() { t.command("", "verify", "--dry-run") })
}

// crowd uploads a folder of copies of the file, each under another build ID, and lists them.
func (r *round) crowd(copies int) []timing {
	t, folder := &tour{round: r}, r.path("copies")
	r.do(func() error { return writeCopies(folder, r.file, copies) })
	api, stop := r.startServer()
	defer stop()
	t.api = api
	t.once(fmt.Sprintf("upload %d copies", copies), func() { t.command("", "upload", folder) })
	t.often("upload them again", func() { t.command("", "upload", folder) })
	for _, path := range []string{"/api/v1/builds", "/api/v1/builds?q=copy-7", "/", "/search?q=copy-7", "/metrics"} {
		t.route(http.MethodGet, path, "", nil)
	}
	t.once("verify", func() { t.command("", "verify", "--dry-run") })
	return t.timings
}

func writeCopies(folder, file string, copies int) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	identities, err := formats.Identify(content)
	if err != nil {
		return err
	}
	id, _ := hex.DecodeString(string(identities[0].BuildID)) // an ID is hex
	at := bytes.Index(content, id)
	if at < 0 {
		return errors.New("it holds no build ID to vary")
	}
	err = os.Mkdir(folder, 0o700)
	for i := 0; i < copies && err == nil; i++ {
		_, _ = rand.Read(content[at : at+len(id)]) // it never fails
		err = os.WriteFile(filepath.Join(folder, fmt.Sprintf("copy-%d", i)), content, 0o600)
	}
	return err
}
