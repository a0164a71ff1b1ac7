package indexer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

// Child is the process that Run starts. It returns only errors that are not the files' fault.
func Child() error {
	var req request
	if err := json.NewDecoder(os.Stdin).Decode(&req); err != nil {
		return fmt.Errorf("read the server's request: %w", err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1) // the parent is gone
	}()
	runtime.GOMAXPROCS(req.Threads) // confined, it cannot read its container's CPU limit
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), req.Limits.Memory/10*8))
	limitAllocations(req.Limits.Memory)
	go watchMemory(req.Limits.Memory)

	_, err := formats.Index(os.Stdout, req.Paths, formats.Options{BuildID: req.BuildID, MaxInflated: req.Limits.Inflated})
	if _, unreadable := errors.AsType[*fs.PathError](err); err == nil || unreadable {
		return err
	}
	failure := &Failure{Reason: err.Error()}
	if fileError, ok := errors.AsType[*formats.FileError](err); ok {
		failure = &Failure{Path: fileError.Path, Reason: fileError.Err.Error()}
	}
	if errors.Is(err, symbolize.ErrTooLarge) {
		failure.Reason += "; the server's WHEREFROM_MAX_INFLATED sets that limit"
	}
	refuse(failure)
	return nil
}

func refuse(failure *Failure) {
	failure.Reason = fmt.Sprintf("%.1000s", failure.Reason)
	_ = json.NewEncoder(os.Stderr).Encode(failure)
	os.Exit(exitRefused)
}

// watchMemory ends the process once it holds more than limit, on every platform.
func watchMemory(limit int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limit) {
			refuse(outOfMemory(limit))
		}
		time.Sleep(20 * time.Millisecond)
	}
}
