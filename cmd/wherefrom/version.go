package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/wherefrom/wherefrom/symbolize/index"
)

type versionCommand struct{ output }

type versionInfo struct {
	Version     string `json:"version"`
	Go          string `json:"go"`
	IndexFormat int    `json:"index_format"`
}

func (v versionInfo) AppendText(dst []byte) []byte {
	return fmt.Appendf(dst, "wherefrom %s (%s, index format %d)\n", v.Version, v.Go, v.IndexFormat)
}

func (c *versionCommand) Run() error {
	return c.print(versionInfo{version(), runtime.Version(), index.FormatVersion})
}

// version is the module's, which Go takes from the tag or the commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
