package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("AWS_ACCESS_KEY_ID", testkit.S3AccessKey)
	_ = os.Setenv("AWS_SECRET_ACCESS_KEY", testkit.S3SecretKey)
	testkit.Main(m)
}

func open(t *testing.T, backend testkit.Backend) (*Store, error) {
	s3 := S3Settings{Endpoint: backend.S3Endpoint, Bucket: backend.S3Bucket, Prefix: backend.S3Prefix}
	settings := Settings{DatabaseURL: backend.DatabaseURL, S3: s3}
	s, err := Open(t.Context(), t.TempDir()+"/a ?#%20 b", settings, slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func eachStore(t *testing.T, test func(*testing.T, *Store)) {
	t.Parallel()
	testkit.EachBackend(t, func(t *testing.T, backend testkit.Backend) { test(t, testkit.Must(open(t, backend))) })
}

// add stores a file and returns its hash.
func add(t *testing.T, s *Store, content string, identity symbolize.Identity) string {
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	testkit.Check(s.PutOriginal(t.Context(), hash, strings.NewReader(content), int64(len(content))))
	testkit.Must(s.AddFile(t.Context(), NewFile{Name: content, SHA256: hash, Size: int64(len(content)), Identities: []symbolize.Identity{identity}}))
	return hash
}

// blocks is an IndexFile.
type blocks []string

func (blocks) Directory() []byte             { return []byte("directory") }
func (b blocks) Len() int                    { return len(b) }
func (b blocks) Block(n int) ([]byte, error) { return []byte(b[n]), nil }

const id = "0123abcd"

func claimed(t *testing.T, s *Store) *Task {
	t.Helper()
	task := testkit.Must(s.claim(t.Context(), id))
	if task == nil {
		t.Fatal("the build cannot be claimed")
	}
	testkit.Check(s.loadFiles(t.Context(), task))
	return task
}

func TestReplicasStartTogether(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	backend.S3Bucket = backend.S3Prefix // one that must be made
	var replicas sync.WaitGroup
	for range 4 {
		replicas.Go(func() {
			if _, err := open(t, backend); err != nil {
				t.Error(err)
			}
		})
	}
	replicas.Wait()
}

func TestBlobs(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		testkit.Check(s.Blobs.Put(ctx, "a/b", strings.NewReader("0123456789"), 10))
		blob := testkit.Must(s.Blobs.Open(ctx, "a/b"))
		defer blob.Close()
		size := testkit.Must(blob.Seek(0, io.SeekEnd))
		testkit.Must(blob.Seek(7, io.SeekStart))
		tail := testkit.Must(io.ReadAll(blob))
		testkit.Must(blob.Seek(2, io.SeekStart))
		middle := testkit.Must(io.ReadAll(io.LimitReader(blob, 3)))
		if size != 10 || string(tail) != "789" || string(middle) != "234" {
			t.Errorf("got the size %d, the tail %q and the middle %q", size, tail, middle)
		}
		testkit.Check(s.Blobs.Delete(ctx, "a/b"))
		testkit.Check(s.Blobs.Delete(ctx, "a/b"))
		if _, err := s.Blobs.Open(ctx, "a/b"); !errors.Is(err, model.ErrNotFound) {
			t.Errorf("after deletion: got %v, want not found", err)
		}
	})
}

