package faults

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// openStore gives a test its own way into a server's store.
func openStore(t testing.TB, backend testkit.Backend, dataDir string) *store.Store {
	settings := store.Settings{DatabaseURL: backend.DatabaseURL, S3: store.S3Settings{Endpoint: backend.S3Endpoint, Bucket: backend.S3Bucket, Prefix: backend.S3Prefix}}
	st := testkit.Must(store.Open(t.Context(), dataDir, settings, slog.New(slog.DiscardHandler)))
	t.Cleanup(st.Close)
	return st
}

func hashOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

const sourceText = "int total(void);\n"

func addSource(t *testing.T, s *testkit.Server, build shop) {
	hash := hashOf([]byte(sourceText))
	receipt := testkit.Must(s.OfferSources(t.Context(), build.id(), model.SourceOffer{Root: "/src", Files: []model.SourceFile{{Path: "shop.c", SHA256: hash}}}))
	if len(receipt.Wanted) > 0 {
		testkit.Check(s.PutSource(t.Context(), hash, []byte(sourceText)))
	}
}

// contents is what fill left in a server.
type contents struct {
	token, report string
	builds        []model.Build
}

// fill gives a server one of everything.
func fill(t *testing.T, s *testkit.Server) (c contents) {
	for _, version := range []string{"1.0", "1.1"} {
		file := shop(1).file(t, "shop")
		_, _, err := s.Upload(t.Context(), model.Upload{Name: "shop", Labels: model.Labels{Project: "shop", Version: version}}, bytes.NewReader(file), int64(len(file)), true)
		wantOK(t, err)
	}
	addSource(t, s, 1)
	testkit.Check(s.Pin(t.Context(), shop(1).id(), true))
	for _, name := range []string{"shop.dwz", "common.debug", "shop.noid", "shop.stripped", "shop.debug"} {
		s.MustUpload(name, testkit.Sample(t, name))
	}
	split, dwp := s.MustUpload("shop.split", testkit.Sample(t, "shop.split")), testkit.Sample(t, "shop.dwp")
	_, _, err := s.Upload(t.Context(), model.Upload{Name: "shop.dwp", BuildID: split.ID}, bytes.NewReader(dwp), int64(len(dwp)), true)
	wantOK(t, err)
	c.token = testkit.Must(s.CreateToken(t.Context(), "reader", model.ScopeRead)).Secret
	c.report = testkit.Must(client.Call[model.SavedReport](t.Context(), s.Client, client.Request{
		Method: http.MethodPost, Path: "/reports/shared", Query: client.Query("build_id", shop(1).id()), Body: strings.NewReader("0x40113a\n"),
	})).ID
	c.builds = testkit.Must(s.Builds(t.Context(), model.BuildFilter{})).Builds
	return c
}

func (c contents) wantIn(t *testing.T, s *testkit.Server) {
	t.Helper()
	if diff := cmp.Diff(c.builds, testkit.Must(s.Builds(t.Context(), model.BuildFilter{})).Builds); diff != "" {
		t.Errorf("the builds differ:\n%s", diff)
	}
	wantOK(t, shop(1).lookUp(t.Context(), s.As(c.token)))
	for path, want := range map[string]string{"/reports/" + c.report: shop(1).function(), "/builds/" + shop(1).id() + "/source?path=/src/shop.c": sourceText} {
		if _, body := send(t, s, "GET", "/api/v1"+path, nil); !strings.Contains(body, want) {
			t.Errorf("%s lacks %q: %s", path, want, body)
		}
	}
	wantCommand(t, s, true, "verify", "originals: 8, sources: 1, indexes: 6, reports: 1, faults: 0")
}

