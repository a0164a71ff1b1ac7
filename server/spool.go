package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Spooled is a private temporary file, which Close deletes.
type Spooled struct {
	*os.File
	Size   int64
	SHA256 string
}

// Close deletes the file.
func (f *Spooled) Close() error { return errors.Join(f.File.Close(), os.Remove(f.Name())) }

func spoolError(err error) error { return &model.Outage{Part: "the server's disk", Cause: err} }

func (s *Service) newSpooled() (*Spooled, error) {
	file, err := os.CreateTemp(s.spoolDir, "")
	if err != nil {
		return nil, spoolError(err)
	}
	return &Spooled{File: file}, nil
}

// Limit is a bound on bytes, and the setting, if any, that a refusal names.
type Limit struct {
	Size    model.Size
	Setting string
}

// Check refuses a size past the limit.
func (l Limit) Check(size int64) error {
	switch {
	case size <= int64(l.Size):
		return nil
	case l.Setting == "":
		return model.Errorf(symbolize.ErrTooLarge, "the body is larger than %s", l.Size)
	}
	return model.Errorf(symbolize.ErrTooLarge, "the body is larger than %s; the server's %s sets that limit", l.Size, l.Setting)
}

// unlimited is for content whose reader enforces a limit.
var unlimited = Limit{Size: math.MaxInt64}

// Reader fails once content has given more than the limit.
func (l Limit) Reader(content io.Reader) io.Reader { return &limitedReader{content: content, limit: l} }

type limitedReader struct {
	content io.Reader
	limit   Limit
	read    int64
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	r.read += int64(n)
	return n, cmp.Or(r.limit.Check(r.read), err)
}

// Spool copies content to the data directory and hashes it. The reader's errors come back as they are.
func (s *Service) Spool(content io.Reader, limit Limit) (*Spooled, error) {
	hash := sha256.New()
	file, err := s.spoolThrough(hash, content, limit)
	if err == nil {
		file.SHA256 = hex.EncodeToString(hash.Sum(nil))
	}
	return file, err
}

// spoolThrough is Spool that shows the content to any writer, and sets no hash.
func (s *Service) spoolThrough(hash io.Writer, content io.Reader, limit Limit) (*Spooled, error) {
	file, err := s.newSpooled()
	if err != nil {
		return nil, err
	}
	if err := file.fill(hash, content, limit); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

type spoolBuffers [2][512 << 10]byte

var spoolBufferPool = sync.Pool{New: func() any { return new(spoolBuffers) }}

// fill hashes each chunk on another core while it writes that one and reads the next.
func (f *Spooled) fill(hash io.Writer, content io.Reader, limit Limit) error {
	buffers := spoolBufferPool.Get().(*spoolBuffers)
	defer spoolBufferPool.Put(buffers)
	chunks := make(chan []byte) // unbuffered: once a chunk is taken, the one before is free
	var hashing sync.WaitGroup
	hashing.Go(func() {
		for chunk := range chunks {
			_, _ = hash.Write(chunk) // a hash never fails
		}
	})
	defer hashing.Wait()
	defer close(chunks)

	for turn := 0; ; turn ^= 1 {
		chunk, readErr := readChunk(content, buffers[turn][:])
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		f.Size += int64(len(chunk))
		if err := limit.Check(f.Size); err != nil {
			return err
		}
		chunks <- chunk
		if _, err := f.Write(chunk); err != nil {
			return spoolError(err)
		}
		if readErr != nil {
			return nil
		}
	}
}

// readChunk fills a buffer. io.ReadFull would report a clean end and a body that was cut off alike.
func readChunk(r io.Reader, buffer []byte) (_ []byte, err error) {
	filled := 0
	for filled < len(buffer) && err == nil {
		var n int
		n, err = r.Read(buffer[filled:])
		filled += n
	}
	return buffer[:filled], err
}

func (s *Service) tidySpool() error {
	entries, err := os.ReadDir(s.spoolDir)
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > abandonedAfter {
			err = errors.Join(err, os.Remove(filepath.Join(s.spoolDir, entry.Name())))
		}
	}
	return err
}
