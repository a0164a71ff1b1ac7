package server_test

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestUploadThenResolve(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		content := testkit.Sample(t, "shop")
		upload := model.Upload{Name: "shop <&> 100%/x", Labels: model.Labels{Project: "shop", Version: "1.0+a b", Commit: "abc"}}
		result, status, err := put(t, s.Client, upload, content)
		if err != nil || status != http.StatusCreated {
			t.Fatalf("got %d, %v; want 201", status, err)
		}
		build := result.Builds[0]
		if build.ID != testkit.ShopID || build.State != model.StateReady || build.Name != upload.Name ||
			!slices.Equal(build.Labels, []model.Labels{upload.Labels}) ||
			build.Artifacts[0].SHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) {
			t.Errorf("got the build %+v", build)
		}
		wantShop(t, s.Client)

		upload.Version = "1.1"
		result, status, err = put(t, s.Client, upload, content)
		if err != nil || status != http.StatusOK || len(result.Builds[0].Artifacts) != 1 || len(result.Builds[0].Labels) != 2 {
			t.Errorf("the same file again: got %d, %+v, %v; want 200, one file and both labels", status, result, err)
		}
		testkit.Eventually(t, "the spool is empty", func() bool { return len(testkit.Must(os.ReadDir(filepath.Join(s.DataDir, "spool")))) == 0 })

		s.Stop()
		s.Start()
		wantShop(t, s.Client)
	})
}

func TestOrderOfUploadsDoesNotMatter(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		var first model.Build
		for i, order := range [][]string{{"shop.stripped", "shop.debug"}, {"shop.debug", "shop.stripped"}} {
			putSample(t, s, order[0])
			if got := locate(t, s.Client, testkit.ShopID, testkit.ShopInlined); i == 0 && (got.Status != symbolize.StatusNoTables || got.Hint == "") {
				t.Errorf("the stripped file alone: got %+v, want no_tables with a hint", got)
			}
			build := putSample(t, s, order[1])
			wantShop(t, s.Client)
			if i == 0 {
				first = build
			} else if build.Name != first.Name || !cmp.Equal(build.Contents, first.Contents) {
				t.Errorf("one order gives %+v and the other %+v", first, build)
			}
			if err := s.DeleteBuild(t.Context(), testkit.ShopID); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestConcurrentUploadsEndInOneIndex(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		var uploads sync.WaitGroup
		for _, name := range slices.Repeat([]string{"shop.stripped", "shop.debug"}, 4) {
			content := testkit.Sample(t, name)
			uploads.Go(func() {
				if _, _, err := put(t, s.Client, model.Upload{Name: name}, content); err != nil {
					t.Error(err)
				}
			})
		}
		uploads.Wait()
		if build := testkit.Must(s.Build(t.Context(), testkit.ShopID)); build.State != model.StateReady || len(build.Artifacts) != 2 {
			t.Errorf("got %+v, want a ready build of two files", build)
		}
		wantShop(t, s.Client)
	})
}

// totalIn returns the frame of the function total, whose address the sample's symbol table has.
func totalIn(t *testing.T, s *testkit.Server, sample string, id symbolize.BuildID) symbolize.Frame {
	t.Helper()
	symbols := testkit.Must(testkit.Must(elf.NewFile(bytes.NewReader(testkit.Sample(t, sample)))).Symbols())
	total := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "total" })]
	return locate(t, s.Client, string(id), symbolize.Address(total.Value)).Frames[0]
}

const totalType = "int (const struct item *, int)" // as gdb's whatis prints it

func TestDwzFileIndexesItsBuildsAgain(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		program := putSample(t, s, "shop.dwz")
		if got := totalIn(t, s, "shop.dwz", program.ID).Type; got == totalType {
			t.Fatal("the type is known without the dwz file, so the sample proves nothing")
		}
		result, _, err := put(t, s.Client, model.Upload{Name: "common.debug"}, testkit.Sample(t, "common.debug"))
		if err != nil || len(result.Builds) != 2 || result.Builds[1].ID != program.ID {
			t.Fatalf("got %+v, %v; want the file's own build, then the program's", result, err)
		}
		if got := totalIn(t, s, "shop.dwz", program.ID).Type; got != totalType {
			t.Errorf("got the type %q, want %q", got, totalType)
		}
	})
}

