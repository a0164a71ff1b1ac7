package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

const shopPath = "/builds/" + testkit.ShopID

func TestLookups(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		putSample(t, s, "shop")
		t.Run("spellings", func(t *testing.T) { testSpellings(t, s) })
		t.Run("options", func(t *testing.T) { testResolveOptions(t, s) })
		t.Run("batch", func(t *testing.T) { testBatch(t, s) })
		t.Run("bad requests", func(t *testing.T) { testBadLookups(t, s) })
		t.Run("stacks", func(t *testing.T) { testStacks(t, s) })
		t.Run("symbols", func(t *testing.T) { testSymbols(t, s) })
	}, "WHEREFROM_MAX_ADDRESSES=20000")
}

func testSpellings(t *testing.T, s *testkit.Server) {
	want := locate(t, s.Client, testkit.ShopID, testkit.ShopInlined)
	for _, path := range []string{
		shopPath + "/addresses/0x40113a",
		"/builds/5109C0DE-5109-C0DE-5109-C0DE5109C0DE/addresses/000000000040113A",
		shopPath + "00000000/addresses/40113a",
		shopPath + "/addresses/40113a/",
	} {
		got, err := client.Call[symbolize.Location](t.Context(), s.Client, client.Request{Method: http.MethodGet, Path: path})
		if err != nil || !cmp.Equal(*got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", path, got, err, want)
		}
	}
	for _, body := range []string{
		`{"addresses":["0x40113a"]}`,
		"\ufeff{\r\n  \"addresses\" : [\r\n \"0X40113A\"\r\n ]\r\n}\r\n",
		`{"addresses":[4198714],"load_bias":"0"}`,
		`{"return_addresses":false,"addresses":["40113a"]}`,
		`{"addresses":["40113a"],"load_bias":null,"return_addresses":null}`,
		`{"addresses":["40113a"],"comment":{"load_bias":1},"payload":[]}`,
	} {
		var got struct{ Results []symbolize.Location }
		answer, err := call(t, s.Client, http.MethodPost, shopPath+"/resolve", body)
		if err != nil || json.Unmarshal([]byte(answer), &got) != nil || !cmp.Equal(got.Results, []symbolize.Location{want}) {
			t.Errorf("%q: got %s, %v", body, answer, err)
		}
	}
	if text := testkit.Must(call(t, s.Client, http.MethodGet, shopPath+"/addresses/40113a", "", "format", "text")); !strings.Contains(text, "cost at /src/shop.c:11:24") {
		t.Errorf("got the text %q", text)
	}
}

func testResolveOptions(t *testing.T, s *testkit.Server) {
	const bias = 0x7f0000000000
	// 0x401126 is total's first byte, so a call before it is not total's.
	got := testkit.Must(s.Resolve(t.Context(), testkit.ShopID, model.ResolveRequest{
		Addresses: symbolize.AddressList{bias + testkit.ShopReturn, bias + 0x401126, 16}, ReturnAddresses: true, LoadBias: bias,
	}))
	if chain(got[0]) != "main:24" || got[0].Address != bias+testkit.ShopReturn || strings.Contains(chain(got[1]), "total") || got[2].Status != symbolize.StatusNotFound {
		t.Errorf("got %+v", got)
	}
	for _, flag := range []string{"return_address", "return_addresses"} {
		if answer := testkit.Must(call(t, s.Client, http.MethodGet, shopPath+"/addresses/401126", "", flag, "true")); strings.Contains(answer, "total") {
			t.Errorf("%s: got %s", flag, answer)
		}
	}
	_, err := call(t, s.Client, http.MethodPost, shopPath+"/resolve", `{"addresses":["1"]}`, "load_bias", "1000")
	wantProblem(t, err, 400, "in the body")
}

// testBatch asks for more than one buffer's worth.
func testBatch(t *testing.T, s *testkit.Server) {
	addresses := slices.Repeat(symbolize.AddressList{testkit.ShopInlined, testkit.ShopReturn}, 10_000)
	got := testkit.Must(s.Resolve(t.Context(), testkit.ShopID, model.ResolveRequest{Addresses: addresses}))
	if len(got) != len(addresses) {
		t.Fatalf("got %d results for %d addresses", len(got), len(addresses))
	}
	for i, location := range got {
		if want := [...]string{"cost:11 total:17", "main:24"}[i%2]; chain(location) != want {
			t.Fatalf("result %d is %q, want %q", i, chain(location), want)
		}
	}
	_, err := s.Resolve(t.Context(), testkit.ShopID, model.ResolveRequest{Addresses: append(addresses, 1)})
	wantProblem(t, err, 413, "WHEREFROM_MAX_ADDRESSES")
	if answer := testkit.Must(call(t, s.Client, http.MethodPost, shopPath+"/resolve", `{"addresses":[]}`)); answer != `{"results":[]}`+"\n" {
		t.Errorf("no addresses: got %q", answer)
	}
}

