package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/wherefrom/wherefrom/internal/model"
)

// Blobs is an object store. Keys are slash-separated, and never users' text.
// A missing key is model.ErrNotFound, and any other failure a *model.Outage.
type Blobs interface {
	// Put stores the content whole and durably, or not at all.
	Put(ctx context.Context, key string, content io.ReaderAt, size int64) error
	// Size returns the length of an object.
	Size(ctx context.Context, key string) (int64, error)
	// Open starts reading an object, whose bytes are fetched as they are asked for.
	Open(ctx context.Context, key string) (Blob, error)
	// Delete removes an object. A missing one is no error.
	Delete(ctx context.Context, key string) error
}

// Blob is an open object. It has no ReadAt, as the S3 client's fails for good once it has met the object's end.
type Blob = io.ReadSeekCloser

func blobError(key string, err error, missing bool) error {
	switch {
	case err == nil:
		return nil
	case missing:
		return model.Errorf(model.ErrNotFound, "the object store has no %s", key)
	}
	return &model.Outage{Part: "the object store", Cause: err}
}

// directory keeps each object in a file under the directory that it names.
type directory string

func (d directory) path(key string) string { return filepath.Join(string(d), filepath.FromSlash(key)) }

// partial holds objects until they are whole.
func (d directory) partial() string { return d.path("partial") }

func (d directory) Put(_ context.Context, key string, content io.ReaderAt, size int64) error {
	return blobError(key, d.write(d.path(key), io.NewSectionReader(content, 0, size)), false)
}

func (d directory) write(path string, content io.Reader) error {
	folder := filepath.Dir(path)
	if err := errors.Join(makeDurableDir(folder), makeDurableDir(d.partial())); err != nil {
		return err
	}
	file, err := os.CreateTemp(d.partial(), "")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	// Hiding the file's ReadFrom makes the copy use this buffer, not a 32 KiB one.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, make([]byte, 256<<10))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncDir(folder)
}

// makeDurableDir is os.MkdirAll for directories that must survive a power cut.
func makeDurableDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := makeDurableDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // a directory cannot be flushed there
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d directory) Size(_ context.Context, key string) (int64, error) {
	info, err := os.Stat(d.path(key))
	if err != nil {
		return 0, blobError(key, err, errors.Is(err, fs.ErrNotExist))
	}
	return info.Size(), nil
}

func (d directory) Open(_ context.Context, key string) (Blob, error) {
	file, err := os.Open(d.path(key))
	if err != nil {
		return nil, blobError(key, err, errors.Is(err, fs.ErrNotExist))
	}
	return file, nil
}

func (d directory) Delete(_ context.Context, key string) error {
	if err := os.Remove(d.path(key)); !errors.Is(err, fs.ErrNotExist) {
		return blobError(key, err, false)
	}
	return nil
}
