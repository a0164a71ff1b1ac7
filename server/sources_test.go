package server_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
)

func TestSources(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		putSample(t, s, "shop")
		ci := s.As(testkit.Must(s.CreateToken(t.Context(), "ci", model.ScopeUpload)).Secret)
		content := append([]byte("\ufeff"), testkit.Must(os.ReadFile("../internal/testkit/testdata/shop.c"))...)
		hash := fmt.Sprintf("%x", sha256.Sum256(content))
		const build = "/builds/" + testkit.ShopID
		offer := func(hash string, wanted ...string) {
			t.Helper()
			files := []model.SourceFile{{Path: "app/shop.c", SHA256: hash}, {Path: ".env"}}
			got := testkit.Must(ci.OfferSources(t.Context(), testkit.ShopID, model.SourceOffer{Root: "/elsewhere", Files: files}))
			if diff := cmp.Diff(&model.SourceReceipt{Matched: 1, Wanted: append([]string{}, wanted...)}, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		}

		wantProblem(t, ci.PutSource(t.Context(), hash, content), http.StatusNotFound, "offer it first")
		offer("", "app/shop.c")
		offer(hash, "app/shop.c")
		_, err := call(t, s.Client, "GET", build+"/source", "", "path", "/src/shop.c")
		wantProblem(t, err, http.StatusNotFound, "--source-root")
		wantProblem(t, ci.PutSource(t.Context(), hash, content[1:]), http.StatusBadRequest, "SHA-256")
		if err := ci.PutSource(t.Context(), hash, content); err != nil {
			t.Fatal(err)
		}
		offer(hash)

		if got := testkit.Must(call(t, s.Client, "GET", build+"/source", "", "path", "/src/./shop.c")); got != string(content) {
			t.Errorf("got the source %q", got)
		}
		for _, path := range []string{"/source", "/sources"} {
			_, err = call(t, ci, "GET", build+path, "", "path", "/src/shop.c")
			wantProblem(t, err, http.StatusForbidden)
		}

		// Another build of the same file needs no content.
		other := putSample(t, s, "shop.noid")
		receipt := testkit.Must(ci.OfferSources(t.Context(), string(other.ID), model.SourceOffer{Files: []model.SourceFile{{Path: "shop.c", SHA256: hash}}}))
		if receipt.Matched != 1 || len(receipt.Wanted) != 0 {
			t.Errorf("got %+v, want one match and nothing to send", receipt)
		}
	})
}