func TestCopyToPostgresAndBack(t *testing.T) {
	t.Parallel()
	from := testkit.Serve(t, testkit.Backend{})
	want := fill(t, from)
	for _, to := range []*testkit.Server{testkit.Serve(t, testkit.PostgresAndS3(t)), testkit.Serve(t, testkit.Backend{})} {
		wantCommand(t, from, false, "copy --to-token wrong --to "+to.URL, "--to: the token")
		command := "copy --to-token " + to.Token + " --to " + to.URL
		wantCommand(t, from, true, command, "builds: 6, reports: 1, tokens: 1, files sent: 9, failures: 0")
		wantCommand(t, from, true, command, "builds: 6, reports: 1, tokens: 1, files sent: 0, failures: 0")
		want.wantIn(t, to)
		from = to
	}

	testkit.Check(os.WriteFile(filepath.Join(from.DataDir, "objects", store.OriginalKey(hashOf(shop(1).file(t, "shop")))), shop(2).file(t, "shop"), 0o600))
	to := testkit.Serve(t, testkit.Backend{})
	wantCommand(t, from, false, "copy --to-token "+to.Token+" --to "+to.URL, "is damaged", "builds: 5", "failures: 1")
}

// These two follow docs/operations.md: the database first, then the objects, while the server runs.
func TestBackupOfTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	sqlite := testkit.Program(t, "sqlite3")
	s, backup := testkit.Serve(t, testkit.Backend{}), t.TempDir()
	want := fill(t, s)
	testkit.Run(t, s.DataDir, sqlite, "wherefrom.db", "VACUUM INTO '"+backup+"/wherefrom.db'")
	testkit.Run(t, s.DataDir, "cp", "-R", "objects", backup)
	s.Kill()
	want.wantIn(t, testkit.Serve(t, testkit.Backend{}, "WHEREFROM_DATA_DIR="+backup))
}

func TestBackupOfPostgresAndS3(t *testing.T) {
	t.Parallel()
	dump, restore, dir := testkit.Program(t, "pg_dump"), testkit.Program(t, "pg_restore"), t.TempDir()
	lost, restored := testkit.PostgresAndS3(t), testkit.PostgresAndS3(t)
	s := testkit.Serve(t, lost)
	want := fill(t, s)
	testkit.Run(t, dir, dump, "--format=custom", "--file=wherefrom.dump", lost.DatabaseURL)

	// A build that is deleted between the two steps must still be in the backup.
	lost.SQL(t, `UPDATE originals SET claimed_at = '2020-01-01'; UPDATE sources SET claimed_at = '2020-01-01'`)
	testkit.Check(s.DeleteBuild(t.Context(), shop(1).id()))
	from, to := openStore(t, lost, t.TempDir()), openStore(t, restored, t.TempDir())
	testkit.Must(from.CollectOriginals(t.Context(), time.Hour))
	testkit.Check(from.CollectSources(t.Context(), time.Hour))

	keys := []string{store.SourceKey(hashOf([]byte(sourceText)))}
	for _, build := range want.builds {
		for _, file := range build.Artifacts {
			keys = append(keys, store.OriginalKey(file.SHA256))
		}
	}
	for _, key := range keys {
		blob := testkit.Must(from.Blobs.Open(t.Context(), key))
		content := testkit.Must(io.ReadAll(blob))
		testkit.Check(to.Blobs.Put(t.Context(), key, bytes.NewReader(content), int64(len(content))))
		testkit.Check(blob.Close())
	}
	restored.DatabaseURL = testkit.PostgresAndS3(t).DatabaseURL // one without a schema
	testkit.Run(t, dir, restore, "--no-owner", "--dbname="+restored.DatabaseURL, "wherefrom.dump")
	s = testkit.Serve(t, restored)
	want.wantIn(t, s)
	wantOK(t, shop(2).upload(t, s.Client, true))
}

