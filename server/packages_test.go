package server_test

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func hexSum(content []byte) string {
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:])
}

// filesByBuild gives the names of each build's files.
func filesByBuild(builds []model.Build) (all []string) {
	for _, build := range builds {
		var names []string
		for _, file := range build.Artifacts {
			names = append(names, file.Name)
		}
		slices.Sort(names)
		all = append(all, strings.Join(names, " "))
	}
	slices.Sort(all)
	return all
}

// lacksAFile reports whether a build's hints ask for an upload.
func lacksAFile(build *model.Build) bool {
	return strings.Contains(strings.Join(build.Hints, " "), "upload")
}

func TestPackages(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		notes := testkit.Entry{Name: "notes", Content: []byte("text")}
		deb := testkit.Deb(append(testkit.Samples(t, "../../", "shop.stripped", "shop.debug", "shop.dwp", "shop.split", "shop.dwz", "common.debug"), notes)...)
		for words, c := range map[string]struct {
			content []byte
			status  int
		}{
			"cut off":                {deb[:len(deb)-9], 422},
			"no executable":          {testkit.Zip(notes), 415},
			"WHEREFROM_MAX_MEMBERS":  {testkit.Tar(slices.Repeat(testkit.Samples(t, "", "shop"), 9)...), 413},
			"WHEREFROM_MAX_INFLATED": {testkit.Gzip(make([]byte, 2<<20)), 413},
		} {
			_, _, err := put(t, s.Client, model.Upload{Name: "p"}, c.content)
			wantProblem(t, err, c.status, words)
		}
		if left := testkit.Must(os.ReadDir(filepath.Join(s.DataDir, "spool"))); len(left)+len(testkit.Must(s.Builds(t.Context(), model.BuildFilter{})).Builds) > 0 {
			t.Errorf("refused packages left builds, or the files %v", left)
		}

		for _, want := range []int{http.StatusCreated, http.StatusOK} {
			result, status, err := put(t, s.Client, model.Upload{Name: "shop.deb", Labels: model.Labels{Version: "1"}}, deb)
			if err != nil || status != want {
				t.Fatalf("got %d, %v; want %d", status, err, want)
			}
			if diff := cmp.Diff([]string{"common.debug", "shop.debug shop.stripped", "shop.dwp shop.split", "shop.dwz"}, filesByBuild(result.Builds)); diff != "" {
				t.Error(diff)
			}
			for _, build := range result.Builds {
				if build.State != model.StateReady || len(build.Labels) != 1 || lacksAFile(&build) {
					t.Errorf("got %+v", build)
				}
			}
		}
		wantShop(t, s.Client)

		_, _, err := put(t, s.Client, model.Upload{Name: "p.zip"}, testkit.Zip(testkit.Samples(t, "bin/", "shop.clash", "shop.noid")...))
		wantProblem(t, err, http.StatusConflict, "1 of 2", "p.zip/bin/shop.clash")
		noID := testkit.Sample(t, "shop.noid")
		if result, status, err := put(t, s.Client, model.Upload{Name: "shop.noid.gz"}, testkit.Gzip(noID)); err != nil || status != http.StatusOK ||
			string(result.Builds[0].ID) != hexSum(noID) {
			t.Errorf("the file that was stored beside a clash, compressed: got %+v, %d, %v", result, status, err)
		}
	}, "WHEREFROM_MAX_MEMBERS=8", "WHEREFROM_MAX_INFLATED=1MiB")
}

func TestOffers(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		offered := func(name string, id symbolize.BuildID) model.OfferedFile {
			return model.OfferedFile{Name: name, SHA256: hexSum(testkit.Sample(t, name)), BuildID: id}
		}
		putSample(t, s, "shop")
		split := putSample(t, s, "shop.split")
		if _, _, err := put(t, s.Client, model.Upload{Name: "shop.dwp", BuildID: "0123abcd"}, testkit.Sample(t, "shop.dwp")); err != nil {
			t.Fatal(err)
		}
		renamed := offered("shop", testkit.ShopID)
		renamed.Name = "till"
		missing := []model.OfferedFile{offered("shop.debug", testkit.ShopID), offered("shop", split.ID)}
		result := testkit.Must(s.Offer(t.Context(), model.Offer{
			Labels: model.Labels{Version: "2"}, Files: append([]model.OfferedFile{renamed, offered("shop.dwp", split.ID)}, missing...),
		}))
		if diff := cmp.Diff(missing, result.Missing) + cmp.Diff([]string{"shop", "shop.dwp shop.split"}, filesByBuild(result.Builds)); diff != "" {
			t.Error(diff)
		}
		if found := testkit.Must(s.Builds(t.Context(), model.BuildFilter{Labels: model.Labels{Version: "2"}, Name: "till"})).Builds; len(found) != 1 {
			t.Errorf("by the offer's name and label: got %+v", found)
		}
		if build := testkit.Must(s.AwaitBuild(t.Context(), string(split.ID))); lacksAFile(build) {
			t.Errorf("the offered .dwp is not in the index: %q", build.Hints)
		}
		_, err := s.Offer(t.Context(), model.Offer{Files: []model.OfferedFile{{Name: "a", SHA256: "abcd", BuildID: testkit.ShopID}}})
		wantProblem(t, err, http.StatusBadRequest, "SHA-256")
		_, err = s.Offer(t.Context(), model.Offer{Files: make([]model.OfferedFile, model.MaxOffered+1)})
		wantProblem(t, err, http.StatusRequestEntityTooLarge, "split it")
	})
}
