package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/server"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/index"
)

type resolveCommand struct {
	Build           string            `arg:"" help:"A build ID, or a local binary or index file, which needs no server."`
	Addresses       []string          `arg:"" optional:"" name:"address" help:"Hex addresses. Without any, they are read from standard input."`
	ReturnAddresses bool              `help:"These are return addresses: resolve the call before each."`
	LoadBias        symbolize.Address `placeholder:"ADDRESS" help:"Taken off each address, for a program that was loaded elsewhere than it was linked."`
	output
	connection
}

func (c *resolveCommand) Run(ctx context.Context) error {
	addresses, err := c.addresses()
	if err != nil {
		return err
	}
	request := model.ResolveRequest{Addresses: addresses, ReturnAddresses: c.ReturnAddresses, LoadBias: c.LoadBias}
	if _, err := os.Stat(c.Build); err != nil {
		if !looksLikeBuildID(c.Build) {
			return fmt.Errorf("%s is neither a build ID nor a file: %w", c.Build, errors.Unwrap(err))
		}
		call := client.ResolveRequest(c.Build, request)
		if !c.JSON {
			call.Query = client.Query("format", "text")
		}
		return c.client().Copy(ctx, os.Stdout, call)
	}
	local, err := openLocal(c.Build)
	if err != nil {
		return err
	}
	locations, err := server.ResolveIn(ctx, local, request)
	if err != nil {
		return err
	}
	if c.JSON {
		return locations.WriteJSON(os.Stdout)
	}
	return locations.WriteText(os.Stdout)
}

// looksLikeBuildID accepts hex, and Go's own build ID: four parts of 20 characters.
func looksLikeBuildID(text string) bool {
	isHex := strings.Trim(text, "-0123456789abcdefABCDEF") == ""
	return isHex && len(text) >= 8 || len(text) == 83 && strings.Count(text, "/") == 3
}

// addresses takes them apart at white space and commas.
func (c *resolveCommand) addresses() (symbolize.AddressList, error) {
	text := strings.Join(c.Addresses, " ")
	if text == "" || text == "-" {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprintln(os.Stderr, "Paste addresses, then press Ctrl-D.")
		}
		input, err := io.ReadAll(transform.NewReader(os.Stdin, textunicode.BOMOverride(transform.Nop)))
		if err != nil {
			return nil, fmt.Errorf("read standard input: %w", err)
		}
		text = string(input)
	}
	var addresses symbolize.AddressList
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		address, err := symbolize.ParseAddress(word)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return nil, errors.New("no addresses; give them as arguments or on standard input")
	}
	return addresses, nil
}

// openLocal opens an index file, or indexes a binary in memory. The file stays open until the process ends.
func openLocal(path string) (*index.Index, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if !index.IsFile(file) {
		return formats.Load([]string{path}, formats.Options{})
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	loaded, err := index.Load(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return loaded, nil
}
