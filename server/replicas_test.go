package server_test

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestReplicasAgree(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	a, b := testkit.Serve(t, backend), testkit.Serve(t, backend)
	token := must(a.CreateToken(t.Context(), "reader", model.ScopeRead))
	request := model.ResolveRequest{Addresses: symbolize.AddressList{testkit.ShopInlined}}

	_, err := b.As(token.Secret).Resolve(t.Context(), testkit.ShopID, request)
	wantProblem(t, err, 404)
	putSample(t, a, "shop.stripped")
	if got := locate(t, a.Client, testkit.ShopID, testkit.ShopInlined); got.Status != symbolize.StatusNoTables {
		t.Errorf("got %+v, want no_tables", got)
	}
	putSample(t, b, "shop.debug")
	wantShop(t, b.As(token.Secret))
	wantShop(t, a.Client)

	if err := a.RevokeToken(t.Context(), token.Name); err != nil {
		t.Fatal(err)
	}
	if err := a.DeleteBuild(t.Context(), testkit.ShopID); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Second) // the promised bound
	_, err = b.Resolve(t.Context(), testkit.ShopID, request)
	wantProblem(t, err, 404)
	_, err = b.As(token.Secret).Resolve(t.Context(), testkit.ShopID, request)
	wantProblem(t, err, 401)
}

// cutLink passes TCP connections on to the host of a URL, and returns the URL
// that leads through it and a function that cuts them all for good.
func cutLink(t *testing.T, target string) (through string, cut func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	host := must(url.Parse(target)).Host
	isCut := make(chan struct{})
	var open sync.WaitGroup
	open.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far := must(net.Dial("tcp", host))
			go func() { _, _ = io.Copy(near, far) }()
			go func() { _, _ = io.Copy(far, near) }()
			open.Go(func() {
				<-isCut
				_, _ = near.Close(), far.Close()
			})
		}
	})
	cut = sync.OnceFunc(func() {
		_ = listener.Close()
		close(isCut)
		open.Wait()
	})
	t.Cleanup(cut)
	return strings.Replace(target, host, listener.Addr().String(), 1), cut
}

func TestOutageIsNeverNotFound(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	var cutS3, cutDatabase func()
	backend.S3Endpoint, cutS3 = cutLink(t, backend.S3Endpoint)
	backend.DatabaseURL, cutDatabase = cutLink(t, backend.DatabaseURL)
	s := testkit.Serve(t, backend)
	putSample(t, s, "shop")

	cutS3()
	wantShop(t, s.Client)
	_, _, err := put(t, s.Client, model.Upload{Name: "other"}, testkit.Sample(t, "shop.noid"))
	wantProblem(t, err, 503, "object store")
	if builds := must(s.Builds(t.Context(), model.BuildFilter{})).Builds; len(builds) != 1 {
		t.Errorf("a file that was not stored made a build: %+v", builds)
	}

	cutDatabase()
	admin := http.Header{"Authorization": {"Bearer " + testkit.AdminToken}}
	for _, path := range []string{"/readyz", "/api/v1/builds/0123abcd/addresses/1"} {
		response, body := fetch(t, "GET", s.URL+path, admin)
		if response.StatusCode != 503 || response.Header.Get("Retry-After") == "" || strings.Contains(body, "127.0.0.1") {
			t.Errorf("%s: got %s %s; want 503 with Retry-After and no host", path, response.Status, body)
		}
	}
	if response, _ := fetch(t, "GET", s.URL+"/healthz", nil); response.StatusCode != 200 {
		t.Errorf("/healthz: got %s", response.Status)
	}
}
