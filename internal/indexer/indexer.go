// Package indexer runs `wherefrom index` in a child process, so that no file can
// take the server down or reach its secrets. It holds both ends of their talk.
//
// The parent writes a request as JSON to the child's standard input, and keeps
// that open for as long as it lives. The child writes the index to its standard
// output, or a Failure as JSON to its standard error and exits with exitRefused.
package indexer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Limits bound one run.
type Limits struct {
	IndexMemory  model.Size    `default:"8GiB" placeholder:"SIZE" help:"Most memory for indexing one build, and for all that are indexed at once (${default})."`
	IndexTimeout time.Duration `default:"30m" help:"Most time for indexing one build."`
	MaxInflated  model.Size    `default:"64GiB" placeholder:"SIZE" help:"Most bytes that a file may inflate to (${default})."`
}

// Failure means that the files are to blame: the same run would fail again.
type Failure struct {
	// Path is the file at fault, if that is known.
	Path   string `json:"path,omitempty"`
	Reason string `json:"reason"`

	killed bool
}

func (f *Failure) Error() string { return f.Reason }

type request struct {
	BuildID symbolize.BuildID
	Paths   []string
	Limits  struct{ Memory, Inflated int64 }
	Threads int
}

const (
	exitCrashed = 2 // the Go runtime's, after a panic or a fatal error
	exitRefused = 3

	// A child that is killed from outside may be innocent, so it gets this many runs.
	runsIfKilled = 3
)

// Output is where an index is written. *os.File is one.
type Output interface {
	io.WriterAt
	Truncate(size int64) error
}

// Run indexes the files as one build and returns the size of the index. An error
// that is not a *Failure says nothing about the files.
func Run(ctx context.Context, out Output, id symbolize.BuildID, paths []string, limits Limits) (size int64, err error) {
	for range runsIfKilled {
		sink := &recordingWriter{out: out}
		err = runOnce(ctx, sink, id, paths, limits)
		if failure, ok := errors.AsType[*Failure](err); !ok || !failure.killed {
			return sink.size, err
		}
		if err := out.Truncate(0); err != nil {
			return 0, err
		}
	}
	return 0, err
}

func runOnce(ctx context.Context, out *recordingWriter, id symbolize.BuildID, paths []string, limits Limits) error {
	program, err := ownProgram()
	if err != nil {
		return err
	}
	req := request{BuildID: id, Paths: paths, Threads: runtime.GOMAXPROCS(0)}
	req.Limits.Memory, req.Limits.Inflated = int64(limits.IndexMemory), int64(limits.MaxInflated)

	limited, cancel := context.WithTimeout(ctx, limits.IndexTimeout)
	defer cancel()
	var stderr headBuffer
	cmd := exec.CommandContext(limited, program, "index", "--child")
	cmd.Args[0], cmd.Env, cmd.Stdout, cmd.Stderr = "wherefrom", []string{}, out, &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() { _ = json.NewEncoder(stdin).Encode(req) }() // a child that does not read it fails by itself
	err = runConfined(cmd, paths)

	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case out.err != nil:
		return fmt.Errorf("write the index: %w", out.err)
	case limited.Err() != nil:
		return &Failure{Reason: fmt.Sprintf("indexing took more than %s; the server's WHEREFROM_INDEX_TIMEOUT sets that limit", limits.IndexTimeout)}
	case !exited:
		return fmt.Errorf("run the indexer: %w", err)
	}
	return explainExit(exit, stderr.head, limits)
}

func explainExit(exit *exec.ExitError, stderr []byte, limits Limits) error {
	firstLine, _, _ := strings.Cut(string(bytes.TrimSpace(stderr)), "\n")
	switch exit.ExitCode() {
	case exitRefused:
		var failure Failure
		if json.Unmarshal(stderr, &failure) != nil {
			failure.Reason = "the indexer refused it"
		}
		return &failure
	case exitCrashed:
		if bytes.Contains(stderr, []byte("out of memory")) || bytes.Contains(stderr, []byte("cannot allocate memory")) {
			return outOfMemory(int64(limits.IndexMemory))
		}
		return &Failure{Reason: fmt.Sprintf("the indexer crashed (%.200s)", firstLine)}
	case -1:
		return &Failure{Reason: fmt.Sprintf("the indexer was ended %d times (%s); the machine may be short of memory", runsIfKilled, exit), killed: true}
	}
	return fmt.Errorf("run the indexer: %w: %s", exit, firstLine)
}

func outOfMemory(limit int64) *Failure {
	return &Failure{Reason: fmt.Sprintf("indexing needs more than %s of memory; the server's WHEREFROM_INDEX_MEMORY sets that limit", model.Size(limit))}
}

// recordingWriter keeps its error, which exec would hide behind the child's broken pipe.
type recordingWriter struct {
	out  io.WriterAt
	size int64
	err  error
}

func (w *recordingWriter) Write(p []byte) (n int, _ error) {
	n, w.err = w.out.WriteAt(p, w.size)
	w.size += int64(n)
	return n, w.err
}

// headBuffer keeps the start of what is written to it.
type headBuffer struct{ head []byte }

func (b *headBuffer) Write(p []byte) (int, error) {
	b.head = append(b.head, p[:min(len(p), 16<<10-len(b.head))]...)
	return len(p), nil
}
