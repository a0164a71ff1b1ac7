package server_test

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func sampleID(t *testing.T, name string) string {
	note := testkit.Must(testkit.Must(elf.NewFile(bytes.NewReader(testkit.Sample(t, name)))).Section(".note.gnu.build-id").Data())
	return hex.EncodeToString(note[16:])
}

// mockUpstream records the requests that it gets.
type mockUpstream struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

func newMockUpstream(t *testing.T, answer http.HandlerFunc) *mockUpstream {
	m := &mockUpstream{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		m.requests = append(m.requests, r)
		m.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mockUpstream) seen() []*http.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *mockUpstream) paths() (paths []string) {
	for _, r := range m.seen() {
		paths = append(paths, r.URL.Path)
	}
	return paths
}

func resolveError(t *testing.T, s *testkit.Server, id string) error {
	_, err := s.Resolve(t.Context(), id, model.ResolveRequest{Addresses: symbolize.AddressList{1}})
	return err
}

// statusesOfStack resolves an address of the sample in each of two builds.
func statusesOfStack(t *testing.T, s *testkit.Server, first, second string) string {
	body := fmt.Sprintf(`{"images": [{"build_id": %q, "end": "0x10000000"}, {"build_id": %q, "load_bias": "0x10000000", "start": "0x10000000", "end": "0x20000000"}],
		"stacks": [{"addresses": [%d, %d]}]}`, first, second, testkit.ShopInlined, 0x10000000+testkit.ShopReturn)
	var report struct {
		Stacks []struct{ Entries []struct{ Status string } }
	}
	if err := json.Unmarshal([]byte(testkit.Must(call(t, s.Client, http.MethodPost, "/stacks", body))), &report); err != nil {
		t.Fatal(err)
	}
	return report.Stacks[0].Entries[0].Status + " " + report.Stacks[0].Entries[1].Status
}

func TestElfutilsAsUpstream(t *testing.T) {
	t.Parallel()
	peer := testkit.Debuginfod(t, testkit.Folder(t, testkit.Samples(t, "", "shop.debug", "shop.stripped", "shop.dwz", "common.debug")...),
		testkit.ShopID, sampleID(t, "shop.dwz"), sampleID(t, "common.debug"))
	testkit.EachBackend(t, func(t *testing.T, backend testkit.Backend) {
		s := testkit.Serve(t, backend, "WHEREFROM_UPSTREAM="+peer, "WHEREFROM_UPSTREAM_WAIT=1m")
		wantShop(t, s.Client)
		if got := filesByBuild([]model.Build{*testkit.Must(s.Build(t.Context(), testkit.ShopID))}); got[0] != "shop.debug shop.stripped" {
			t.Errorf("got the files %q", got)
		}
		id := sampleID(t, "shop.dwz")
		if _, body := getAs(t, s.Token, http.MethodGet, s.URL+"/buildid/"+id+"/debuginfo"); body != string(testkit.Sample(t, "shop.dwz")) {
			t.Errorf("got %.100q", body)
		}
		if build := testkit.Must(s.AwaitBuild(t.Context(), id)); !build.Lines || lacksAFile(build) {
			t.Errorf("the dwz file did not come too: %+v", build)
		}
		wantProblem(t, resolveError(t, s, "0123abcd"), http.StatusNotFound)
	})
}

