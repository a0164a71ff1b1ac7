// Package testkit gives tests the programs, servers and files that they need.
package testkit

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

// Missing skips a test that lacks something, or fails it where WHEREFROM_TEST_REQUIRE is set, as in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("WHEREFROM_TEST_REQUIRE") != "" {
		t.Fatalf("%s is required but not installed", what)
	}
	t.Skipf("skipped: %s is not installed", what)
}

// Program is the path of the first of these programs that is installed.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0])
	return ""
}

// LLVM is the path of one of LLVM's programs, such as clang or llvm-symbolizer.
func LLVM(t testing.TB, name string) string {
	t.Helper()
	return Program(t, name+"-22")
}

// Run runs a program in a folder and gives its output. The test fails if the program does.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "DEBUGINFOD_URLS=")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

// ReadFixture reads a file, and unpacks it if its name ends in .xz.
func ReadFixture(t testing.TB, path string) []byte {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	var content io.Reader = file
	if strings.HasSuffix(path, ".xz") {
		if content, err = xz.NewReader(bufio.NewReader(file)); err != nil {
			t.Fatal(err)
		}
	}
	data, err := io.ReadAll(content)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Fixture unpacks an .xz file into a temporary folder and gives its new path.
func Fixture(t testing.TB, path string) string {
	t.Helper()
	plain := filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(path), ".xz"))
	if err := os.WriteFile(plain, ReadFixture(t, path), 0o700); err != nil {
		t.Fatal(err)
	}
	return plain
}
