package faults

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
)

func TestRoles(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	api := testkit.Serve(t, backend, "WHEREFROM_ROLE=api")
	wantOK(t, shop(1).upload(t, api.Client, false))
	time.Sleep(time.Second)
	wantRetry(t, api, 503, "GET", addressPath(1), nil)
	if waiting := metric(t, api, "wherefrom_index_queue", "waiting"); waiting != 1 || len(filesIn(filepath.Join(api.DataDir, "spool"))) > 0 {
		t.Errorf("%v builds wait; want one, and no file of it on a replica that does not index", waiting)
	}
	worker := testkit.Serve(t, backend, "WHEREFROM_ROLE=worker")
	shop(1).await(t, api.Client)
	wantProblem(t, shop(1).lookUp(t.Context(), worker.Client), 421, "only indexes")
	testkit.Eventually(t, "the job is counted", func() bool { return metric(t, worker, "wherefrom_index_duration_seconds", "indexed") == 1 })
	wantCommand(t, api, false, "serve --role=api", "Postgres and S3")
}

func TestConcurrentUploadsEndInOneIndex(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	replicas := []*testkit.Server{testkit.Serve(t, backend), testkit.Serve(t, backend)}
	const builds = 5
	var uploads sync.WaitGroup
	for build := range shop(builds) {
		for _, name := range []string{"shop.stripped", "shop.debug"} {
			for _, s := range replicas {
				uploads.Go(func() {
					if err := put(t, s.Client, name, build.file(t, name), true); err != nil {
						t.Error(err)
					}
				})
			}
		}
	}
	uploads.Wait()
	for build := range shop(builds) {
		// The debug file is compressed, and so keeps the name total.
		merged := testkit.Must(replicas[0].AwaitBuild(t.Context(), build.id()))
		if len(merged.Artifacts) != 2 || merged.FramePointers == nil {
			t.Errorf("got %+v; want both files, and what only the executable tells", merged)
		}
		for _, s := range replicas {
			wantOK(t, wantFrames(t.Context(), s.Client, build.id(), "cost:11 total:17"))
		}
	}
	backend.SQL(t, fmt.Sprintf(`DO $$ BEGIN ASSERT (SELECT count(*) FROM indexes) = %d AND (SELECT count(DISTINCT index_id) FROM index_blocks) = %[1]d; END $$`, builds))
}

// Each of these builds needs some 40 MiB, so two workers have room for one.
func TestJobsAreAdmittedByMemory(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_INDEX_MEMORY=75MiB", "WHEREFROM_INDEX_WORKERS=2")
	var uploads sync.WaitGroup
	for build := range shop(10) {
		uploads.Go(func() {
			if err := build.upload(t, s.Client, true); err != nil {
				t.Error(err)
			}
		})
	}
	var most float64
	for metric(t, s, "wherefrom_index_duration_seconds") < 10 && !t.Failed() {
		most = max(most, metric(t, s, "wherefrom_index_admitted_bytes"))
	}
	uploads.Wait()
	if most < 40<<20 || most > 75<<20 {
		t.Errorf("at most %s was admitted; want one build's worth", model.Size(most))
	}
}

func TestMetricsAndRequestIDs(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{})
	wantOK(t, shop(1).upload(t, s.Client, true))
	for range 3 {
		wantOK(t, shop(1).lookUp(t.Context(), s.Client))
	}
	response, _ := send(t, s, "GET", addressPath(2), nil)
	send(t, s, "BREW", "/api/v1/coffee", nil)
	awaitRunning(t, s, 0)
	for want, labels := range map[float64][]string{3: {"/api/v1/builds/{id}/resolve", "POST", "200"}, 1: {"GET", "404"}, 0: {"BREW"}} {
		for _, name := range []string{"wherefrom_requests_total", "wherefrom_request_duration_seconds"} {
			if got := metric(t, s, name, labels...); got != want {
				t.Errorf("%s%q is %v, want %v", name, labels, got, want)
			}
		}
	}
	if hits, misses := metric(t, s, "wherefrom_cache_hits_total"), metric(t, s, "wherefrom_cache_misses_total"); misses == 0 || hits != 2*misses {
		t.Errorf("three equal lookups made %v hits and %v misses", hits, misses)
	}
	if id := response.Header.Get("X-Request-Id"); id == "" || !strings.Contains(s.Log(), `"request_id":"`+id+`"`) {
		t.Errorf("the log lacks the request ID %q", id)
	}
	for given, kept := range map[string]bool{"edge-41": true, `a" b`: false} {
		request := testkit.Must(http.NewRequest("GET", s.URL+"/metrics", nil))
		request.Header.Set("X-Request-Id", given)
		response := testkit.Must(http.DefaultClient.Do(request))
		testkit.Check(response.Body.Close())
		if got := response.Header.Get("X-Request-Id"); response.StatusCode != 401 || (got == given) != kept {
			t.Errorf("without a token and with the ID %q: got %s and the ID %q", given, response.Status, got)
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	issuer.Close()
	pair, path := issuer.TLS.Certificates[0], filepath.Join(t.TempDir(), "pair.pem")
	write := func(chain ...[]byte) {
		content := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})
		for _, certificate := range chain {
			content = append(content, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
		}
		testkit.Check(os.WriteFile(path, content, 0o600))
	}
	write(pair.Certificate[0])
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_TLS_CERT="+path, "WHEREFROM_TLS_KEY="+path)
	connect := func() *tls.ConnectionState {
		defer issuer.Client().CloseIdleConnections()
		response := testkit.Must(issuer.Client().Get(s.URL + "/readyz"))
		if testkit.Check(response.Body.Close()); response.StatusCode != 200 || response.TLS == nil {
			t.Fatalf("got %s from %s", response.Status, s.URL)
		}
		return response.TLS
	}
	connect()
	write(pair.Certificate[0], pair.Certificate[0])
	testkit.Eventually(t, "the new chain is served", func() bool { return len(connect().PeerCertificates) == 2 })
}
