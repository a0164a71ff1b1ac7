package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/wherefrom/wherefrom/internal/client"
)

// startServer starts a new process on loopback, with an empty cache, over the round's store.
func (r *round) startServer(flags ...string) (api *client.Client, stop func()) {
	api, stop = &client.Client{Token: rand.Text()}, func() {}
	r.do(func() error {
		probe, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		api.URL = "http://" + probe.Addr().String()
		if err := probe.Close(); err != nil {
			return err
		}
		var log strings.Builder
		cmd := exec.CommandContext(r.ctx, r.Wherefrom, append([]string{"serve", "--listen", probe.Addr().String(), "--data-dir", r.path("data")}, flags...)...)
		// Under the last round's prefix, the file would be in the bucket already.
		cmd.Env = append(os.Environ(), "WHEREFROM_ADMIN_TOKEN="+api.Token, "WHEREFROM_S3_PREFIX="+filepath.Base(r.dir))
		cmd.Stderr = &log
		if err := cmd.Start(); err != nil {
			return err
		}
		stop = func() {
			_ = cmd.Process.Signal(os.Interrupt) // it may have ended by itself
			_ = cmd.Wait()
		}
		if err := awaitReady(r.ctx, api.URL); err != nil {
			stop()
			return fmt.Errorf("the server did not start: %w\n%s", err, &log)
		}
		return nil
	})
	return api, stop
}

func awaitReady(ctx context.Context, url string) error {
	return retry.Do(ctx, retry.WithMaxRetries(15000, retry.NewConstant(2*time.Millisecond)), func(context.Context) error {
		response, err := http.Get(url + "/readyz")
		if err == nil {
			if err = response.Body.Close(); response.StatusCode != http.StatusOK {
				err = fmt.Errorf("/readyz says %s", response.Status)
			}
		}
		return retry.RetryableError(err)
	})
}
