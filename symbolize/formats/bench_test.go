package formats_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
)

// eachFile benchmarks the files that WHEREFROM_BENCH_FILES lists, in the form of PATH.
func eachFile(b *testing.B, run func(b *testing.B, path string)) {
	for _, path := range filepath.SplitList(os.Getenv("WHEREFROM_BENCH_FILES")) {
		b.Run(filepath.Base(path), func(b *testing.B) { run(b, path) })
	}
}

func BenchmarkIndex(b *testing.B) {
	eachFile(b, func(b *testing.B, path string) {
		for b.Loop() {
			if _, err := formats.Index(io.Discard, []string{path}, formats.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkFirstSearch searches an index whose cache is empty.
func BenchmarkFirstSearch(b *testing.B) {
	eachFile(b, func(b *testing.B, path string) {
		var stored bytes.Buffer
		if _, err := formats.Index(&stored, []string{path}, formats.Options{}); err != nil {
			b.Fatal(err)
		}
		for b.Loop() {
			ix, err := index.Load(bytes.NewReader(stored.Bytes()), int64(stored.Len()))
			if err == nil {
				_, err = ix.Search(b.Context(), index.SearchQuery{Text: "main", Limit: 100})
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkStack resolves 30 addresses and writes them as JSON.
func BenchmarkStack(b *testing.B) {
	eachFile(b, func(b *testing.B, path string) {
		ix, queries := oracle.Load(b, path), make([]index.Query, 30)
		var code symbolize.Range
		for _, r := range ix.Summary().Code {
			if r.Size() > code.Size() {
				code = r
			}
		}
		var out []byte
		for b.Loop() {
			for i := range queries {
				queries[i].Address = code.Start + symbolize.Address(rand.Uint64N(code.Size()))
			}
			results, err := ix.Resolve(b.Context(), queries)
			if err != nil {
				b.Fatal(err)
			}
			out = out[:0]
			for i := range queries {
				out = results.AppendJSON(out, i, queries[i].Address)
			}
		}
	})
}