func testBadLookups(t *testing.T, s *testkit.Server) {
	for _, c := range []struct {
		method, path, body string
		status             int
		word               string
	}{
		{"GET", shopPath + "/addresses/0xzz", "", 400, "0xzz"},
		{"GET", shopPath + "/addresses/1?load_bias=q", "", 400, "load_bias"},
		{"GET", "/builds/0123abcd/addresses/1", "", 404, "0123abcd"},
		{"GET", "/builds/a%00b/addresses/1", "", 400, "build ID"},
		{"GET", shopPath + "/symbols?limit=5000", "", 400, "limit"},
		{"GET", shopPath + "/resolve", "", 405, "POST"},
		{"GET", "/nothing", "", 404, "/nothing"},
		{"POST", shopPath + "/resolve", `{"addresses":["1","main"]}`, 400, "main"},
		{"POST", shopPath + "/resolve", `{"addresses":["10000000000000000"]}`, 400, "10000000000000000"},
		{"POST", shopPath + "/resolve", `{"addresses":[-1]}`, 400, "-1"},
		{"POST", shopPath + "/resolve", `{"addresses":["1"],"loadbias":"1"}`, 400, "loadbias"},
		{"POST", shopPath + "/resolve", `{"addresses":["1"],"return_addresses":1}`, 400, "return_addresses"},
		{"POST", shopPath + "/resolve", `{"addresses":["1"]`, 400, "JSON"},
		{"POST", shopPath + "/resolve", `{}`, 400, "addresses"},
		{"POST", shopPath + "/resolve", ``, 400, "empty"},
		{"POST", "/stacks", `{"stacks":[{"addresses":["nope"]}]}`, 400, "nope"},
		{"POST", "/stacks", `{"pid":1,"stacks":[{"addresses":["nope"]}]}`, 400, "nope"},
		{"POST", "/stacks", `{"images":[{"path":"a","imageBase":"1"}],"stacks":[]}`, 400, "imageBase"},
		{"POST", "/stacks", `{"stacks":[{"addresses":["1"],"return_addresses":true}]}`, 400, "return_addresses"},
		{"POST", "/stacks", `{"load_bias":"1","stacks":[]}`, 400, "load_bias"},
		{"POST", "/stacks", `{"threads":[]}`, 400, "no stacks"},
		{"PUT", "/artifacts", "x", 400, "no name"},
	} {
		_, err := call(t, s.Client, c.method, c.path, c.body)
		wantProblem(t, err, c.status, c.word)
	}
}

func testStacks(t *testing.T, s *testkit.Server) {
	body := fmt.Sprintf(`{
		"pid": 7, "start_time": 0,
		"images": [{"build_id": %q, "path": "/bin/shop"}, {"build_id": "0123abcd", "base": "0x7f0000", "start": "0x7f0000", "end": "0x7f8000"}],
		"stacks": [{"thread": 8, "addresses": ["0x40113a", "0x40118b", "0x7f1000"]}]}`, testkit.ShopID)
	var report stack.Report
	if err := json.Unmarshal([]byte(testkit.Must(call(t, s.Client, http.MethodPost, "/stacks", body))), &report); err != nil {
		t.Fatal(err)
	}
	entries := report.Stacks[0].Entries
	if len(entries) != 3 || chain(entries[0].Location) != "cost:11 total:17" || chain(entries[1].Location) != "main:24" ||
		entries[2].Status != symbolize.StatusUnknownBuild {
		t.Errorf("got %+v", entries)
	}
}

func testSymbols(t *testing.T, s *testkit.Server) {
	var names []string
	for after := "0"; after != ""; {
		page := testkit.Must(s.Symbols(t.Context(), testkit.ShopID, client.Query("file", "/src/shop.c", "limit", "2", "after", after)))
		for _, symbol := range page.Symbols {
			names = append(names, fmt.Sprint(symbol.Name, " ", symbol.Address, " ", symbol.Size))
		}
		after = page.Next
	}
	if want := []string{"total 0x401126 55", "main 0x40115d 75", "orders 0x40401c 4"}; !slices.Equal(names, want) { // from nm -S
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestTooManyImagesAreRefused(t *testing.T) {
	body := `{"stacks":[],"images":[` + strings.Repeat("{},", 1<<17) + `{}]}`
	_, err := call(t, testkit.Serve(t, testkit.Backend{}).Client, http.MethodPost, "/stacks", body)
	wantProblem(t, err, http.StatusRequestEntityTooLarge, "131073 images")
}
