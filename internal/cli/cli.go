// Package cli is the chunkdex command: flags in, the SDK called, results and exit codes out.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
)

// version is stamped by scripts/release.
var version string

// An app is one run of the command.
type app struct {
	out   *printer
	log   *console
	index string
}

// Main runs the command with the process's streams, and returns its exit code.
func Main(args []string) int {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe then fails the write, which exitCode knows
	a := &app{out: newPrinter(os.Stdout), log: newConsole(os.Stderr)}
	root := a.rootCommand()
	root.SetArgs(protectNumbers(root, args))
	return a.exitCode(root.ExecuteC())
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return version
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "chunkdex",
		Long: `chunkdex finds the few rows that hold an id among billions, in Parquet, ORC, CSV
and JSON files where they lie.

DATA is a local folder, s3://bucket/prefix/, gs://bucket/prefix/ or az://container/prefix/.
It is only read.

Exit codes: 0 done or found, 1 no match, 2 an error, 3 some files were not read.`,
		Example: `  chunkdex demo
  chunkdex create s3://logs/app/ --key request_id
  chunkdex lookup s3://logs/app/ 1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.out)
	root.SetErr(a.log)
	root.SetFlagErrorFunc(explainFlagError)
	root.PersistentFlags().StringVar(&a.index, "index", "", "the `URL` of the index (default $CHUNKDEX_INDEX, or DATA/_chunkdex/)")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID, command.Flags().SortFlags = title, false
			root.AddCommand(command)
		}
	}
	group("Start:", a.demoCommand(), a.createCommand())
	group("Find:", a.lookupCommand(), a.locateCommand(), a.explainCommand(), a.sqlCommand())
	group("Keep current:", a.refreshCommand(), a.serveCommand(), a.compactCommand(), a.vacuumCommand(), a.purgeCommand())
	group("Examine:", a.columnsCommand(), a.statusCommand(), a.statsCommand(), a.historyCommand(), a.verifyCommand(), a.inspectCommand())
	group("Change:", a.deleteCommand(), a.restoreCommand(), a.rollbackCommand())
	root.AddCommand(a.clientCommands()...)
	return root
}

// A call is a command at work on its DATA.
type call struct {
	ctx  context.Context
	ds   *chunkdex.Dataset
	data string
	args []string // after DATA
}

// onData completes a command whose first argument is DATA. Its Use line says how many more it takes.
func (a *app) onData(command *cobra.Command, run func(call) error) *cobra.Command {
	command.Args = argumentsOfUse
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		for i := range args {
			args[i] = strings.TrimPrefix(args[i], protected)
		}
		options := &chunkdex.Options{Index: cmp.Or(a.index, os.Getenv("CHUNKDEX_INDEX")), Logger: a.logger(slog.LevelWarn)}
		ds, err := chunkdex.Open(command.Context(), args[0], options)
		if err != nil {
			return err
		}
		defer ds.Close()
		return run(call{command.Context(), ds, args[0], args[1:]})
	}
	return command
}

func argumentsOfUse(command *cobra.Command, args []string) error {
	wanted := strings.Fields(command.Use)[1:]
	for i, name := range wanted {
		if !strings.HasPrefix(name, "[") && (i >= len(args) || args[i] == "") {
			return usagef("%s is missing, as in `chunkdex %s`", name, command.Use)
		}
	}
	if len(args) > len(wanted) && !strings.HasSuffix(command.Use, "...") {
		return usagef("%q is one argument too many for `chunkdex %s`", strings.TrimPrefix(args[len(wanted)], protected), command.Use)
	}
	return nil
}

// The exit codes. An interrupted command exits with 128 and its signal's number, as shells expect.
const (
	exitDone       = 0
	exitNoMatch    = 1
	exitError      = 2
	exitIncomplete = 3
	exitSignal     = 128
)

var errNoMatch = errors.New("nothing matches")

// A usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitCode reports how the command ended.
func (a *app) exitCode(command *cobra.Command, err error) int {
	if a.out.pipeClosed() && (err == nil || errors.Is(err, a.out.err)) {
		return exitDone
	}
	if a.out.err != nil && !a.out.pipeClosed() {
		err = a.out.err
	}
	if incomplete, ok := errors.AsType[*chunkdex.IncompleteError](err); ok {
		a.log.problems("incomplete", count(len(incomplete.Files), "file")+" could not be read in full", incomplete.Files)
		return exitIncomplete
	}
	if interrupted, ok := errors.AsType[*interruption](err); ok {
		a.log.say("interrupted", "%s", interrupted.advice)
		return exitSignal + int(interrupted.signal)
	}
	if child, ok := errors.AsType[childExit](err); ok {
		return int(child)
	}
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errNoMatch):
		return exitNoMatch
	}
	a.log.say("error", "%s", strings.TrimSpace(hint.Error(err)))
	if errors.As(err, new(usageError)) || !command.HasParent() {
		a.log.note("Run `%s --help` for usage.", command.CommandPath())
	}
	return exitError
}
