package server

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// reply is a response in the making.
type reply struct {
	http.ResponseWriter
	// status is 0 until the header is sent.
	status int
	// text says that the request has ?format=text.
	text  bool
	token *model.Token
	// conn is nil under TLS, and on any other listener than Listener.
	conn *gatheringConn
	// id is an array so that the header can share it.
	id [1]string
	// patience is LoadSettings.ClientTimeout.
	patience time.Duration
	body     pacedBody
}

func (w *reply) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *reply) Write(p []byte) (written int, err error) {
	if w.status == 0 {
		w.status = http.StatusOK
	}
	for step := range slices.Chunk(p, writeStep) {
		w.allowWrite()
		n, err := w.ResponseWriter.Write(step)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// ReadFrom keeps sendfile for downloads, which sees through one limit and no more.
func (w *reply) ReadFrom(r io.Reader) (written int64, err error) {
	if w.status == 0 {
		w.status = http.StatusOK
	}
	rest, limited := r.(*io.LimitedReader)
	if !limited {
		rest = &io.LimitedReader{R: r, N: math.MaxInt64}
	}
	for n := int64(writeStep); n == writeStep && err == nil; written, rest.N = written+n, rest.N-n {
		w.allowWrite()
		n, err = io.Copy(w.ResponseWriter, io.LimitReader(rest.R, min(rest.N, writeStep)))
	}
	return written, err
}

const requestIDHeader = "X-Request-Id"

// identify gives the request an ID for the log: that of a proxy in front if it is a plain one.
func (w *reply) identify(r *http.Request) {
	const plain = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_.:="
	if given := r.Header[requestIDHeader]; len(given) > 0 && given[0] != "" && len(given[0]) <= 128 && strings.Trim(given[0], plain) == "" {
		w.id[0] = given[0]
	} else {
		w.id[0] = strconv.FormatUint(rand.Uint64()|1<<63, 16)
	}
	w.Header()[requestIDHeader] = w.id[:]
}

// Unwrap is for http.ResponseController.
func (w *reply) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// finalWriter is a writer that gains from knowing which write is the last.
type finalWriter interface{ writeFinal(p []byte) error }

// writeFinal gives a body that comes in one piece a length. Chunks would cost another packet.
func (w *reply) writeFinal(p []byte) error {
	if w.status == 0 {
		return w.sendBytes(http.StatusOK, p)
	}
	_, err := w.Write(p)
	return err
}

// Header values are shared, so that the hot routes allocate none.
var (
	typeJSON    = []string{"application/json"}
	typeProblem = []string{"application/problem+json"}
	typeText    = []string{"text/plain; charset=utf-8"}
	noSniff     = []string{"nosniff"}
)

// setType declares the body as text if that was asked for, and else as the given type of JSON.
func (w *reply) setType(jsonType []string) {
	header := w.Header()
	header["Content-Type"], header["X-Content-Type-Options"] = jsonType, noSniff
	if w.text {
		header["Content-Type"] = typeText
	}
}

// answer is a value with a person's view. It is sent as JSON by its AppendJSON
// method if it has one, and else by reflection.
type answer interface{ AppendText(dst []byte) []byte }

// send answers in the format that was asked for.
func (w *reply) send(status int, value answer) error {
	buffer := newBuffer()
	defer buffer.free()
	if w.text {
		buffer.b = value.AppendText(buffer.b)
	} else if fast, ok := value.(interface{ AppendJSON(dst []byte) []byte }); ok {
		buffer.b = append(fast.AppendJSON(buffer.b), '\n')
	} else if err := buffer.encode(value); err != nil {
		return err
	}
	w.setType(typeJSON)
	return w.sendBytes(status, buffer.b)
}

func (w *reply) sendBytes(status int, body []byte) error {
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	if w.conn == nil || len(body) < 2<<10 || len(body) > largestPooled/2 {
		_, err := w.Write(body)
		return err
	}
	return w.conn.gather(func() error {
		if _, err := w.Write(body); err != nil {
			return err
		}
		return http.NewResponseController(w.ResponseWriter).Flush()
	})
}

var statuses = []struct {
	category error
	status   int
}{
	{model.ErrUnavailable, http.StatusServiceUnavailable},
	{model.ErrIndexing, http.StatusServiceUnavailable},
	{model.ErrBusy, http.StatusTooManyRequests},
	{errTooSlow, http.StatusRequestTimeout},
	{errWrongReplica, http.StatusMisdirectedRequest},
	{model.ErrUnauthenticated, http.StatusUnauthorized},
	{model.ErrForbidden, http.StatusForbidden},
	{model.ErrNotFound, http.StatusNotFound},
	{errMethod, http.StatusMethodNotAllowed},
	{model.ErrConflict, http.StatusConflict},
	{symbolize.ErrTooLarge, http.StatusRequestEntityTooLarge},
	{symbolize.ErrUnsupported, http.StatusUnsupportedMediaType},
	{symbolize.ErrDamaged, http.StatusUnprocessableEntity},
	{symbolize.ErrInvalid, http.StatusBadRequest},
}

// ProblemOf returns what a user is told of an error. Causes inside the service go only to the log.
func ProblemOf(err error) *model.Problem {
	status, detail := http.StatusInternalServerError, "the server failed; its log has the cause"
	for _, entry := range statuses {
		if errors.Is(err, entry.category) {
			status, detail = entry.status, err.Error()
			break
		}
	}
	if outage, ok := errors.AsType[*model.Outage](err); ok {
		detail = outage.Part + " is unavailable; try again shortly"
	}
	return &model.Problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

func (w *reply) problem(err error) {
	problem := ProblemOf(err)
	switch problem.Status {
	case http.StatusUnauthorized:
		w.Header()["Www-Authenticate"] = []string{`Bearer realm="wherefrom"`, `Basic realm="wherefrom"`}
	case http.StatusInternalServerError:
		problem.Detail += ", under the request ID " + w.id[0]
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "2")
	}
	buffer := newBuffer()
	defer buffer.free()
	if w.text {
		buffer.b = append(append(buffer.b, symbolize.Printable(problem.Detail)...), '\n')
	} else {
		_ = buffer.encode(problem) // strings and a number always encode
	}
	w.setType(typeProblem)
	_ = w.sendBytes(problem.Status, buffer.b) // a client that has left cannot be told
}

// largestPooled is the size of the largest buffer that is kept for another request.
const largestPooled = 512 << 10

// buffer is pooled memory for one request or response body.
type buffer struct{ b []byte }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) free() {
	if cap(b.b) <= largestPooled {
		b.b = b.b[:0]
		buffers.Put(b)
	}
}

func (b *buffer) Write(p []byte) (int, error) {
	b.b = append(b.b, p...)
	return len(p), nil
}

func (b *buffer) encode(value any) error {
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false) // C++ names stay readable in a terminal
	return encoder.Encode(value)
}
