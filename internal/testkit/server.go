package testkit

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
)

var binary = sync.OnceValues(func() (string, error) {
	dir, err := sharedDir("bin")
	if err != nil {
		return "", err
	}
	// Without DWARF the link takes half the time.
	build := exec.Command("go", "build", "-ldflags=-w", "-buildvcs=false", "-o", dir, "github.com/wherefrom/wherefrom/cmd/wherefrom")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(dir, "wherefrom"))
})

// Binary returns the path of the wherefrom program, built once for the package's tests.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// AdminToken is the admin token of every Server.
const AdminToken = "admin-token-for-tests"

// Server is a running `wherefrom serve`, and a client that has its admin token.
type Server struct {
	*client.Client
	DataDir string
	// Env holds the settings of the next Start; of two for one name, the later wins.
	Env []string
	// Args are the program's arguments.
	Args []string

	t       testing.TB
	log     string
	running *process
}

// Serve starts a server with further settings, given as NAME=value. It ends with
// the test, and shows its log if that failed.
func Serve(t testing.TB, backend Backend, env ...string) *Server {
	t.Helper()
	s := NewServer(t, backend, env...)
	s.Start()
	return s
}

// NewServer is Serve without the Start.
func NewServer(t testing.TB, backend Backend, env ...string) *Server {
	dir := t.TempDir()
	s := &Server{Client: &client.Client{Token: AdminToken}, DataDir: filepath.Join(dir, "data"), t: t, log: filepath.Join(dir, "log")}
	own := []string{"WHEREFROM_LISTEN=127.0.0.1:0", "WHEREFROM_DATA_DIR=" + s.DataDir, "WHEREFROM_ADMIN_TOKEN=" + AdminToken}
	s.Args, s.Env = []string{"serve"}, slices.Concat(backend.Env(), own, env)
	t.Cleanup(func() {
		if s.running != nil {
			s.Kill()
			if t.Failed() {
				t.Logf("the server's log:\n%s", s.Log())
			}
		}
	})
	return s
}

// Start runs the server again after Stop or Kill, on another port.
func (s *Server) Start() {
	s.t.Helper()
	earlier := len(s.Log())
	cmd := exec.Command(Binary(s.t), s.Args...)
	cmd.Env = s.Env
	running, err := startProcess(cmd, s.log)
	if err != nil {
		s.t.Fatal(err)
	}
	s.running = running
	listening := regexp.MustCompile(`"url":"([^"]+)".*"listening"`)
	err = running.waitUntil(func() bool {
		match := listening.FindStringSubmatch(s.Log()[earlier:])
		if match != nil {
			s.URL = match[1]
		}
		return match != nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

// Stop shuts the server down, and fails the test unless it exits cleanly.
func (s *Server) Stop() {
	s.t.Helper()
	s.running.stop(syscall.SIGTERM)
	if state := s.running.cmd.ProcessState; !state.Success() {
		s.t.Fatalf("the server ended with %s", state)
	}
}

// Kill ends the server as a power cut would.
func (s *Server) Kill() { s.running.stop(os.Kill) }

// PID is the server's process ID.
func (s *Server) PID() int { return s.running.cmd.Process.Pid }

// Log returns all that the server has printed.
func (s *Server) Log() string {
	content, _ := os.ReadFile(s.log)
	return string(content)
}

// As returns a client that has another token.
func (s *Server) As(token string) *client.Client { return &client.Client{URL: s.URL, Token: token} }

// Command runs a command of the program against the server, and returns all that it printed.
func (s *Server) Command(args ...string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), Binary(s.t), args...)
	cmd.Env = []string{"WHEREFROM_URL=" + s.URL, "WHEREFROM_TOKEN=" + s.Token}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// MustUpload uploads a file and returns its build, ready.
func (s *Server) MustUpload(name string, content []byte) model.Build {
	s.t.Helper()
	result, _, err := s.Upload(s.t.Context(), model.Upload{Name: name}, bytes.NewReader(content), int64(len(content)), true)
	if err != nil {
		s.t.Fatalf("upload %s: %v", name, err)
	}
	if build := result.Builds[0]; build.State != model.StateReady {
		s.t.Fatalf("upload %s: the build is %s: %s", name, build.State, build.Error)
	}
	return result.Builds[0]
}