func TestCompanionMayComeFirst(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		id := putSample(t, s, "shop.split").ID
		if err := s.DeleteBuild(t.Context(), string(id)); err != nil {
			t.Fatal(err)
		}
		_, _, err := put(t, s.Client, model.Upload{Name: "shop.dwp"}, testkit.Sample(t, "shop.dwp"))
		wantProblem(t, err, http.StatusBadRequest, "shop.dwp", "build_id")
		if _, _, err := put(t, s.Client, model.Upload{Name: "shop.dwp", BuildID: id}, testkit.Sample(t, "shop.dwp")); err != nil {
			t.Fatal(err)
		}
		if build := putSample(t, s, "shop.split"); build.Name != "shop.split" {
			t.Errorf("the build is named %s, not after its executable", build.Name)
		}
		if got := totalIn(t, s, "shop.split", id).Type; got != totalType {
			t.Errorf("got the type %q, want %q", got, totalType)
		}
	})
}

func TestFileWithoutBuildID(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		content := testkit.Sample(t, "shop.noid")
		if id := s.MustUpload("shop", content).ID; string(id) != fmt.Sprintf("%x", sha256.Sum256(content)) {
			t.Errorf("got the ID %s, want the file's SHA-256", id)
		}
		result, _, err := put(t, s.Client, model.Upload{Name: "shop", BuildID: "0123-ABCD"}, content)
		if err != nil || result.Builds[0].ID != "0123abcd" {
			t.Fatalf("got %+v, %v; want the ID 0123abcd", result, err)
		}
		if got := totalIn(t, s, "shop.noid", "0123abcd").Name; got != "total" {
			t.Errorf("got %q, want total", got)
		}
	})
}

func TestBadUploadsHarmNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		shop := testkit.Sample(t, "shop")
		before := s.MustUpload("shop", shop)
		for _, c := range []struct {
			upload  model.Upload
			content []byte
			status  int
			words   []string
		}{
			{model.Upload{Name: "nothing"}, nil, 400, []string{"nothing", "empty"}},
			{model.Upload{Name: "notes.txt"}, []byte("release notes\n"), 415, []string{"notes.txt", "text"}},
			{model.Upload{Name: "half"}, shop[:len(shop)/2], 422, []string{"half"}},
			{model.Upload{Name: "other"}, testkit.Sample(t, "shop.clash"), 409, []string{"other", "code differs", "builds delete " + testkit.ShopID}},
			{model.Upload{Name: "shop", BuildID: "0123abcd"}, shop, 400, []string{testkit.ShopID}},
			{model.Upload{Name: "shop", BuildID: "xyz"}, shop, 400, []string{"xyz"}},
			{model.Upload{}, shop, 400, []string{"no name"}},
			{model.Upload{Name: "a\x00b"}, shop, 400, []string{"control"}},
			{model.Upload{Name: "shop", Labels: model.Labels{Version: strings.Repeat("v", 300)}}, shop, 400, []string{"version", "255"}},
			{model.Upload{Name: "large"}, make([]byte, 2<<20), 413, []string{"WHEREFROM_MAX_UPLOAD"}},
		} {
			_, _, err := put(t, s.Client, c.upload, c.content)
			wantProblem(t, err, c.status, c.words...)
		}
		chunked := io.MultiReader(bytes.NewReader(make([]byte, 1<<20+1)))
		_, _, err := s.Upload(t.Context(), model.Upload{Name: "large"}, chunked, 0, true)
		wantProblem(t, err, 413, "WHEREFROM_MAX_UPLOAD")

		if diff := cmp.Diff([]model.Build{before}, testkit.Must(s.Builds(t.Context(), model.BuildFilter{})).Builds); diff != "" {
			t.Errorf("the builds changed:\n%s", diff)
		}
		wantShop(t, s.Client)
	}, "WHEREFROM_MAX_UPLOAD=1MiB")
}

