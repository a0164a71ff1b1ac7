package testkit

import (
	_ "embed" // for loopbackSource
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

//go:embed testdata/loopback.c
var loopbackSource []byte

// Debuginfod runs elfutils' server on a folder until the test ends, and returns its URL once it
// has the debug files of these builds.
func Debuginfod(t testing.TB, folder string, ids ...string) string {
	t.Helper()
	program := Program(t, "debuginfod")
	dir := Folder(t, Entry{"loopback.c", loopbackSource})
	Run(t, dir, Program(t, "gcc"), "-shared", "-fPIC", "loopback.c", "-o", "loopback.so")
	ports, err := freePortPairs(1)
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(ports[0])
	cmd := exec.Command(program, "--port", port, "--database", filepath.Join(dir, "db"), "--scan-file-dir", folder)
	cmd.Env = []string{"LD_PRELOAD=" + filepath.Join(dir, "loopback.so"), "HOME=" + dir, "TMPDIR=" + dir}
	running, err := startProcess(cmd, filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { running.stop(os.Kill) })
	url := "http://127.0.0.1:" + port
	for _, id := range ids {
		err := running.waitUntil(func() bool {
			response, err := http.Get(url + "/buildid/" + id + "/debuginfo")
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return url
}
