package server_test

import (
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
	token := testkit.Must(a.CreateToken(t.Context(), "reader", model.ScopeRead))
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
