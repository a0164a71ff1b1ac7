//go:build !linux

package formats

func useHugePages(int) {}