func TestRetention(t *testing.T) {
	t.Parallel()
	testkit.EachBackend(t, func(t *testing.T, backend testkit.Backend) {
		s := testkit.Serve(t, backend)
		const old, pinned, used, recent = shop(1), shop(2), shop(3), shop(4)
		for _, build := range []shop{old, pinned, used, recent} {
			wantOK(t, build.upload(t, s.Client, true))
		}
		addSource(t, s, old)
		s.MustUpload("shop.dwz", testkit.Sample(t, "shop.dwz"))
		needed := s.MustUpload("common.debug", testkit.Sample(t, "common.debug"))
		then := time.Now().AddDate(0, 0, -100)
		for _, id := range []string{old.id(), pinned.id(), used.id(), string(needed.ID)} {
			testkit.Must(s.Restore(t.Context(), &model.Records{Builds: []model.BuildRecord{{ID: symbolize.BuildID(id), CreatedAt: then, LastUsedAt: then}}}))
		}
		wantCommand(t, s, true, "builds pin "+pinned.id()+" "+old.id(), "pinned "+old.id())
		wantCommand(t, s, true, "builds unpin "+old.id(), "unpinned")
		s.Stop()
		s.Start()
		wantOK(t, used.lookUp(t.Context(), s.Client))
		testkit.Eventually(t, "the use is recorded", func() bool {
			return testkit.Must(s.Build(t.Context(), used.id())).LastUsedAt.After(then.Add(time.Hour))
		})

		wantCommand(t, s, false, "prune", "WHEREFROM_RETENTION")
		wantCommand(t, s, true, "prune --unused-for 101d", "deleted: 0")
		wantCommand(t, s, true, "prune --unused-for 90d --dry-run", old.id(), "would be deleted: 1")
		if response, _ := send(t, s, "POST", "/api/v1/prune?unused_for=90d&dryrun=true", nil); response.StatusCode != 400 {
			t.Errorf("a misspelt dry run: got %s", response.Status)
		}
		wantCommand(t, s, true, "verify", "originals: 6, sources: 1, indexes: 6")

		s.Stop()
		s.Env = append(s.Env, "WHEREFROM_RETENTION=90d", "WHEREFROM_GC_GRACE=1ns")
		s.Start()
		testkit.Eventually(t, "the file is collected", func() bool { return strings.Contains(s.Log(), "removed the files") })
		wantProblem(t, old.lookUp(t.Context(), s.Client), 404, "no build")
		wantProblem(t, s.Object(t.Context(), &bytes.Buffer{}, model.KindOriginal, hashOf(old.file(t, "shop"))), 404, "")
		testkit.Eventually(t, "the source is collected", func() bool {
			return statusOf(s.Object(t.Context(), &bytes.Buffer{}, model.KindSource, hashOf([]byte(sourceText)))) == 404
		})
		wantCommand(t, s, true, "verify", "originals: 5, sources: 0, indexes: 5, reports: 0, faults: 0")
	})
}

// With no grace at all, collection races every upload of a file whose build was just deleted.
func TestCollectionBesideUploads(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	s, st := testkit.Serve(t, backend), openStore(t, backend, t.TempDir())
	done := make(chan struct{})
	var collecting sync.WaitGroup
	defer collecting.Wait()
	defer close(done)
	collecting.Go(func() {
		for pause := time.Duration(0); ; pause = (pause + 7*time.Millisecond) % (100 * time.Millisecond) {
			select {
			case <-done:
				return
			case <-time.After(pause):
				testkit.Must(st.CollectOriginals(t.Context(), 0))
			}
		}
	})
	for acknowledged := 0; acknowledged < 15; {
		if shop(1).upload(t, s.Client, false) == nil {
			acknowledged++
			wantOK(t, st.CheckOriginal(t.Context(), hashOf(shop(1).file(t, "shop")), false))
			wantOK(t, s.DeleteBuild(t.Context(), shop(1).id()))
		}
	}
}

func ofBuild(build shop) string {
	return "(SELECT index_id FROM builds WHERE build_id = '" + build.id() + "')"
}

