package server

import (
	"context"
	"net"
	"net/http"
	"time"
)

// NewHTTPServer returns a server for the routes, to be run on a Listener. It
// bounds no request's duration, since an upload may take hours.
func (s *Service) NewHTTPServer() *http.Server {
	return &http.Server{
		Handler:           s.Handler(),
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
}

type connKey struct{}

// Listener lets a reply go out in one system call. net/http would send the first
// 4 KiB of a resolved stack apart from the rest, which costs both ends a wake-up.
type Listener struct{ *net.TCPListener }

// Accept implements net.Listener.
func (l Listener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &gatheringConn{TCPConn: conn}, nil
}

type gatheringConn struct {
	*net.TCPConn
	gathered *buffer // nil unless gather is running
}

func (c *gatheringConn) Write(p []byte) (int, error) {
	if c.gathered != nil {
		return c.gathered.Write(p)
	}
	return c.TCPConn.Write(p)
}

// gather sends all that write writes at once.
func (c *gatheringConn) gather(write func() error) error {
	gathered := newBuffer()
	defer gathered.free()
	c.gathered = gathered
	err := write()
	if c.gathered = nil; err == nil {
		_, err = c.TCPConn.Write(gathered.b)
	}
	return err
}
