package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize/report"
)

const shopBacktrace = "fatal:\n./shop[0x40118b]\n/lib/libc.so.6(+0x2724a)[0x7f08612a424a]\n./shop[0x401061]\n"

func TestReports(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testkit.Server) {
		for version, sample := range map[string]string{"1": "shop.debug", "2": "shop.noid"} {
			upload := model.Upload{Name: "shop.debug", Labels: model.Labels{Project: "shop", Version: version}}
			if _, _, err := put(t, s.Client, upload, testkit.Sample(t, sample)); err != nil {
				t.Fatal(err)
			}
		}
		t.Run("builds", func(t *testing.T) { testReportBuilds(t, s) })
		t.Run("formats", func(t *testing.T) { testReportFormats(t, s) })
		t.Run("refusals", func(t *testing.T) { testReportRefusals(t, s) })
	}, "WHEREFROM_MAX_TEXT_REPORT=16KiB", "WHEREFROM_MAX_REPORT=32KiB", "WHEREFROM_MAX_ADDRESSES=100")
}

func testReportBuilds(t *testing.T, s *testkit.Server) {
	for _, c := range []struct {
		builds     report.Selection
		want       string
		candidates int
	}{
		{report.Selection{BuildIDs: []string{strings.ToUpper(testkit.ShopID)}}, "main:24", 0},
		{report.Selection{Project: "shop", Version: "1"}, "main:24", 0},
		{report.Selection{Project: "shop", BuildIDs: []string{testkit.ShopID}}, "main:24", 0},
		{report.Selection{Project: "shop"}, "", 2},
		{report.Selection{Project: "other"}, "", 2},
		{report.Selection{BuildIDs: []string{"deadbeef"}}, "", 2},
		{report.Selection{}, "", 2},
	} {
		r := testkit.Must(s.Report(t.Context(), []byte(shopBacktrace), c.builds))
		if got := chain(r.Stacks[0].Entries[0].Location); got != c.want || len(r.Images[0].Candidates) != c.candidates || (c.want == "") != (len(r.Warnings) > 0) {
			t.Errorf("%+v: got %s", c.builds, r.AppendJSON(nil))
		}
	}
}

func testReportFormats(t *testing.T, s *testkit.Server) {
	for format, want := range map[string]string{"text": "./shop[0x40118b]\n        => main at /src/shop.c:24", "folded": ";main 1\n", "pprof": "\x1f\x8b"} {
		if got := testkit.Must(call(t, s.Client, http.MethodPost, "/reports", shopBacktrace, "build_id", testkit.ShopID, "format", format)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q in it", format, got, want)
		}
	}
}

func testReportRefusals(t *testing.T, s *testkit.Server) {
	for _, c := range []struct {
		body, format string
		status       int
		word         string
	}{
		{"all is well", "", http.StatusUnprocessableEntity, "eu-stack"},
		{"", "", http.StatusUnprocessableEntity, "perf.data"},
		{shopBacktrace, "xml", http.StatusBadRequest, "folded"},
		{strings.Repeat("log\n", 5000), "", http.StatusRequestEntityTooLarge, "WHEREFROM_MAX_TEXT_REPORT"},
		{strings.Repeat("\x00", 40000), "", http.StatusRequestEntityTooLarge, "WHEREFROM_MAX_REPORT"},
		{strings.Repeat("0x40118b\n", 101), "", http.StatusRequestEntityTooLarge, "WHEREFROM_MAX_ADDRESSES"},
	} {
		for _, size := range []int{len(c.body), 0} { // declared, and not
			body := struct{ io.Reader }{strings.NewReader(c.body)}
			wantProblem(t, s.Copy(t.Context(), io.Discard, client.ReportRequest(body, int64(size), report.Selection{}, c.format)), c.status, c.word)
		}
	}
}
