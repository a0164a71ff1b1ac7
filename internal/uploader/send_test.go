package uploader_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/internal/uploader"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// through returns a sender whose uploads, counted from 1, go to the server unless intercept answers them.
func through(t *testing.T, s *testkit.Server, log io.Writer, intercept func(int64, http.ResponseWriter, *http.Request) bool) *uploader.Sender {
	target, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var uploads atomic.Int64
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || !intercept(uploads.Add(1), w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return &uploader.Sender{
		Settings: uploader.Settings{Jobs: 2, Retries: 2, WaitTimeout: time.Minute},
		API:      &client.Client{URL: front.URL, Token: s.Token},
		Progress: &uploader.Progress{Out: log},
	}
}

func TestSend(t *testing.T) {
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_MAX_UPLOAD=100KiB")
	padded := testkit.Entry{Name: "padded", Content: append(testkit.Sample(t, "shop"), make([]byte, 100<<10)...)}
	dir := testkit.Folder(t, append(testkit.Samples(t, "", "shop", "shop.clash", "shop.noid", "shop.dwz"), padded)...)

	t.Run("retries outages", func(t *testing.T) {
		var log strings.Builder
		sender := through(t, s, &log, func(n int64, w http.ResponseWriter, r *http.Request) bool {
			switch n {
			case 1:
				if body, _ := io.ReadAll(r.Body); len(body) > len(testkit.Sample(t, "shop"))/2 {
					t.Errorf("a body of %d bytes is not compressed", len(body))
				}
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
			case 2:
				panic(http.ErrAbortHandler)
			}
			return n == 1
		})
		files := find(t, dir, "shop")
		builds, err := sender.Send(t.Context(), files, true)
		if err != nil || files[0].Err != nil || len(builds) != 1 || builds[0].State != model.StateReady || sender.Sent != 1 {
			t.Fatalf("got %+v, %v, %v", builds, err, files[0].Err)
		}
		if !strings.Contains(log.String(), "429 Too Many Requests; trying again in 1s") {
			t.Errorf("the log is:\n%s", &log)
		}
	})

	t.Run("sends only what is lacking, and a refused file once", func(t *testing.T) {
		sender := through(t, s, io.Discard, func(n int64, _ http.ResponseWriter, r *http.Request) bool {
			if n > 1 || filepath.Base(r.URL.Path) != "shop.clash" {
				t.Errorf("upload %d is %s", n, r.URL.Path)
			}
			return false
		})
		files := find(t, dir, "padded", "shop", "shop.clash")
		if _, err := sender.Send(t.Context(), files, true); err != nil || files[1].Err != nil {
			t.Fatal(err, files[1].Err)
		}
		for i, word := range map[int]string{0: "WHEREFROM_MAX_UPLOAD", 2: "clashes"} {
			if err := files[i].Err; err == nil || !strings.Contains(err.Error(), word) {
				t.Errorf("%s: got %v, want %q", files[i].Name, err, word)
			}
		}
	})

	t.Run("sends a file again whose original is damaged", func(t *testing.T) {
		files := find(t, dir, "shop")
		original := filepath.Join(s.DataDir, "objects", store.OriginalKey(files[0].SHA256))
		if err := os.WriteFile(original, make([]byte, files[0].Size), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Verify(t.Context(), false, ""); err != nil {
			t.Fatal(err)
		}
		sender := through(t, s, io.Discard, func(int64, http.ResponseWriter, *http.Request) bool { return false })
		if _, err := sender.Send(t.Context(), files, true); err != nil || !bytes.Equal(testkit.ReadFixture(t, original), testkit.Sample(t, "shop")) {
			t.Errorf("the original is not restored: %v", err)
		}
	})

	t.Run("sends split DWARF in one parcel, and once for all builds", func(t *testing.T) {
		var entries []testkit.Entry
		for i := range 5 {
			entries = append(entries, testkit.Entry{Name: strconv.Itoa(i) + ".dwo", Content: append(testkit.Sample(t, "shop.dwp"), byte(i))})
		}
		var files []*pairing.File
		dir := testkit.Folder(t, entries...)
		for _, entry := range entries {
			file := find(t, dir, entry.Name)[0]
			file.Err, file.Identities = nil, []symbolize.Identity{{BuildID: "aaaaaaaa", Companion: true}, {BuildID: "bbbbbbbb", Companion: true}}
			files = append(files, file)
		}
		sender := through(t, s, io.Discard, func(n int64, _ http.ResponseWriter, _ *http.Request) bool {
			if n > 1 {
				t.Errorf("there is an upload %d", n)
			}
			return false
		})
		if builds, err := sender.Send(t.Context(), files, true); err != nil || len(builds) != 2 || len(builds[0].Artifacts) != 5 || len(builds[1].Artifacts) != 5 {
			t.Errorf("got %+v, %v", builds, err)
		}
	})

	t.Run("gives up on all files after an outage", func(t *testing.T) {
		sender := through(t, s, io.Discard, func(n int64, w http.ResponseWriter, _ *http.Request) bool {
			if w.WriteHeader(http.StatusBadGateway); n > 1 {
				t.Error("another file was tried")
			}
			return true
		})
		sender.Jobs, sender.Retries = 1, 0
		if _, err := sender.Send(t.Context(), find(t, dir, "shop.noid", "shop.dwz"), true); err == nil || !strings.Contains(err.Error(), "502") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("notices a file that changed", func(t *testing.T) {
		files := find(t, dir, "shop.noid")
		if err := os.Truncate(files[0].Disk, files[0].Size+1); err != nil {
			t.Fatal(err)
		}
		sender := through(t, s, io.Discard, func(int64, http.ResponseWriter, *http.Request) bool { return false })
		if builds, err := sender.Send(t.Context(), files, true); err != nil || len(builds) > 0 || files[0].Err == nil {
			t.Errorf("got %v, %v, %v", builds, err, files[0].Err)
		}
	})
}
