//go:build !linux

package indexer

import (
	"os"
	"os/exec"
)

func ownProgram() (string, error) { return os.Executable() }

func runConfined(cmd *exec.Cmd, _ []string) error { return cmd.Run() }

func limitAllocations(int64) {}
