package testkit

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Fault is how a Proxy misbehaves.
type Fault int32

// The faults.
const (
	NoFault Fault = iota
	// Down closes every connection.
	Down
	// Silent keeps connections open and passes nothing on.
	Silent
	// Slow delays each packet.
	Slow
	// Erring answers each HTTP request with a 500.
	Erring
)

// Proxy passes TCP connections on to a server that a test started, with a fault.
type Proxy struct {
	// URL is the target's, leading through the proxy.
	URL string

	fault  atomic.Int32
	onSend atomic.Pointer[func()]

	mu   sync.Mutex
	open map[net.Conn]bool
}

// NewProxy listens on loopback until the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	parsed, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{URL: strings.Replace(target, parsed.Host, listener.Addr().String(), 1), open: map[net.Conn]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		p.Set(Down)
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go p.serve(near, parsed.Host)
		}
	}()
	return p
}

// Set changes the fault. Connections survive only the start of Silent or Slow, and the end of Slow.
func (p *Proxy) Set(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if before := Fault(p.fault.Swap(int32(fault))); fault == Down || fault == Erring || before == Silent {
		for conn := range p.open {
			_ = conn.Close()
		}
	}
}

// OnSend has each packet from a client reported once the server has it.
func (p *Proxy) OnSend(report func()) { p.onSend.Store(&report) }

func (p *Proxy) serve(near net.Conn, target string) {
	p.mu.Lock()
	p.open[near] = true
	fault := Fault(p.fault.Load())
	p.mu.Unlock()
	defer func() {
		_ = near.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, near)
	}()
	switch fault {
	case Down:
	case Erring:
		if request, err := http.ReadRequest(bufio.NewReader(near)); err == nil {
			_, _ = io.Copy(io.Discard, request.Body)
			fmt.Fprint(near, "HTTP/1.1 500 Internal Server Error\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
		}
	default:
		if far, err := net.Dial("tcp", target); err == nil {
			go p.pass(near, far, false)
			p.pass(far, near, true)
		}
	}
}

func (p *Proxy) pass(to, from net.Conn, fromClient bool) {
	defer to.Close()
	packet := make([]byte, 64<<10)
	for {
		n, err := from.Read(packet)
		if err != nil {
			return
		}
		switch Fault(p.fault.Load()) {
		case Silent:
			continue
		case Slow:
			time.Sleep(200 * time.Millisecond)
		}
		if _, err := to.Write(packet[:n]); err != nil {
			return
		}
		if report := p.onSend.Load(); fromClient && report != nil {
			(*report)()
		}
	}
}