func TestNewIndexReplacesTheOld(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		add(t, s, "first", symbolize.Identity{BuildID: id})
		task := claimed(t, s)
		if other := testkit.Must(s.claim(ctx, id)); other != nil {
			t.Fatal("two workers hold one build")
		}
		add(t, s, "second", symbolize.Identity{BuildID: id})
		large := strings.Repeat("c", 20_000)
		testkit.Check(s.Finish(ctx, task, Outcome{Index: blocks{"a", "b", large}}))

		old := testkit.Must(s.FindIndex(ctx, id, 0))
		if !old.Indexing || string(old.Directory) != "directory" || testkit.Must(s.FindIndex(ctx, id, old.IndexID)).Directory != nil {
			t.Errorf("got %+v; want an index that answers while the second file waits", old)
		}
		if got := testkit.Must(s.BlockSource(old.IndexID).Blocks(ctx, []uint32{2, 0})); string(got[0]) != large || string(got[1]) != "a" {
			t.Errorf("got the blocks %.5q", got)
		}

		moment := s.Changes.Now()
		testkit.Check(s.Finish(ctx, claimed(t, s), Outcome{Index: blocks{"z"}}))
		if _, err := s.BlockSource(old.IndexID).Blocks(ctx, []uint32{0}); !errors.Is(err, ErrIndexGone) {
			t.Errorf("the old index: got %v, want it gone", err)
		}
		if testkit.Must(s.Build(ctx, id)).State != model.StateReady || !s.Changes.Since(moment, id) {
			t.Error("the build is not ready, or its change was not announced")
		}
	})
}

func TestAbandonedBuildIsTakenUp(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		add(t, s, "file", symbolize.Identity{BuildID: id})
		silent := claimed(t, s)
		testkit.Must(s.exec(ctx, `DELETE FROM river_job`)) // it went with its worker
		stop := testkit.Must(s.StartWorkers(1, func(ctx context.Context, task *Task) error {
			return s.Finish(ctx, task, Outcome{Index: blocks{"new"}})
		}))
		defer stop()

		testkit.Check(s.sweep(ctx, now()))
		if testkit.Must(s.claim(ctx, id)) != nil {
			t.Fatal("a lease was taken away before it lapsed")
		}
		testkit.Check(s.sweep(ctx, now().Add(leaseTime+time.Second)))
		testkit.Eventually(t, "the build is ready", func() bool { return testkit.Must(s.Build(ctx, id)).State == model.StateReady })
		if err := s.Finish(ctx, silent, Outcome{Index: blocks{"late"}}); !errors.Is(err, ErrLeaseLost) {
			t.Errorf("the first worker's late result: got %v, want it refused", err)
		}
		if left := testkit.Must(column[string](ctx, s.reader, `SELECT data FROM index_blocks`)); fmt.Sprint(left) != "[new]" {
			t.Errorf("got the blocks %q", left)
		}
	})
}

func TestAliases(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		add(t, s, "one", symbolize.Identity{BuildID: id, Aliases: []string{"go/One", "shared", "nul\x00"}})
		add(t, s, "two", symbolize.Identity{BuildID: "22222222", Aliases: []string{id, "shared"}})
		for _, alias := range []string{id, "go/One"} {
			if got := testkit.Must(s.Build(t.Context(), alias)).ID; got != id {
				t.Errorf("%s finds %s", alias, got)
			}
		}
		if _, err := s.Build(t.Context(), "shared"); !errors.Is(err, model.ErrNotFound) || !strings.Contains(err.Error(), "22222222") {
			t.Errorf("an alias of two builds: got %v, want the candidates", err)
		}
	})
}

func TestCollectOriginals(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		unused := add(t, s, "only here", symbolize.Identity{BuildID: id})
		used := add(t, s, "in both", symbolize.Identity{BuildID: id})
		add(t, s, "in both", symbolize.Identity{BuildID: "22222222"})
		testkit.Check(s.DeleteBuild(ctx, id))
		if n := testkit.Must(s.CollectOriginals(ctx, time.Hour)); n != 0 {
			t.Errorf("collected %d originals that an upload may be about to use", n)
		}
		testkit.Must(s.CollectOriginals(ctx, 0))
		testkit.Must(s.Blobs.Size(ctx, OriginalKey(used)))
		if _, err := s.Blobs.Size(ctx, OriginalKey(unused)); !errors.Is(err, model.ErrNotFound) {
			t.Errorf("the unused original: got %v, want not found", err)
		}
	})
}