func TestASlowUpstreamIsAskedOnceAndHoldsUpNoStack(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	shop := testkit.Sample(t, "shop")
	slow := newMockUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			_, _ = w.Write(shop)
		case <-r.Context().Done():
		}
	})
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_UPSTREAM="+slow.URL, "WHEREFROM_UPSTREAM_WAIT=50ms")
	known := string(putSample(t, s, "shop.noid").ID)
	var debuggers sync.WaitGroup
	for range 4 {
		debuggers.Go(func() {
			if _, body := getAs(t, s.Token, http.MethodGet, s.URL+"/buildid/"+testkit.ShopID+"/debuginfo", "Cookie", "a=b", "X-Forwarded-For", "192.0.2.1"); body != string(shop) {
				t.Errorf("got %.100q", body)
			}
		})
	}
	testkit.Eventually(t, "upstream is asked", func() bool { return len(slow.seen()) > 0 })
	if got := statusesOfStack(t, s, known, testkit.ShopID); got != "ok indexing" {
		t.Errorf("while upstream is silent: got %s", got)
	}
	wantProblem(t, resolveError(t, s, testkit.ShopID), http.StatusServiceUnavailable, "upstream")
	close(release)
	debuggers.Wait()
	testkit.Eventually(t, "the stack resolves", func() bool { return statusesOfStack(t, s, known, testkit.ShopID) == "ok ok" })

	getAs(t, s.Token, http.MethodGet, s.URL+"/buildid/"+known+"/source/src/shop.c")
	if _, body := getAs(t, s.Token, http.MethodGet, s.URL+"/buildid/"+testkit.ShopID+"/source/src/../../a%3Fb.c"); body != string(shop) {
		t.Errorf("a source of the fetched build: got %.100q", body)
	}
	if diff := cmp.Diff([]string{"/buildid/" + testkit.ShopID + "/debuginfo", "/buildid/" + testkit.ShopID + "/source/a?b.c"}, slow.paths()); diff != "" {
		t.Error(diff)
	}
	for _, r := range slow.seen() {
		if sent := fmt.Sprint(r.Header); r.Header.Get("Authorization")+r.Header.Get("Cookie") != "" || strings.Contains(sent, s.Token) || strings.Contains(sent, "192.0.2.1") {
			t.Errorf("upstream got the headers %s", sent)
		}
	}
}

func TestBadUpstreams(t *testing.T) {
	t.Parallel()
	shop := testkit.Sample(t, "shop")
	elsewhere := newMockUpstream(t, http.NotFound)
	const wrongFile, redirect, silent, cutOff, absent = "aaaaaaaa", "bbbbbbbb", "cccccccc", testkit.ShopID, "eeeeeeee"
	bad := newMockUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(path.Dir(r.URL.Path)) {
		case wrongFile:
			_, _ = w.Write(shop)
		case redirect:
			http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusFound)
		case silent:
			_, _ = w.Write(shop[:5000])
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case cutOff:
			_, _ = w.Write(shop[:len(shop)/2])
		default:
			http.NotFound(w, r)
		}
	})
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_UPSTREAM="+strings.Replace(bad.URL, "://", "://user:hush@", 1), "WHEREFROM_UPSTREAM_TIMEOUT=1s")
	for range 2 {
		for _, id := range []string{wrongFile, redirect, silent, cutOff, absent, "not-an-id"} {
			wantProblem(t, resolveError(t, s, id), http.StatusNotFound)
		}
	}
	if got := statusesOfStack(t, s, absent, wrongFile); got != "unknown_build unknown_build" {
		t.Errorf("got %s", got)
	}
	getAs(t, s.Token, http.MethodGet, s.URL+"/buildid/ffffffff/debuginfo", "X-Forwarded-For", strings.Repeat("unknown, ", 8))
	if paths := bad.paths(); len(paths) != 10 || len(elsewhere.seen()) > 0 {
		t.Errorf("want two requests for each of five builds, and none elsewhere; got %q and %q", paths, elsewhere.paths())
	}
	if _, password, _ := bad.seen()[0].BasicAuth(); password != "hush" || strings.Contains(s.Log(), "hush") || !strings.Contains(s.Log(), "sent nothing for 1s") {
		t.Errorf("upstream got the password %q, and the log is:\n%s", password, s.Log())
	}
	if builds := testkit.Must(s.Builds(t.Context(), model.BuildFilter{})).Builds; len(builds) > 0 {
		t.Errorf("got the builds %+v", builds)
	}
}

func TestOneGoodUpstreamIsEnough(t *testing.T) {
	t.Parallel()
	dead := newMockUpstream(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	silent := newMockUpstream(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	good := testkit.Serve(t, testkit.Backend{})
	putSample(t, good, "shop")
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_UPSTREAM="+dead.URL+" "+silent.URL+","+strings.Replace(good.URL, "://", "://x:"+good.Token+"@", 1))
	wantShop(t, s.Client)
}

func TestALoopOfUpstreamsEnds(t *testing.T) {
	t.Parallel()
	var back atomic.Pointer[url.URL]
	loop := newMockUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+testkit.AdminToken)
		httputil.NewSingleHostReverseProxy(back.Load()).ServeHTTP(w, r)
	})
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_UPSTREAM="+loop.URL)
	back.Store(testkit.Must(url.Parse(s.URL)))
	wantProblem(t, resolveError(t, s, testkit.ShopID), http.StatusNotFound)
}
