// Command wherefrom is the server, its client and its indexer. Each subcommand
// has a file, and a struct whose tags define its flags.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/wherefrom/wherefrom/symbolize"
)

type subcommand struct {
	name  string
	flags any // a pointer to its struct
	help  string
}

// subcommands gives only the one that the arguments name, if any, as reading the tags of all takes a tenth as long as indexing a small file.
func subcommands(args []string) (options []kong.Option) {
	all := []subcommand{
		{"serve", &serveCommand{}, "Run the server and its index workers."},
		{"upload", &uploadCommand{}, "Send binaries and debug files to the server."},
		{"resolve", &resolveCommand{}, "Say where addresses come from, in an uploaded build or a local file."},
		{"report", &reportCommand{}, "Turn a crash text, core or profile into source lines."},
		{"index", &indexCommand{}, "Write the index of a build's files, as the server would store it."},
		{"builds", &buildsCommand{}, "List, show, pin and delete builds."},
		{"token", &tokenCommand{}, "Create, list and revoke tokens."},
		{"prune", &pruneCommand{}, "Delete the builds that were not used for a while."},
		{"verify", &verifyCommand{}, "Check all that is stored against its hashes, and rebuild bad indexes."},
		{"copy", &copyCommand{}, "Copy builds, sources, reports and tokens to another server."},
		{"health", &healthCommand{}, "Succeed if the server is ready."},
		{"version", &versionCommand{}, "Print the version."},
	}
	if i := slices.IndexFunc(all, func(c subcommand) bool { return c.name == args[0] }); i >= 0 {
		all = all[i : i+1]
	}
	for _, c := range all {
		options = append(options, kong.DynamicCommand(c.name, c.help, "", c.flags))
	}
	return options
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
	args := arguments()
	parser := kong.Must(&struct{}{}, append(subcommands(args),
		kong.Name("wherefrom"),
		kong.Description(description),
		kong.DefaultEnvars("WHEREFROM"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
		kong.Vars{"data_dir": defaultDataDir(), "listen": defaultListen},
		kong.BindTo(context.Background(), (*context.Context)(nil)),
	)...)
	unsetEmptySettings()
	command, err := parser.Parse(args)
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
