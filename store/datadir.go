package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// SpoolDir returns where files in transit go. What is there does not outlive a restart.
func SpoolDir(dataDir string) string { return filepath.Join(dataDir, "spool") }

// useDataDir makes the data directory, and holds a lock that says so. If no other
// server has one, whatever is in transit was left by a process that was killed.
func useDataDir(dataDir string, objects directory) (*flock.Flock, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(dataDir, "lock"))
	alone, err := lock.TryLock()
	if alone {
		err = errors.Join(os.RemoveAll(SpoolDir(dataDir)), os.RemoveAll(objects.partial()), lock.Unlock())
	}
	if err == nil {
		err = lock.RLock()
	}
	if err != nil {
		return nil, fmt.Errorf("use the data directory: %w", err)
	}
	return lock, nil
}
