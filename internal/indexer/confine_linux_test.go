package indexer

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// TestMain lets the test program be the confined child, which prints whether it can read each argument.
func TestMain(m *testing.M) {
	if os.Args[0] != "child" {
		m.Run()
		return
	}
	for _, path := range os.Args[1:] {
		_, err := os.ReadFile(path)
		fmt.Print(err == nil, " ")
	}
}

func TestChildReadsOnlyItsFiles(t *testing.T) {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 {
		t.Skip("skipped: the kernel has no Landlock")
	}
	dir := t.TempDir()
	given, other, said := filepath.Join(dir, "given"), filepath.Join(dir, "other"), filepath.Join(dir, "said")
	for _, path := range []string{given, other} {
		if err := os.WriteFile(path, []byte("content"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out headBuffer
	cmd := &exec.Cmd{Path: ownExecutable, Args: []string{"child", given, other}, Env: []string{}, Stdin: os.Stdin, Stdout: &out, Stderr: &out}
	if err := runConfined(cmd, []string{given}); err != nil || string(out.head) != "true false " {
		t.Errorf("got %q, %v; want it to read only the first file", out.head, err)
	}
	if dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0); err != nil || dumpable != 0 {
		t.Errorf("the parent is still open to inspection: %d, %v", dumpable, err)
	}
	if err := os.WriteFile(said, out.head, 0o600); err != nil {
		t.Errorf("the parent is confined too: %v", err)
	}
}
