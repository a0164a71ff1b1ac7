package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

type pruneCommand struct {
	UnusedFor string `placeholder:"AGE" help:"How long a build was not used, such as 180d. Without it, the server's retention."`
	DryRun    bool   `help:"Only list the builds."`
	output
	connection
}

func (c *pruneCommand) Run(ctx context.Context) error {
	pruned, err := c.client().Prune(ctx, c.UnusedFor, c.DryRun)
	if err != nil && len(pruned.Builds) == 0 {
		return err
	}
	if err := cmp.Or(c.print(pruned), err); err != nil {
		return err
	}
	verb := "deleted"
	if c.DryRun {
		verb = "that would be deleted"
	}
	fmt.Fprintf(os.Stderr, "builds %s: %d\n", verb, len(pruned.Builds))
	return nil
}

type verifyCommand struct {
	DryRun bool   `help:"Only report; rebuild nothing."`
	After  string `placeholder:"CURSOR" help:"Go on where a check broke off."`
	output
	connection
}

// Run succeeds if all is sound, or is again once the bad indexes are rebuilt.
func (c *verifyCommand) Run(ctx context.Context) error {
	api := c.client()
	verified, err := api.Verify(ctx, c.DryRun, c.After)
	if err != nil && verified.Next == c.After {
		return err
	}
	if err := c.print(verified); err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w; go on with --after %s", err, verified.Next)
	}
	for _, fault := range verified.Faults {
		if !fault.Rebuilding {
			return errReported // and a rebuild may be waiting for this very file
		}
	}
	for _, fault := range verified.Faults {
		build, err := api.AwaitBuild(ctx, fault.ID)
		if err != nil {
			return err
		}
		if build.State != model.StateReady {
			return fmt.Errorf("the index of %s could not be rebuilt; the server's log has the cause", build.ID)
		}
		fmt.Fprintln(os.Stderr, "rebuilt the index of", symbolize.Printable(fault.ID))
	}
	return nil
}

// healthCommand is for a container's health check, since the image has no other program.
type healthCommand struct{ connection }

func (c *healthCommand) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.client().URL+"/readyz", nil)
	if err != nil {
		return errors.New("WHEREFROM_URL is not valid; write it like http://127.0.0.1:7380")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server is not ready (%s); its log has the cause", response.Status)
	}
	fmt.Println("ready")
	return nil
}
