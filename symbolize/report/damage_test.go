package report_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/report"
)

func seedTexts(t testing.TB) []string {
	texts := []string{
		"goroutine 1 [running]:\nmain.f(...)\n\t/a.go:1\nmain.main()\n\t/a.go:2 +0x1\ncreated by main.g\n\t/a.go:3 +0x2\n",
		"thread 'a' panicked at a.rs:1:2:\nstack backtrace:\n  0: 0x5000 - a::b\n at a.rs:1:2\n  1: 0x5000 - <unknown>\n",
		"*** Exception (reporting due to +RTS -xc): (THUNK), stack trace:\n  A.b,\n  called from Main.main\n",
		"callers: [4850717 4850675 4851019]\n",
	}
	for _, c := range ledgerCases {
		texts = append(texts, ledgerText(t, c.text))
	}
	return texts
}

// checkAnyText holds that a text is either refused or answered in full, and that the answer is safe to show.
func checkAnyText(t rapid.TB, test *testing.T, library *report.Local, text string) {
	parsed, err := report.Parse(test.Context(), library, []byte(text), library.Selection())
	if err != nil {
		return
	}
	r, err := parsed.Resolve(test.Context(), library)
	if err != nil {
		t.Fatal(err)
	}
	if !json.Valid(r.AppendJSON(nil)) || strings.ContainsRune(string(r.AppendText(nil)), '\x1b') {
		t.Errorf("%s", r.AppendJSON(nil))
	}
}

func TestSplicedTexts(t *testing.T) {
	library, texts := ledgerLibrary(t, "ledger", tariffLib+".debug"), seedTexts(t)
	rapid.Check(t, func(rt *rapid.T) {
		var spliced strings.Builder
		for range rapid.IntRange(1, 6).Draw(rt, "pieces") {
			text := texts[rapid.IntRange(0, len(texts)-1).Draw(rt, "text")]
			start := rapid.IntRange(0, len(text)).Draw(rt, "start")
			spliced.WriteString(text[start:rapid.IntRange(start, len(text)).Draw(rt, "end")])
		}
		checkAnyText(rt, t, library, pastes["CRLF, BOM"](spliced.String()))
	})
}

func TestManyFramesOnOneLineAreRefused(t *testing.T) {
	library := ledgerLibrary(t, "ledger")
	for _, text := range []string{
		"Last Exception Backtrace:\n(" + strings.Repeat("0x1 ", 2000) + ")\n",
		`{"threads":[{"frames":[` + strings.Repeat("{},", 2000) + `{"imageOffset":1}]}]}`,
	} {
		if _, err := report.ParseLimited(t.Context(), library, []byte(text), report.Selection{}, 10_000); !errors.Is(err, symbolize.ErrTooLarge) {
			t.Errorf("%.30q: got %v, want a refusal", text, err)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, text := range seedTexts(f) {
		f.Add(text[:min(len(text), 1200)])
	}
	library := ledgerLibrary(f, "ledger", tariffLib+".debug")
	f.Fuzz(func(t *testing.T, text string) { checkAnyText(t, t, library, text) })
}
