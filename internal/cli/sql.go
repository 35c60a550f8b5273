package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	sqlProgram = "chunkdex-sql"
	sqlInstall = "go install github.com/chunkdex/chunkdex/cmd/" + sqlProgram + "@latest"
)

// A childExit is the exit code of a program that has spoken for itself.
type childExit int

func (c childExit) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func (a *app) sqlCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sql QUERY --table NAME=DATA...",
		Short: "Run SQL over folders, using their indexes",
		Long: `Run SQL on embedded DuckDB. This runs the program ` + sqlProgram + `, from beside chunkdex
or from PATH, with all the arguments. Installing it takes a C compiler:

  ` + sqlInstall,
		Example:            `  chunkdex sql "SELECT status, count(*) FROM logs GROUP BY 1" --table logs=s3://logs/app/`,
		DisableFlagParsing: true,
		RunE: func(command *cobra.Command, args []string) error {
			program, err := findSQL()
			if err == nil {
				return become(program, args)
			}
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				return command.Help()
			}
			return fmt.Errorf("SQL needs the program %s, which is neither beside chunkdex nor on PATH; with a C compiler at hand, install it by\n  %s", sqlProgram, sqlInstall)
		},
	}
}

func findSQL() (string, error) {
	if self, err := os.Executable(); err == nil {
		if target, err := filepath.EvalSymlinks(self); err == nil {
			self = target
		}
		if program, err := exec.LookPath(filepath.Join(filepath.Dir(self), sqlProgram)); err == nil {
			return program, nil
		}
	}
	return exec.LookPath(sqlProgram)
}

// become hands the streams, the signals and the exit code over to another program.
func become(program string, args []string) error {
	if runtime.GOOS != "windows" {
		return fmt.Errorf("cannot run %s: %w", program, syscall.Exec(program, append([]string{program}, args...), os.Environ()))
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console tells the child too
	child := exec.Command(program, args...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := child.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return childExit(exit.ExitCode())
	}
	return err
}
