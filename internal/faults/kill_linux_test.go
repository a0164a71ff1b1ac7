package faults

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
)

// survivors checks, after a kill, what became of uploads.
type survivors map[shop]bool // whether it was acknowledged

func (uploads survivors) checkNow(t *testing.T, s *testkit.Server, build shop) {
	t.Helper()
	switch err := build.lookUp(t.Context(), s.Client); {
	case statusOf(err) == http.StatusNotFound && !uploads[build]:
		delete(uploads, build)
	case err != nil && statusOf(err) != http.StatusServiceUnavailable:
		t.Errorf("build %d, acknowledged %t: %v", build, uploads[build], err)
	}
}

func (uploads survivors) checkInTheEnd(t *testing.T, s *testkit.Server) {
	t.Helper()
	start := time.Now()
	for build := range uploads {
		build.await(t, s.Client)
	}
	if took := time.Since(start); took > time.Minute {
		t.Errorf("the jobs took %s to resume", took)
	}
	wantCommand(t, s, true, "verify", "faults: 0")
}

// The server is killed after its first message to Postgres or S3, then after its second, and so on until a build gets through.
func TestServerKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	database, s3 := testkit.NewProxy(t, backend.DatabaseURL), testkit.NewProxy(t, backend.S3Endpoint)
	// Without prepared statements, each message is a statement.
	backend.DatabaseURL, backend.S3Endpoint = database.URL+"&default_query_exec_mode=exec", s3.URL
	s := testkit.Serve(t, backend, "WHEREFROM_S3_REGION=us-east-1")
	var left, pid atomic.Int64
	countDown := func() {
		if left.Add(-1) == 0 {
			_ = syscall.Kill(int(pid.Load()), syscall.SIGKILL)
		}
	}
	database.OnSend(countDown)
	s3.OnSend(countDown)

	uploads, unfinished := survivors{}, 0
	for build, through := shop(1), false; !through; build++ {
		pid.Store(int64(s.PID()))
		left.Store(int64(build))
		err := build.upload(t, s.Client, false)
		uploads[build] = err == nil
		for err == nil && left.Load() > 0 && !strings.Contains(s.Log(), `"build":"`+build.id()) {
			time.Sleep(10 * time.Millisecond)
		}
		through = left.Swap(0) > 0 && err == nil
		s.Kill()
		s.Start()
		if uploads.checkNow(t, s, build); uploads[build] && !through {
			unfinished++
		}
		if build > 300 {
			t.Fatal("no upload gets through")
		}
	}
	t.Logf("%d builds were acknowledged and killed before their index was known to be done", unfinished)
	if unfinished == 0 {
		t.Error("no kill fell between an acknowledgement and the index")
	}
	uploads.checkInTheEnd(t, s)
}

func TestEmbeddedServerKilled(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{})
	start := time.Now()
	wantOK(t, shop(0).upload(t, s.Client, true))
	whole, uploads := time.Since(start), survivors{0: true}
	const kills = 16
	for build := shop(1); build <= kills; build++ {
		answer := make(chan error)
		go func() { answer <- build.upload(t, s.Client, false) }()
		time.Sleep(whole * time.Duration(build*build) / (kills * kills))
		s.Kill()
		uploads[build] = <-answer == nil
		s.Start()
		uploads.checkNow(t, s, build)
	}
	uploads.checkInTheEnd(t, s)

	s.Kill()
	leftovers := []string{filepath.Join(s.DataDir, "spool", "1"), filepath.Join(s.DataDir, "objects", "partial", "2")}
	for _, path := range leftovers {
		testkit.Check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)))
	}
	s.Start()
	for _, path := range leftovers {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s outlived a restart", path)
		}
	}
}

// slowMap is a provenance map that takes long enough to index for the indexer to be caught.
func slowMap(seed int) []byte {
	var content bytes.Buffer
	for i := range 200_000 {
		fmt.Fprintf(&content, "{\"address\":\"%x\",\"size\":16,\"name\":\"f%d_%d\"}\n", 0x1000+16*i, seed, i)
	}
	return content.Bytes()
}

func TestIndexerKilled(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{})
	uploadKilling := func(seed, kills int) error {
		answer, killed := make(chan error), map[int]bool{}
		go func() { answer <- put(t, s.Client, "jit.jsonl", slowMap(seed), true) }()
		for {
			for _, pid := range indexers(s) {
				// One that is not yet the indexer cannot be told from a failure to start it.
				command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				if len(killed) < kills && bytes.Contains(command, []byte("--child")) && syscall.Kill(pid, syscall.SIGKILL) == nil {
					killed[pid] = true
				}
			}
			select {
			case err := <-answer:
				if len(killed) == 0 {
					t.Error("no indexer was caught")
				}
				return err
			case <-time.After(10 * time.Millisecond):
			}
		}
	}
	wantOK(t, uploadKilling(1, 1))
	wantProblem(t, uploadKilling(2, 100), 422, "ended 3 times")
	builds := testkit.Must(s.Builds(t.Context(), model.BuildFilter{})).Builds
	if builds[0].State != model.StateFailed || !strings.Contains(builds[0].Error, "killed") || builds[1].State != model.StateReady {
		t.Errorf("got %+v; want one build failed with its reason, and one ready", builds)
	}
}

func TestFileThatKillsWorkersIsGivenUp(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	api, worker := testkit.Serve(t, backend, "WHEREFROM_ROLE=api"), testkit.NewServer(t, backend, "WHEREFROM_ROLE=worker")
	wantOK(t, put(t, api.Client, "jit.jsonl", slowMap(1), false))
	for range 5 {
		worker.Start()
		testkit.Eventually(t, "an indexer runs", func() bool { return len(indexers(worker)) > 0 })
		worker.Kill()
		backend.SQL(t, `UPDATE builds SET due_at = now()`) // spares the wait for the lease
	}
	worker.Start()
	build := testkit.Must(api.AwaitBuild(t.Context(), string(testkit.Must(api.Builds(t.Context(), model.BuildFilter{})).Builds[0].ID)))
	if build.State != model.StateFailed || !strings.Contains(build.Error, "died 5 times") {
		t.Fatalf("got %s %q, want it failed with the reason", build.State, build.Error)
	}
	wantOK(t, put(t, api.Client, "jit.jsonl", slowMap(1), true))
}
