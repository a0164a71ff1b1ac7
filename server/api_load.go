package server

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
)

// LoadSettings bound what clients can make a replica hold at once. Zero is no bound.
type LoadSettings struct {
	MaxRequests     int           `default:"4096" help:"Most requests at once. More get 503."`
	MaxUploads      int           `default:"128" help:"Most uploads at once. More get 429."`
	MaxLargeQueries int           `default:"4" help:"Most queries and reports over 256 KiB at once. More get 429."`
	QueueWait       time.Duration `default:"10s" help:"How long an upload or a large query waits for its turn before 429."`
	ClientTimeout   time.Duration `default:"1m" help:"How long a client may take to send or receive each 64 KiB."`
}

const (
	largeQuery = 256 << 10
	// pace is how many bytes must move in each ClientTimeout.
	pace = 64 << 10
)

// load sheds the requests that a replica has no room for. A small query costs it two atomic additions.
type load struct {
	LoadSettings
	running          atomic.Int64
	uploads, queries gate
}

func newLoad(settings LoadSettings) *load {
	return &load{
		LoadSettings: settings,
		uploads:      gate{make(chan struct{}, settings.MaxUploads), "uploads", "WHEREFROM_MAX_UPLOADS"},
		queries:      gate{make(chan struct{}, settings.MaxLargeQueries), "large queries", "WHEREFROM_MAX_LARGE_QUERIES"},
	}
}

// isProbe holds for the requests that are neither counted nor shed, so that a busy replica is not taken for a dead one.
func isProbe(r *http.Request) bool {
	return r.Pattern == "/healthz" || r.Pattern == "/readyz" || r.Pattern == "/metrics"
}

func (l *load) check(running int64) error {
	if l.MaxRequests == 0 || running <= int64(l.MaxRequests) {
		return nil
	}
	return model.Errorf(model.ErrUnavailable, "the server is answering %d requests, the most that WHEREFROM_MAX_REQUESTS allows; try again shortly", l.MaxRequests)
}

// gateFor returns the gate that a request must pass, or nil.
func (l *load) gateFor(r *http.Request) *gate {
	switch {
	case r.Method == http.MethodPut && l.MaxUploads > 0:
		return &l.uploads
	case r.Method == http.MethodPost && l.MaxLargeQueries > 0 && (r.ContentLength > largeQuery || r.ContentLength < 0):
		return &l.queries
	}
	return nil
}

// gate bounds one kind of costly request.
type gate struct {
	inside        chan struct{}
	what, setting string
}

func (g *gate) enter(r *http.Request, wait time.Duration) error {
	select {
	case g.inside <- struct{}{}:
		return nil
	default:
	}
	select {
	case g.inside <- struct{}{}:
		return nil
	case <-time.After(wait):
	case <-r.Context().Done():
	}
	return model.Errorf(model.ErrBusy, "the server is busy with %d %s, the most that %s allows; try again shortly", cap(g.inside), g.what, g.setting)
}

func (g *gate) leave() { <-g.inside }

// pacedBody cuts off a client that trickles. Only the time spent waiting for it counts.
type pacedBody struct {
	io.ReadCloser
	w *reply
	// waited and got are since the last full pace.
	waited time.Duration
	got    int
	ended  bool
}

var errTooSlow = errors.New("it came slower than the server's WHEREFROM_CLIENT_TIMEOUT allows")

// paceBody sets a deadline at once, since net/http reads the body of a refused request too.
func (w *reply) paceBody(r *http.Request, start time.Time) {
	if w.patience > 0 && r.ContentLength != 0 {
		_ = http.NewResponseController(w.ResponseWriter).SetReadDeadline(start.Add(w.patience))
		w.body = pacedBody{ReadCloser: r.Body, w: w}
		r.Body = &w.body
	}
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.ended {
		return b.ReadCloser.Read(p) // net/http has lifted the deadline, and a new one would end the request
	}
	start := time.Now()
	_ = http.NewResponseController(b.w.ResponseWriter).SetReadDeadline(start.Add(b.w.patience - b.waited))
	n, err := b.ReadCloser.Read(p)
	if b.ended = err != nil; b.ended {
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = errTooSlow
		}
		return n, err
	}
	b.waited += time.Since(start)
	if b.got += n; b.got >= pace {
		b.waited, b.got = 0, 0
	}
	return n, nil
}

// writeStep is the most that is written under one deadline.
const writeStep = 4 * pace

// allowWrite gives the client the time to take one step.
func (w *reply) allowWrite() {
	if w.patience > 0 {
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.patience * (writeStep / pace)))
	}
}
