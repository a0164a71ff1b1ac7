package server_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
)

func TestListBuilds(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		content := testkit.Sample(t, "shop.noid")
		for _, upload := range []model.Upload{
			{Name: "Till_1", BuildID: "aaaa0001", Labels: model.Labels{Project: "till", Version: "1", Commit: "c1"}},
			{Name: "libpay.so.debug", BuildID: "bbbb0002", Labels: model.Labels{Project: "till", Version: "1"}},
			{Name: "libpay.so.debug", BuildID: "bbbb0002", Labels: model.Labels{Project: "web", Version: "2"}},
			{Name: "tillx1", BuildID: "cccc0003", Labels: model.Labels{Project: "till", Version: "2"}},
		} {
			if _, _, err := put(t, s.Client, upload, content); err != nil {
				t.Fatal(err)
			}
		}
		for filter, want := range map[model.BuildFilter]string{
			{}:                                      "[cccc0003 bbbb0002 aaaa0001]",
			{Limit: 1}:                              "[cccc0003 bbbb0002 aaaa0001]",
			{Labels: model.Labels{Project: "web"}}:  "[bbbb0002]",
			{Labels: model.Labels{Commit: "c1"}}:    "[aaaa0001]",
			{Labels: model.Labels{Project: "none"}}: "[]",
			{Name: "libpay.so"}:                     "[bbbb0002]",
			{Search: "ILL_"}:                        "[aaaa0001]",
			{Search: "CCCC"}:                        "[cccc0003]",
			{Labels: model.Labels{Project: "till", Version: "2"}}: "[cccc0003]",
		} {
			var ids []symbolize.BuildID
			for page := filter; ; {
				list := testkit.Must(s.Builds(t.Context(), page))
				for _, build := range list.Builds {
					ids = append(ids, build.ID)
				}
				if page.After = list.Next; list.Next == "" {
					break
				}
			}
			if fmt.Sprint(ids) != want {
				t.Errorf("%#v: got %v, want %s", filter, ids, want)
			}
		}
		_, err := s.Builds(t.Context(), model.BuildFilter{After: "x"})
		wantProblem(t, err, 400, "cursor")
	})
}

func TestDeleteBuild(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		putSample(t, s, "shop")
		wantShop(t, s.Client)
		if err := s.DeleteBuild(t.Context(), testkit.ShopID); err != nil {
			t.Fatal(err)
		}
		_, err := s.Resolve(t.Context(), testkit.ShopID, model.ResolveRequest{Addresses: symbolize.AddressList{1}})
		wantProblem(t, err, 404, testkit.ShopID)
		wantProblem(t, s.DeleteBuild(t.Context(), testkit.ShopID), 404, testkit.ShopID)

		// This is the remedy that a clash names.
		if build := putSample(t, s, "shop.clash"); !slices.EqualFunc(build.Artifacts, []string{"shop.clash"}, func(a model.Artifact, name string) bool { return a.Name == name }) {
			t.Errorf("got the files %+v, want only the new one", build.Artifacts)
		}
	})
}