func TestBodyThatBreaksOffIsNotStored(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{})
	shop := testkit.Sample(t, "shop")
	conn := testkit.Must(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))).(*net.TCPConn)
	defer conn.Close()
	// What does arrive is a sound file, so only its length can give it away.
	testkit.Must(fmt.Fprintf(conn, "PUT /api/v1/artifacts/shop HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		s.Token, len(shop)+1, shop))
	if err := conn.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if answer := string(testkit.Must(io.ReadAll(conn))); !strings.Contains(answer, " 400 ") || !strings.Contains(answer, "broke off") {
		t.Errorf("got %s", answer)
	}
	_, err := s.Build(t.Context(), testkit.ShopID)
	wantProblem(t, err, 404)
	if left := testkit.Must(os.ReadDir(filepath.Join(s.DataDir, "spool"))); len(left) > 0 {
		t.Errorf("the spool still has %v", left)
	}
}

// damagedInside returns the debug file with sound headers, but compressed sections that do not inflate.
func damagedInside(t *testing.T) []byte {
	content := testkit.Sample(t, "shop.debug")
	for _, section := range testkit.Must(elf.NewFile(bytes.NewReader(content))).Sections {
		if section.Flags&elf.SHF_COMPRESSED != 0 {
			const header = 24
			clear(content[section.Offset+header : section.Offset+section.FileSize])
		}
	}
	return content
}

func TestDamageThatShowsOnIndexing(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		damaged, upload := damagedInside(t), model.Upload{Name: "damaged.debug"}
		if _, status, err := s.Upload(t.Context(), upload, bytes.NewReader(damaged), 0, false); statusOf(err) != 422 && status != http.StatusAccepted {
			t.Fatalf("without waiting: got %d, %v; want 202", status, err)
		}
		build := testkit.Must(s.AwaitBuild(t.Context(), testkit.ShopID))
		if build.State != model.StateFailed || !strings.Contains(build.Error, "damaged.debug") || !strings.Contains(build.Error, ".debug_") {
			t.Errorf("got %s with %q, want failed with the file and the section", build.State, build.Error)
		}
		_, err := s.Resolve(t.Context(), testkit.ShopID, model.ResolveRequest{Addresses: symbolize.AddressList{1}})
		wantProblem(t, err, 422, "damaged.debug")

		before := putSample(t, s, "shop.stripped")
		_, _, err = put(t, s.Client, upload, damaged)
		wantProblem(t, err, 422, "damaged.debug", ".debug_")
		after := testkit.Must(s.Build(t.Context(), testkit.ShopID))
		if after.State != model.StateReady || len(after.Rejected) != 1 || !cmp.Equal(after.Artifacts, before.Artifacts) || !cmp.Equal(after.Contents, before.Contents) {
			t.Errorf("the build went from %+v to %+v", before, after)
		}
		putSample(t, s, "shop.debug")
		wantShop(t, s.Client)
	})
}

func TestIndexerLimits(t *testing.T) {
	t.Parallel()
	program := testkit.Must(os.ReadFile(testkit.Binary(t)))
	for setting, content := range map[string][]byte{
		"WHEREFROM_INDEX_MEMORY=1MiB": program,
		"WHEREFROM_INDEX_TIMEOUT=1ms": program,
		"WHEREFROM_MAX_INFLATED=100B": testkit.Sample(t, "shop.debug"),
	} {
		name, _, _ := strings.Cut(setting, "=")
		t.Run(name, func(t *testing.T) {
			s := testkit.Serve(t, testkit.Backend{}, setting)
			_, _, err := put(t, s.Client, model.Upload{Name: "app"}, content)
			wantProblem(t, err, 422, "app", name)

			s.Stop()
			s.Env = s.Env[:len(s.Env)-1]
			s.Start()
			if build := s.MustUpload("app", content); len(build.Rejected) > 0 {
				t.Errorf("with the limit lifted, the file is still rejected: %+v", build)
			}
		})
	}
}
