package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// An upload is kept on disk this long for its job, which another replica may take.
const keepUploadFor = 2 * time.Minute

// localFile is an original on this replica's disk. It has one owner at a time:
// the upload, then indexing.recent, then the job.
type localFile struct {
	*Spooled
	early  *earlyRun
	expiry *time.Timer
}

// earlyRun indexes a new build's only file while that is still being stored. The
// job uses the result if the build then has just this file, so nothing is served
// before it is durable.
type earlyRun struct {
	id     symbolize.BuildID
	cancel context.CancelFunc
	done   chan struct{}
	made   *Spooled
	err    error
}

// startEarly begins an early run if there is room for one.
func (x *indexing) startEarly(file *localFile, id symbolize.BuildID) {
	if x.settings.Role == RoleAPI {
		return
	}
	paths := []string{file.Name()}
	leave := x.admission.tryEnter(x.admission.need(paths))
	if leave == nil {
		return
	}
	ctx, cancel := context.WithCancel(x.running)
	run := &earlyRun{id: id, cancel: cancel, done: make(chan struct{})}
	file.early = run
	go func() {
		defer close(run.done)
		defer cancel()
		defer leave()
		run.made, run.err = x.runAdmitted(ctx, id, paths)
	}()
}

// finishEarly hands over the early run's result.
func (f *localFile) finishEarly(ctx context.Context) (*Spooled, error) {
	run := f.early
	select {
	case <-run.done:
		f.early = nil
		return run.made, run.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (f *localFile) abandonEarly() {
	if f.early == nil {
		return
	}
	f.early.cancel()
	if made, err := f.finishEarly(context.Background()); err == nil {
		_ = made.Close()
	}
}

func (f *localFile) close() {
	f.abandonEarly()
	_ = f.Close()
}

// remember keeps an upload for its job, unless that runs elsewhere or the same bytes are kept already.
func (x *indexing) remember(file *localFile) {
	x.mu.Lock()
	keep := x.recent[file.SHA256] == nil && x.settings.Role != RoleAPI
	if keep {
		x.recent[file.SHA256] = file
		file.expiry = time.AfterFunc(keepUploadFor, func() { x.forget(file) })
	}
	x.mu.Unlock()
	if !keep {
		file.close()
	}
}

// take returns the kept upload that has this hash, or nil.
func (x *indexing) take(sha256 string) *localFile {
	x.mu.Lock()
	defer x.mu.Unlock()
	file := x.recent[sha256]
	if file != nil {
		delete(x.recent, sha256)
		file.expiry.Stop()
	}
	return file
}

// forget deletes an upload, unless a job has taken it.
func (x *indexing) forget(file *localFile) {
	x.mu.Lock()
	kept := x.recent[file.SHA256] == file
	if kept {
		delete(x.recent, file.SHA256)
		file.expiry.Stop()
	}
	x.mu.Unlock()
	if kept {
		file.close()
	}
}

func (x *indexing) forgetAll() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, file := range x.recent {
		file.close()
	}
	clear(x.recent)
}

// fetch returns an original on disk: the upload itself, or else a copy from the object store.
func (x *indexing) fetch(ctx context.Context, file store.File) (*localFile, error) {
	if kept := x.take(file.SHA256); kept != nil {
		return kept, nil
	}
	blob, err := x.store.Blobs.Open(ctx, store.OriginalKey(file.SHA256))
	if errors.Is(err, model.ErrNotFound) {
		return nil, errors.Join(fmt.Errorf("%w; upload the file again", err), x.store.MarkDamaged(ctx, file.SHA256))
	} else if err != nil {
		return nil, err
	}
	defer blob.Close()
	fetched, err := x.Spool(blob, Limit{Size: model.Size(file.Size)})
	if err != nil {
		return nil, err
	}
	if fetched.SHA256 != file.SHA256 {
		_ = fetched.Close()
		damage := fmt.Errorf("the object store's copy has the SHA-256 %s, not %s; upload the file again", fetched.SHA256, file.SHA256)
		return nil, errors.Join(damage, x.store.MarkDamaged(ctx, file.SHA256))
	}
	return &localFile{Spooled: fetched}, nil
}
