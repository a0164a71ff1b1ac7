package ocaml_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
	"github.com/wherefrom/wherefrom/symbolize/internal/oracle"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func loadFixture(t testing.TB, name string) *index.Index {
	t.Helper()
	return oracle.LoadBytes(t, testkit.ReadFixture(t, "testdata/"+name+".xz"))
}

func loadFiles(t testing.TB, dir string, names ...string) *index.Index {
	t.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return oracle.Load(t, paths...)
}

func locate(t testing.TB, ix *index.Index, address symbolize.Address, isReturn bool) *symbolize.Location {
	t.Helper()
	return must(ix.Locate(t.Context(), index.Query{Address: address, Return: isReturn}))(t)
}

func decodeLines[T any](t testing.TB, text []byte) []T {
	t.Helper()
	var rows []T
	for line := range bytes.Lines(text) {
		var row T
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		t.Fatal("there are no rows to check")
	}
	return rows
}

// workspace is a new folder with copies of the files that match some patterns.
func workspace(t testing.TB, patterns ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, pattern := range patterns {
		for _, path := range must(filepath.Glob(pattern))(t) {
			writeFile(t, dir, filepath.Base(path), string(testkit.ReadFixture(t, path)))
		}
	}
	return dir
}

func writeFile(t testing.TB, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// oneBuild is a library that answers every ID with one index.
type oneBuild struct{ *index.Index }

func (b oneBuild) Open(context.Context, string) (*stack.Build, error) {
	return &stack.Build{ID: "0123abcd", Index: b.Index}, nil
}

// sameCalls compares frames in what a runtime knows of them: the span, and the name if it has one.
func sameCalls(want, got []symbolize.Frame) bool {
	for i := range min(len(want), len(got)) {
		w, g := want[i], got[i]
		if w.Span.EndLine == 0 && g.Origin == "ocaml-events" { // before 5.2 the runtime does not print the end that it has
			w.Span.EndLine, w.Span.EndColumn = g.Span.EndLine, g.Span.EndColumn
		}
		if w.Span != g.Span || w.Name != "" && w.Name != g.Name || g.Inlined != (i < len(got)-1) {
			return false
		}
	}
	return len(want) == len(got)
}
