package report_test

import (
	"strings"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize/report"
)

func BenchmarkText(b *testing.B) {
	library := ledgerLibrary(b, "ledger", "ledger-address", tariffLib)
	const noise = "2026-03-04T05:06:07.123Z INFO request 1234 done: GET /items/12 status=200 took=0.3s (cache miss)\n"
	for _, c := range []struct{ name, text string }{
		{"log", strings.Repeat(noise, 50000) + ledgerText(b, "glibc")},
		{"glibc", strings.Repeat(ledgerText(b, "glibc"), 10000)},
		{"sanitizer", strings.Repeat(ledgerText(b, "lsan"), 10000)},
		{"perf-script", strings.Repeat(ledgerText(b, "perf-plain"), 10000)},
		{"gdb", strings.Repeat(ledgerText(b, "gdb-named"), 10000)},
		{"go", strings.Repeat("goroutine 7 [select]:\n"+strings.Repeat("main.serve(0xc000010000)\n\t/src/main.go:12 +0x45\n", 10)+"\n", 10000)},
		{"rust", strings.Repeat("stack backtrace:\n   0:     0x559d471332da - <unknown>\n   1:     0x559d471436fa - <unknown>\n", 10000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				parsed, err := report.Parse(b.Context(), library, []byte(c.text), library.Selection())
				if err != nil {
					b.Fatal(err)
				}
				resolved, err := parsed.Resolve(b.Context(), library)
				if err != nil {
					b.Fatal(err)
				}
				resolved.AppendJSON(nil)
			}
		})
	}
}
