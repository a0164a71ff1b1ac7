package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/server"
)

const defaultListen = "127.0.0.1:7380"

// A server that made its own admin token leaves these in its data directory.
const (
	adminTokenFile = "admin-token"
	serverURLFile  = "url"
)

// connection holds the flags of every command that calls the server.
type connection struct {
	URL     string `group:"Server" placeholder:"URL" help:"The server. Without it, the one on this machine."`
	Token   string `group:"Server" placeholder:"TOKEN" help:"A token. Without it, the admin token of the server on this machine."`
	DataDir string `group:"Server" type:"path" default:"${data_dir}" placeholder:"DIR" help:"The data directory of the server on this machine (${default})."`
}

// client sends the local admin token only to the server that made it.
func (c connection) client() *client.Client {
	local := cmp.Or(readLine(filepath.Join(c.DataDir, serverURLFile)), "http://"+defaultListen)
	api := &client.Client{URL: strings.TrimRight(cmp.Or(c.URL, local), "/"), Token: c.Token}
	if api.Token == "" && strings.Replace(api.URL, "//localhost:", "//127.0.0.1:", 1) == local {
		api.Token = readLine(filepath.Join(c.DataDir, adminTokenFile))
	}
	return api
}

// readLine returns "" for a file that cannot be read.
func readLine(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

// keptAdminToken returns the token in the file at path, which it makes the first time.
func keptAdminToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the admin token: %w", err)
	}
	if token := strings.TrimSpace(string(content)); token != "" {
		return token, nil
	}
	token := server.NewSecret()
	if err := os.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
		return "", fmt.Errorf("keep the admin token: %w", err)
	}
	return token, nil
}

func defaultDataDir() string {
	base, err := os.UserConfigDir()
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		if base, err = os.Getenv("XDG_DATA_HOME"), nil; base == "" {
			base, err = os.UserHomeDir()
			base = filepath.Join(base, ".local", "share")
		}
	}
	if err != nil {
		return "wherefrom-data"
	}
	return filepath.Join(base, "wherefrom")
}