func TestVerifyFindsAndMends(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	s, st := testkit.Serve(t, backend), openStore(t, backend, t.TempDir())
	fill(t, s)
	for _, build := range []shop{2, 3} {
		wantOK(t, build.upload(t, s.Client, true))
	}
	backend.SQL(t, `UPDATE index_blocks SET data = set_byte(data, 12, get_byte(data, 12) # 1) WHERE index_id = `+ofBuild(1)+`;
		DELETE FROM index_blocks WHERE number = 1 AND index_id = `+ofBuild(2)+`;
		UPDATE indexes SET directory = substr(directory, 1, 20) WHERE id = `+ofBuild(3))
	if err := shop(1).lookUp(t.Context(), s.Client); statusOf(err) != 500 {
		t.Errorf("a lookup in damaged blocks: got %v, want a 500", err)
	}
	wantCommand(t, s, false, "verify --dry-run", "faults: 3", "blocks are missing")
	wantCommand(t, s, true, "verify", "faults: 3", "rebuilt the index of "+shop(2).id())
	survivors{1: true, 2: true, 3: true}.checkInTheEnd(t, s)

	// The same size, so that only the hash tells.
	other := shop(9).file(t, "shop")
	testkit.Check(st.Blobs.Put(t.Context(), store.OriginalKey(hashOf(shop(1).file(t, "shop"))), bytes.NewReader(other), int64(len(other))))
	testkit.Check(st.Blobs.Delete(t.Context(), store.OriginalKey(hashOf(shop(2).file(t, "shop")))))
	testkit.Check(st.Blobs.Put(t.Context(), store.SourceKey(hashOf([]byte(sourceText))), strings.NewReader("x"), 1))
	backend.SQL(t, `UPDATE saved_reports SET stacks = set_byte(stacks, 30, get_byte(stacks, 30) # 1)`)
	wantCommand(t, s, false, "verify", "faults: 4", shop(1).id()+" has changed", shop(2).id()+" is missing", "/src/shop.c has changed", "cannot be read")
	// The command sends only what the server says that it lacks.
	path := filepath.Join(t.TempDir(), "shop")
	testkit.Check(os.WriteFile(path, shop(1).file(t, "shop"), 0o600))
	wantCommand(t, s, true, "upload "+path)
	wantOK(t, shop(2).upload(t, s.Client, true))
	addSource(t, s, 1)
	backend.SQL(t, `DELETE FROM saved_reports`)
	wantCommand(t, s, true, "verify", "sources: 1", "faults: 0")
}

func TestNewIndexerRebuilds(t *testing.T) {
	t.Parallel()
	backend := testkit.PostgresAndS3(t)
	api, worker := testkit.Serve(t, backend, "WHEREFROM_ROLE=api"), testkit.Serve(t, backend, "WHEREFROM_ROLE=worker")
	const olderRevision, olderFormat, newerFormat = shop(1), shop(2), shop(3)
	for _, build := range []shop{olderRevision, olderFormat, newerFormat} {
		wantOK(t, build.upload(t, api.Client, true))
	}
	worker.Stop()
	backend.SQL(t, `UPDATE builds SET indexer_version = indexer_version + CASE WHEN index_id = `+ofBuild(newerFormat)+` THEN 65536 ELSE -1 END;
		UPDATE indexes SET format_version = format_version - 1 WHERE id = `+ofBuild(olderFormat)+`;
		UPDATE indexes SET format_version = format_version + 1 WHERE id = `+ofBuild(newerFormat))
	wantOK(t, olderRevision.lookUp(t.Context(), api.Client))
	wantProblem(t, olderFormat.lookUp(t.Context(), api.Client), 503, "being indexed")
	if outdated := metric(t, api, "wherefrom_index_queue", "outdated"); outdated != 2 {
		t.Errorf("%v builds are outdated, want 2", outdated)
	}
	worker.Start()
	testkit.Eventually(t, "none is outdated", func() bool {
		wantOK(t, olderRevision.lookUp(t.Context(), api.Client))
		return metric(t, api, "wherefrom_index_queue") == 0
	})
	wantOK(t, olderFormat.lookUp(t.Context(), api.Client))
	wantProblem(t, newerFormat.lookUp(t.Context(), api.Client), 503, "newer version")
}
