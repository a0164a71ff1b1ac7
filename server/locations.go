package server

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// Locations answers a ResolveRequest. Each is decoded only when it is asked for,
// so that a million can be written without being held.
type Locations struct {
	addresses []symbolize.Address
	results   *index.Results
}

// ResolveIn is Resolve for an index that is at hand.
func ResolveIn(ctx context.Context, in *index.Index, request model.ResolveRequest) (Locations, error) {
	queries := make([]index.Query, len(request.Addresses))
	for i, address := range request.Addresses {
		queries[i] = index.Query{Address: address - request.LoadBias, Return: request.ReturnAddresses}
	}
	results, err := in.Resolve(ctx, queries)
	return Locations{request.Addresses, results}, err
}

// Len is the number of addresses that were asked for.
func (l Locations) Len() int { return len(l.addresses) }

// At returns a location, with its address as it was given. It is valid until the next call.
func (l Locations) At(i int) *symbolize.Location {
	location := l.results.At(i)
	location.Address = l.addresses[i]
	return location
}

// WriteJSON writes {"results": [...]}.
func (l Locations) WriteJSON(w io.Writer) error {
	return l.write(w, listForm{`{"results":[`, ",", "]}\n", func(l Locations, dst []byte, i int) []byte {
		return l.results.AppendJSON(dst, i, l.addresses[i])
	}})
}

// WriteText writes a person's view.
func (l Locations) WriteText(w io.Writer) error {
	return l.write(w, listForm{render: func(l Locations, dst []byte, i int) []byte { return l.At(i).AppendText(dst) }})
}

type listForm struct {
	open, between, end string
	render             func(l Locations, dst []byte, i int) []byte
}

// chunkSize is how many locations go into one write.
const chunkSize = 1024

// write makes a stack one write, from a pooled buffer, and a batch a few large ones.
func (l Locations) write(w io.Writer, form listForm) error {
	if l.Len() > chunkSize {
		return l.writeInLanes(w, form)
	}
	buffer := newBuffer()
	defer buffer.free()
	buffer.b = l.appendChunk(buffer.b, 0, form)
	if whole, ok := w.(finalWriter); ok {
		return whole.writeFinal(buffer.b)
	}
	_, err := w.Write(buffer.b)
	return err
}

// writeInLanes renders chunks on several cores. The lanes pass the turn to write round a ring.
func (l Locations) writeInLanes(w io.Writer, form listForm) error {
	const mostLanes = 4 // more would only wait for the connection
	turns := make([]chan struct{}, min(runtime.GOMAXPROCS(0), mostLanes))
	for lane := range turns {
		turns[lane] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	lanes, failed := errgroup.WithContext(context.Background())
	for lane := range turns {
		lanes.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil { // the route's own guard does not reach this goroutine
					err = fmt.Errorf("panic: %v", cause)
				}
			}()
			const usualSize = 1 << 10 // of a location
			own, chunk := Locations{l.addresses, l.results.Fork()}, make([]byte, 0, chunkSize*usualSize)
			for first := lane * chunkSize; first < l.Len(); first += len(turns) * chunkSize {
				chunk = own.appendChunk(chunk[:0], first, form)
				select {
				case <-turns[lane]:
				case <-failed.Done():
					return nil
				}
				if _, err := w.Write(chunk); err != nil {
					return err
				}
				turns[(lane+1)%len(turns)] <- struct{}{}
			}
			return nil
		})
	}
	return lanes.Wait()
}

func (l Locations) appendChunk(dst []byte, first int, form listForm) []byte {
	if first == 0 {
		dst = append(dst, form.open...)
	}
	end := min(first+chunkSize, l.Len())
	for i := first; i < end; i++ {
		if i > 0 {
			dst = append(dst, form.between...)
		}
		dst = form.render(l, dst, i)
	}
	if end == l.Len() {
		dst = append(dst, form.end...)
	}
	return dst
}
