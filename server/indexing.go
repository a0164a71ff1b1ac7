package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/wherefrom/wherefrom/internal/indexer"
	"github.com/wherefrom/wherefrom/internal/metrics"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

// IndexingSettings bound the index workers.
type IndexingSettings struct {
	IndexWorkers   int `default:"2" help:"How many builds are indexed at once."`
	indexer.Limits `embed:""`
}

func (s IndexingSettings) workers() int { return max(1, s.IndexWorkers) }

// How a job can end.
const (
	jobIndexed = iota
	jobFailed
	jobRetried
)

var jobEndNames = [...]string{jobIndexed: "indexed", jobFailed: "failed", jobRetried: "retried"}

// After this many workers in a row have died with a build, its files are taken for the cause.
const maxAbandoned = 5

// indexing turns a build's files into its index.
type indexing struct {
	*Service
	admission *admission
	durations [len(jobEndNames)]metrics.Histogram

	mu     sync.Mutex
	recent map[string]*localFile // by SHA-256
}

func newIndexing(s *Service) *indexing {
	return &indexing{
		Service:   s,
		admission: newAdmission(s.settings.Indexing),
		recent:    map[string]*localFile{},
	}
}

// input is a file of a task, on disk.
type input struct {
	store.File
	local *localFile
	// own is false for the file of a needed build, which that build's job judges.
	own bool
}

// suspect reports whether the file may be why a run failed. A companion is read
// only beside its binary, so an earlier index proves nothing about it.
func (in input) suspect() bool { return !in.own || !in.Proven || in.Identity.Companion }

func (x *indexing) work(ctx context.Context, task *store.Task) error {
	start, end := time.Now(), jobRetried
	defer func() { x.durations[end].Observe(time.Since(start)) }()
	finish := func(outcome store.Outcome) error {
		if err := x.store.Finish(ctx, task, outcome); err != nil {
			return err
		}
		if end = jobFailed; outcome.Index != nil {
			end = jobIndexed
			x.log.Info().Str("build", string(task.BuildID)).Int64("bytes", outcome.Contents.IndexSize).Dur("ms", time.Since(start)).Msg("indexed")
		}
		return nil
	}
	if task.Abandoned >= maxAbandoned {
		x.log.Error().Str("build", string(task.BuildID)).Msg("giving up on a build that workers keep dying with")
		return finish(giveUp(task))
	}
	return x.index(ctx, task, finish)
}

// giveUp rejects a task's new files. A container's memory limit ends the server along with its indexer.
func giveUp(task *store.Task) store.Outcome {
	outcome := store.Outcome{Rejected: map[string]string{}}
	for _, file := range task.Files {
		if !file.Proven {
			outcome.Rejected[file.SHA256] = symbolize.Printable(fmt.Sprintf("index %s: the server died %d times while indexing it; "+
				"give it more memory than WHEREFROM_INDEX_MEMORY, and upload the file again", file.Name, task.Abandoned))
		}
	}
	return outcome
}

// index leaves out and rejects the new files that make it fail. The outcome is valid until finish returns.
func (x *indexing) index(ctx context.Context, task *store.Task, finish func(store.Outcome) error) error {
	var inputs []input
	for i, file := range slices.Concat(task.Files, task.Needed) {
		local, err := x.fetch(ctx, file)
		if err != nil {
			return fmt.Errorf("fetch %s: %w", file.Name, err)
		}
		defer local.close()
		inputs = append(inputs, input{file, local, i < len(task.Files)})
	}
	outcome := store.Outcome{Rejected: map[string]string{}}
	for len(inputs) > 0 && inputs[0].own {
		made, err := x.run(ctx, task.BuildID, inputs)
		failure, failed := errors.AsType[*indexer.Failure](err)
		if err != nil && !failed {
			return err
		}
		if !failed {
			defer made.Close()
			if err := describeIndex(&outcome, made); err != nil {
				return err
			}
			break
		}
		culprit, err := x.blame(ctx, task.BuildID, inputs, failure)
		if err != nil {
			return err
		}
		if culprit < 0 {
			x.log.Error().Str("build", string(task.BuildID)).Err(failure).Msg("the build's files no longer index; it keeps its index")
			break
		}
		bad := inputs[culprit]
		x.log.Warn().Str("build", string(task.BuildID)).Str("file", bad.Name).Err(failure).Msg("left a file out")
		if bad.own {
			outcome.Rejected[bad.SHA256] = symbolize.Printable(fmt.Sprintf("index %s: %s", bad.Name, failure))
		}
		inputs = slices.Delete(inputs, culprit, culprit+1)
	}
	return finish(outcome)
}

// blame returns the position of the input that caused a failure, or -1 if none is suspect.
// After a crash, which names no file, it adds the suspects one by one to the proven files.
func (x *indexing) blame(ctx context.Context, id symbolize.BuildID, inputs []input, failure *indexer.Failure) (int, error) {
	var trial []input
	var binaries, extras []int
	for i, in := range inputs {
		switch {
		case !in.suspect():
			trial = append(trial, in)
		case in.local.Name() == failure.Path:
			return i, nil
		case in.own && !in.Identity.Companion:
			binaries = append(binaries, i)
		default:
			extras = append(extras, i)
		}
	}
	suspects := append(binaries, extras...)
	if len(suspects) == 0 {
		return -1, nil
	}
	last := len(suspects) - 1
	for _, i := range suspects[:last] {
		trial = append(trial, inputs[i])
		made, err := x.run(ctx, id, trial)
		if _, failed := errors.AsType[*indexer.Failure](err); failed {
			return i, nil
		} else if err != nil {
			return 0, err
		}
		_ = made.Close()
	}
	return suspects[last], nil
}

// run returns the index of the inputs.
func (x *indexing) run(ctx context.Context, id symbolize.BuildID, inputs []input) (*Spooled, error) {
	paths := make([]string, len(inputs))
	for i, in := range inputs {
		paths[i] = in.local.Name()
		if early := in.local.early; early != nil {
			if len(inputs) == 1 && early.id == id {
				return in.local.finishEarly(ctx)
			}
			in.local.abandonEarly()
		}
	}
	leave, err := x.admission.enter(ctx, x.admission.need(paths))
	if err != nil {
		return nil, err
	}
	defer leave()
	return x.runAdmitted(ctx, id, paths)
}

func (x *indexing) runAdmitted(ctx context.Context, id symbolize.BuildID, paths []string) (*Spooled, error) {
	made, err := x.newSpooled()
	if err != nil {
		return nil, err
	}
	if made.Size, err = indexer.Run(ctx, made, id, paths, x.settings.Indexing.Limits); err != nil {
		_ = made.Close()
		return nil, err
	}
	return made, nil
}

func describeIndex(outcome *store.Outcome, made *Spooled) error {
	file, err := index.OpenFile(made, made.Size)
	if err != nil {
		return fmt.Errorf("read the new index: %w", err)
	}
	opened, err := index.Open(file.Directory(), file, index.NewCache(1))
	if err != nil {
		return fmt.Errorf("read the new index: %w", err)
	}
	outcome.Index, outcome.FormatVersion = file, index.FormatVersion
	outcome.Contents = model.ContentsOf(opened.Summary(), made.Size)
	return nil
}
