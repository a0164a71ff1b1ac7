package faults

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
)

func addressPath(build shop) string { return "/api/v1/builds/" + build.id() + "/addresses/40113a" }

func TestPostgresRestarted(t *testing.T) {
	t.Parallel()
	const password = "database-password"
	backend, postgres := testkit.PostgresAndS3(t), testkit.OwnPostgres(t)
	backend.DatabaseURL = strings.Replace(postgres.URL(), "@", ":"+password+"@", 1)
	s := testkit.Serve(t, backend, "WHEREFROM_LOG_LEVEL=debug")
	reader := testkit.Must(s.CreateToken(t.Context(), "reader", model.ScopeRead))
	uploads := survivors{}
	for build := range shop(6) {
		wantOK(t, build.upload(t, s.Client, false))
		uploads[build] = true
	}

	postgres.Crash()
	time.Sleep(time.Second) // until nothing is trusted without asking
	for _, path := range []string{"/readyz", "/api/v1/builds", addressPath(0), addressPath(99), "/buildid/" + shop(0).id() + "/debuginfo"} {
		wantRetry(t, s, 503, "GET", path+"?token="+reader.Secret, nil)
	}
	wantRetry(t, s, 503, "POST", "/api/v1/stacks", fmt.Appendf(nil, `{"images":[{"build_id":%q}],"stacks":[{"addresses":["40113a"]}]}`, shop(0).id()))
	wantRetry(t, s, 503, "PUT", "/api/v1/artifacts/shop", shop(7).file(t, "shop"))
	wantProblem(t, shop(0).lookUp(t.Context(), s.As(reader.Secret)), 503, "database")
	wantCommand(t, s, false, "health", "not ready")
	if response, _ := send(t, s, "GET", "/healthz", nil); response.StatusCode != 200 {
		t.Errorf("/healthz: got %s", response.Status)
	}
	if up := metric(t, s, "wherefrom_database_up"); up != 0 {
		t.Errorf("wherefrom_database_up is %v", up)
	}

	wantOK(t, postgres.Start())
	testkit.Eventually(t, "an upload works", func() bool { return shop(7).upload(t, s.Client, true) == nil })
	uploads.checkInTheEnd(t, s)
	wantOK(t, shop(7).lookUp(t.Context(), s.As(reader.Secret)))
	for _, secret := range []string{password, reader.Secret, testkit.AdminToken, testkit.S3SecretKey} {
		if strings.Contains(s.Log(), secret) {
			t.Errorf("the log has %s", secret)
		}
	}
}

func TestPostgresSilent(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	database := testkit.NewProxy(t, backend.DatabaseURL)
	backend.DatabaseURL = database.URL
	s := testkit.Serve(t, backend)
	wantOK(t, shop(1).upload(t, s.Client, true))
	database.Set(testkit.Silent)
	wantRetry(t, s, 503, "GET", "/readyz", nil)
	wantRetry(t, s, 503, "GET", addressPath(1), nil)
	database.Set(testkit.NoFault)
	shop(1).await(t, s.Client)
}

func TestS3Faults(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	s3 := testkit.NewProxy(t, backend.S3Endpoint)
	backend.S3Endpoint = s3.URL
	api := testkit.Serve(t, backend, "WHEREFROM_ROLE=api", "WHEREFROM_S3_TIMEOUT=2s")
	worker := testkit.Serve(t, backend, "WHEREFROM_ROLE=worker")
	s3.Set(testkit.Slow)
	wantOK(t, shop(1).upload(t, api.Client, true))
	worker.Stop()
	wantOK(t, shop(2).upload(t, api.Client, false))

	for _, fault := range []testkit.Fault{testkit.Silent, testkit.Erring, testkit.Down} {
		s3.Set(fault)
		wantRetry(t, api, 503, "PUT", "/api/v1/artifacts/shop", shop(3).file(t, "shop"))
		wantRetry(t, api, 503, "GET", fmt.Sprintf("/api/v1/builds/%s/artifacts/%x", shop(1).id(), sha256.Sum256(shop(1).file(t, "shop"))), nil)
		wantProblem(t, shop(3).lookUp(t.Context(), api.Client), 404, "no build")
		wantOK(t, shop(1).lookUp(t.Context(), api.Client))
	}
	wantCommand(t, api, false, "verify", "object store is unavailable")

	// Replicas that start in the outage answer lookups, and keep the job for later.
	api.Kill()
	api.Start()
	worker.Start()
	wantOK(t, shop(1).lookUp(t.Context(), api.Client))
	testkit.Eventually(t, "the job has failed once", func() bool { return strings.Contains(worker.Log(), "tried again") })
	s3.Set(testkit.NoFault)
	wantOK(t, shop(3).upload(t, api.Client, true))
	survivors{1: true, 2: true, 3: true}.checkInTheEnd(t, api)
}

// A limit on the size of files fails writes as a full disk does, and needs no privilege.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{})
	wantOK(t, shop(1).upload(t, s.Client, true))
	leaveRoom := func(size uint64) {
		testkit.Check(unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	// First the upload does not fit; then it does, and the database cannot grow.
	for _, room := range []uint64{4 << 10, 32 << 10} {
		leaveRoom(room)
		wantRetry(t, s, 503, "PUT", "/api/v1/artifacts/shop", shop(2).file(t, "shop"))
		wantProblem(t, shop(2).lookUp(t.Context(), s.Client), 404, "no build")
		wantOK(t, shop(1).lookUp(t.Context(), s.Client))
		if left := filesIn(filepath.Join(s.DataDir, "spool")); len(left) > 0 {
			t.Errorf("a refused upload left %q", left)
		}
	}
	leaveRoom(unix.RLIM_INFINITY)
	wantOK(t, shop(2).upload(t, s.Client, true))
	survivors{1: true, 2: true}.checkInTheEnd(t, s)
}

// The mock speaks EC2's metadata protocol, version 2, and hands out the only keys that the S3 server takes.
func TestCloudRoleIsOptIn(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	const roles = "/latest/meta-data/iam/security-credentials/"
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch asked.Add(1); r.URL.Path {
		case "/latest/api/token":
			fmt.Fprint(w, "session")
		case roles:
			fmt.Fprint(w, "symbols")
		case roles + "symbols":
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Expiration":%q}`,
				testkit.S3AccessKey, testkit.S3SecretKey, time.Now().Add(time.Hour).Format(time.RFC3339))
		}
	}))
	defer mock.Close()
	s := testkit.NewServer(t, testkit.PostgresAndS3(t), "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "WHEREFROM_S3_ROLE_ENDPOINT="+mock.URL)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	keyless := exec.CommandContext(ctx, testkit.Binary(t), "serve")
	keyless.Env = s.Env
	if out, _ := keyless.CombinedOutput(); !bytes.Contains(out, []byte("open the bucket")) || asked.Load() != 0 {
		t.Errorf("without keys or opting in, the mock was asked %d times, and the server said:\n%s", asked.Load(), out)
	}
	s.Env = append(s.Env, "WHEREFROM_S3_CLOUD_ROLE=true")
	s.Start()
	wantOK(t, shop(1).upload(t, s.Client, true))
}
