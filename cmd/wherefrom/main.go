// Command wherefrom is the server, its client and its indexer. Each subcommand
// has a file, and a struct whose tags define its flags.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/wherefrom/wherefrom/symbolize"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the server and its index workers."`
	Upload  uploadCommand  `cmd:"" help:"Send binaries and debug files to the server."`
	Resolve resolveCommand `cmd:"" help:"Say where addresses come from, in an uploaded build or a local file."`
	Report  reportCommand  `cmd:"" help:"Turn a crash text, core or profile into source lines."`
	Index   indexCommand   `cmd:"" help:"Write the index of a build's files, as the server would store it."`
	Builds  buildsCommand  `cmd:"" help:"List, show, pin and delete builds."`
	Token   tokenCommand   `cmd:"" help:"Create, list and revoke tokens."`
	Prune   pruneCommand   `cmd:"" help:"Delete the builds that were not used for a while."`
	Verify  verifyCommand  `cmd:"" help:"Check all that is stored against its hashes, and rebuild bad indexes."`
	Copy    copyCommand    `cmd:"" help:"Copy builds, sources, reports and tokens to another server."`
	Health  healthCommand  `cmd:"" help:"Succeed if the server is ready."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

const description = `Where does this pointer come from? Upload binaries, then turn their addresses into names, modules, source spans and types.

Every flag is also a WHEREFROM_* variable. The exit status is 0 on success, 1 on failure and 2 for a wrong command line.`

const (
	exitFailure = 1
	exitUsage   = 2
)

// errReported ends a command that has printed its failures itself.
var errReported = errors.New("failures were reported")

func main() {
	parser := kong.Must(&commands{},
		kong.Name("wherefrom"),
		kong.Description(description),
		kong.DefaultEnvars("WHEREFROM"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
		kong.Vars{"data_dir": defaultDataDir(), "listen": defaultListen},
		kong.BindTo(context.Background(), (*context.Context)(nil)),
	)
	unsetEmptySettings()
	command, err := parser.Parse(arguments())
	if err != nil {
		printError(fmt.Errorf("%w; see --help", err))
		os.Exit(exitUsage)
	}
	if err := command.Run(); err != nil {
		if !errors.Is(err, errReported) {
			printError(err)
		}
		os.Exit(exitFailure)
	}
}

// arguments takes the usual ways of asking for help and the version, too.
func arguments() []string {
	switch args := os.Args[1:]; {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case len(args) == 1 && args[0] == "--version":
		return []string{"version"}
	default:
		return args
	}
}

// unsetEmptySettings gives an empty variable, as CI and Compose pass for a missing one, its default.
// An empty WHEREFROM_LISTEN would otherwise mean every interface.
func unsetEmptySettings() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "WHEREFROM_") {
			_ = os.Unsetenv(name) // the name is a valid one
		}
	}
}

func printError(err error) { fmt.Fprintln(os.Stderr, "wherefrom:", symbolize.Printable(err.Error())) }

// output is the flag of every command that prints an answer.
type output struct {
	JSON bool `help:"Print JSON, as the API would."`
}

func (o output) print(answer interface{ AppendText(dst []byte) []byte }) error {
	if o.JSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(answer)
	}
	_, err := os.Stdout.Write(answer.AppendText(nil))
	return err
}

// change is the answer of a command whose route gives none.
type change struct {
	Action  string `json:"action"`
	BuildID string `json:"build_id,omitempty"`
	Name    string `json:"name,omitempty"`
}

func (c change) AppendText(dst []byte) []byte {
	return fmt.Appendln(dst, c.Action, symbolize.Printable(c.BuildID+c.Name))
}
