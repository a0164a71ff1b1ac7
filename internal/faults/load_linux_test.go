package faults

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wherefrom/wherefrom/internal/testkit"
)

// begin sends a request's header, which promises a body of this size.
func begin(t *testing.T, s *testkit.Server, line string, size int64) net.Conn {
	conn := testkit.Must(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")))
	t.Cleanup(func() { _ = conn.Close() })
	testkit.Check(conn.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", line, s.Token, size)
	return conn
}

func wantAnswer(t *testing.T, conn net.Conn, status int, word string) {
	t.Helper()
	response := testkit.Must(http.ReadResponse(bufio.NewReader(conn), nil))
	if body := testkit.Must(io.ReadAll(response.Body)); response.StatusCode != status || !bytes.Contains(body, []byte(word)) {
		t.Errorf("got %s %s, want %d with %q", response.Status, body, status, word)
	}
}

// awaitRunning waits until so many requests run beside the scrape.
func awaitRunning(t *testing.T, s *testkit.Server, count float64) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint(count, " requests run"), func() bool { return metric(t, s, "wherefrom_requests_running") == count })
}

func TestClientsThatHangUpOrTrickle(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_CLIENT_TIMEOUT=1s")
	file := shop(1).file(t, "shop")

	gone := begin(t, s, "PUT /api/v1/artifacts/shop", int64(len(file))+1)
	testkit.Must(gone.Write(file))
	testkit.Check(gone.Close())

	trickling := begin(t, s, "PUT /api/v1/artifacts/shop", int64(len(file)))
	go func() {
		for _, b := range file {
			if _, err := trickling.Write([]byte{b}); err != nil {
				return
			}
			time.Sleep(50 * time.Millisecond)
		}
	}()
	wantAnswer(t, trickling, 408, "WHEREFROM_CLIENT_TIMEOUT")
	wantAnswer(t, begin(t, s, "POST /api/v1/builds", 100), 405, "GET") // refused, and its body never comes

	awaitRunning(t, s, 0)
	wantProblem(t, shop(1).lookUp(t.Context(), s.Client), 404, "no build")
	if left := append(filesIn(filepath.Join(s.DataDir, "spool")), filesIn(filepath.Join(s.DataDir, "objects"))...); len(left) > 0 {
		t.Errorf("unfinished uploads left %q", left)
	}

	// A slow client that keeps up the pace may take longer than the timeout.
	const steps, step = 16, 128 << 10
	steady := begin(t, s, "PUT /api/v1/artifacts/shop", int64(len(file))+steps*step)
	testkit.Must(steady.Write(file))
	for range steps {
		time.Sleep(100 * time.Millisecond)
		testkit.Must(steady.Write(make([]byte, step)))
	}
	wantAnswer(t, steady, 201, "ready")

	// This one never reads its answer.
	batch := `{"addresses":[` + strings.Repeat(`"40113a",`, 100_000) + `0]}`
	testkit.Must(io.WriteString(begin(t, s, "POST /api/v1/builds/"+shop(1).id()+"/resolve", int64(len(batch))), batch))
	awaitRunning(t, s, 1)
	awaitRunning(t, s, 0)
}

func TestOverloadIsShed(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_MAX_UPLOADS=1", "WHEREFROM_MAX_LARGE_QUERIES=1", "WHEREFROM_MAX_REQUESTS=3", "WHEREFROM_QUEUE_WAIT=50ms")
	wantOK(t, shop(1).upload(t, s.Client, true))
	awaitRunning(t, s, 0) // an answer can arrive before its request has ended
	holding := []net.Conn{begin(t, s, "PUT /api/v1/artifacts/held", 100), begin(t, s, "POST /api/v1/stacks", 1<<20)}
	awaitRunning(t, s, 2)
	wantRetry(t, s, 429, "PUT", "/api/v1/artifacts/shop", shop(2).file(t, "shop"))
	wantAnswer(t, begin(t, s, "POST /api/v1/stacks", 1<<20), 429, "WHEREFROM_MAX_LARGE_QUERIES")
	wantOK(t, shop(1).lookUp(t.Context(), s.Client))

	awaitRunning(t, s, 2)
	holding = append(holding, begin(t, s, "POST /api/v1/stacks", 100))
	awaitRunning(t, s, 3)
	wantRetry(t, s, 503, "GET", addressPath(1), nil)
	wantCommand(t, s, true, "health", "ready")

	for _, conn := range holding {
		testkit.Check(conn.Close())
	}
	awaitRunning(t, s, 0)
	wantOK(t, shop(2).upload(t, s.Client, true))
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	testkit.Must(packer.Write(content))
	testkit.Check(packer.Close())
	return packed.Bytes()
}

func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	s := testkit.Serve(t, testkit.Backend{}, "WHEREFROM_MAX_INFLATED=32MiB")
	wantOK(t, shop(1).upload(t, s.Client, true))
	const memoryCap = 1 << 30
	testkit.Check(unix.Prlimit(s.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))

	wantAnswer(t, begin(t, s, "PUT /api/v1/artifacts/huge", 16<<30+1), 413, "WHEREFROM_MAX_UPLOAD")
	wantAnswer(t, begin(t, s, "POST /api/v1/reports", 16<<30+1), 413, "WHEREFROM_MAX_REPORT")
	wantAnswer(t, begin(t, s, "POST /api/v1/stacks", 1<<30), 413, "WHEREFROM_MAX_ADDRESSES")
	log := begin(t, s, "POST /api/v1/reports", 64<<20+1)
	testkit.Must(io.WriteString(log, strings.Repeat("a line of a log\n", 1000)))
	wantAnswer(t, log, 413, "WHEREFROM_MAX_TEXT_REPORT")

	nested := shop(2).file(t, "shop")
	for range 11 {
		nested = gzipped(nested)
	}
	bomb := append(gzipped(shop(2).file(t, "shop")), bytes.Repeat(gzipped(make([]byte, 1<<20)), 4096)...)
	resolve := "/api/v1/builds/" + shop(1).id() + "/resolve"
	for _, c := range []struct {
		method, path, body string
		status             int
		word               string
	}{
		{"POST", resolve, `{"addresses":[` + strings.Repeat("1,", 1_000_000) + `1]}`, 413, "WHEREFROM_MAX_ADDRESSES"},
		{"POST", "/api/v1/stacks", `{"stacks":[` + strings.Repeat("{},", 10_000_000) + `{}]}`, 413, "WHEREFROM_MAX_ADDRESSES"},
		{"POST", "/api/v1/stacks", `{"stacks":` + strings.Repeat("[", 1_000_000), 400, "depth"},
		{"PUT", "/api/v1/artifacts/nested.gz", string(nested), 413, "WHEREFROM_MAX_NESTING"},
		{"PUT", "/api/v1/artifacts/bomb.gz", string(bomb), 413, "WHEREFROM_MAX_INFLATED"},
	} {
		conn := begin(t, s, c.method+" "+c.path, int64(len(c.body)))
		go func() { _, _ = io.WriteString(conn, c.body) }() // the refusal may come first
		wantAnswer(t, conn, c.status, c.word)
	}
	if peak := memory(s, "VmHWM"); peak > 400<<20 {
		t.Errorf("the refusals took %s of memory", peak)
	}
	wantOK(t, shop(1).lookUp(t.Context(), s.Client))
}
