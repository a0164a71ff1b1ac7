//go:build !linux

package testkit

import "os/exec"

func endWithThread(*exec.Cmd) {}

func withoutRoot(*exec.Cmd) error { return nil }
