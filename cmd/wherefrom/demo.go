package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
)

// demo uploads this program and prints how to ask where one of its functions comes
// from. The token is in the file tokenPath, or else in the server's settings.
func demo(ctx context.Context, api *client.Client, tokenPath string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	builds, err := uploadFile(ctx, api, program, model.Upload{Labels: model.Labels{Project: "wherefrom", Version: version()}}, true)
	if err != nil {
		return err
	}
	id := string(builds[0].ID)
	found, err := api.Symbols(ctx, id, client.Query("q", "main.demo", "kind", "function"))
	if err != nil {
		return err
	}
	if len(found.Symbols) == 0 {
		return errors.New("this program's index does not have main.demo")
	}
	token := "$WHEREFROM_ADMIN_TOKEN"
	if tokenPath != "" {
		token = "$(cat '" + strings.ReplaceAll(tokenPath, "'", `'\''`) + "')"
	}
	page := client.Path("builds", id, "addresses", found.Symbols[0].Address.String())
	fmt.Printf("\nThis server has indexed its own program. Ask where an address in it comes from:\n\n"+
		"  curl -H \"Authorization: Bearer %s\" '%s/api/v1%s?format=text'\n\n"+
		"or open this link, and sign in with that token:\n\n  %[2]s%[3]s\n\n", token, api.URL, page)
	return nil
}
