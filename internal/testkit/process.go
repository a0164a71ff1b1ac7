package testkit

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// shared is what the tests of one package have in common.
var shared struct {
	dir      string
	mu       sync.Mutex
	cleanups []func()
}

// Main runs a package's tests, then stops the servers that they shared. A package
// that uses Binary, Serve or a back end calls it from its TestMain.
func Main(m *testing.M) {
	var err error
	if shared.dir, err = os.MkdirTemp("", "wherefrom-test-"); err == nil {
		err = os.Chmod(shared.dir, 0o711) // Postgres may run as another user
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared.dir)
	m.Run()
	for _, cleanup := range slices.Backward(shared.cleanups) {
		cleanup()
	}
}

func sharedDir(name string) (string, error) {
	if shared.dir == "" {
		panic("the package's TestMain must call testkit.Main")
	}
	dir := filepath.Join(shared.dir, name)
	return dir, os.Mkdir(dir, 0o700)
}

func afterAllTests(cleanup func()) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.cleanups = append(shared.cleanups, cleanup)
}

// process is a running program whose output goes to a file.
type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func startProcess(cmd *exec.Cmd, log string) (*process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	p := &process{cmd, log, make(chan struct{})}
	started := make(chan error)
	go func() {
		endWithThread(cmd)
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait()
			close(p.exited)
		}
	}()
	return p, <-started
}

func (p *process) output() string {
	content, _ := os.ReadFile(p.log)
	return string(content)
}

// waitUntil polls ready, and gives up when the process exits or after two minutes.
func (p *process) waitUntil(ready func() bool) error {
	timeout := time.After(2 * time.Minute)
	for !ready() {
		select {
		case <-p.exited:
			return fmt.Errorf("%s exited:\n%s", p.cmd.Path, p.output())
		case <-timeout:
			return fmt.Errorf("%s did not get ready:\n%s", p.cmd.Path, p.output())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// stop sends a signal and waits for the end.
func (p *process) stop(signal os.Signal) {
	if p.cmd.Process.Signal(signal) != nil {
		_ = p.cmd.Process.Kill() // it has exited, or this is Windows
	}
	<-p.exited
}

// SeaweedFS also listens this far above each of its ports.
const grpcPortOffset = 10_000

// freePortPairs returns loopback ports that are free, as are those grpcPortOffset
// above them. All are below the range that outgoing connections take theirs from.
func freePortPairs(count int) ([]int, error) {
	var ports []int
	for range 1000 {
		port, free := 10_000+rand.IntN(10_000), true
		for _, candidate := range []int{port, port + grpcPortOffset} {
			if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(candidate)); err == nil {
				defer listener.Close()
			} else {
				free = false
			}
		}
		if free {
			ports = append(ports, port)
		}
		if len(ports) == count {
			return ports, nil
		}
	}
	return nil, errors.New("no free ports on 127.0.0.1")
}

// Eventually fails the test unless the condition comes to hold within a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
