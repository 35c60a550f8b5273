//go:build cgo

// Chunkdex-sql is the program behind `chunkdex sql`. It is apart from chunkdex
// because it embeds DuckDB, which needs cgo.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
	"github.com/chunkdex/chunkdex/internal/output"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql"
)

const (
	exitError      = 2
	exitIncomplete = 3
)

func main() {
	// A write to a closed pipe then fails, and the scratch folder is still removed.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process
	code := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	notice := func(text string) { _, _ = fmt.Fprintln(stderr, "chunkdex:", output.EscapeLines(hint.Text(text))) }
	command := newCommand(notice)
	command.SetArgs(protectComments(args))
	command.SetIn(stdin)
	command.SetOut(stdout)
	command.SetErr(stderr)
	err := command.ExecuteContext(ctx)
	if incomplete, ok := errors.AsType[*query.IncompleteError](err); ok {
		notice("the answer is incomplete, because these files could not be read:")
		var lines []string
		for _, p := range incomplete.Problems {
			lines = append(lines, p.Name+": "+hint.Append(p.Reason, p.Code))
		}
		for _, line := range advice.FirstFew(lines, int64(len(lines))) {
			_, _ = fmt.Fprintln(stderr, " ", output.Escape(line))
		}
		return exitIncomplete
	}
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return 0
	}
	notice(hint.Error(err))
	return exitError
}

func newCommand(notice func(string)) *cobra.Command {
	var tables, indexes []string
	var explain bool
	options, out := sql.Options{Notice: notice}, &printer{}
	command := &cobra.Command{
		Use:         "chunkdex-sql QUERY --table NAME=DATA...",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "chunkdex sql"},
		Long: `Run DuckDB's SQL over folders of Parquet, ORC, CSV and JSON files, through
whichever of their indexes and materialized views serve.

QUERY is one or more statements, or - to read them from standard input.`,
		Example: `  chunkdex sql "SELECT status, count(*) FROM logs GROUP BY 1" --table logs=s3://logs/app/
  chunkdex sql "CREATE MATERIALIZED VIEW daily AS SELECT day, count(*) FROM logs GROUP BY 1" --table logs=./logs`,
		SilenceUsage: true, SilenceErrors: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New(`give one QUERY, in quotes: chunkdex sql "SELECT * FROM t" --table t=DATA`)
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if out.to = command.OutOrStdout(); explain {
				options.Explain = func(line string) error {
					_, err := fmt.Fprintln(out.to, output.Escape(hint.Text(line)))
					return err
				}
			}
			script := []byte(args[0])
			err := out.check()
			if err == nil && args[0] == "-" {
				script, err = io.ReadAll(command.InOrStdin())
			}
			if err != nil {
				return err
			}
			return execute(command.Context(), string(script), tables, indexes, options, out)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&tables, "table", nil, "a table, as `NAME=DATA`")
	flags.StringArrayVar(&indexes, "index", nil, "where a table's index lies, as `NAME=URL`; a bare URL if there is one table")
	flags.StringVar(&out.options.Format, "format", "", "table, jsonl, csv or parquet (default: table on a terminal, otherwise jsonl)")
	flags.BoolVar(&out.options.Raw, "raw", false, "leave CSV cells as they are where a spreadsheet would take them for formulas")
	flags.BoolVar(&explain, "explain", false, "print the plan in place of the rows")
	flags.BoolVar(&options.NoIndexes, "no-indexes", false, "use no index, statistics or view")
	return command
}

func execute(ctx context.Context, script string, tableFlags, indexFlags []string, options sql.Options, out *printer) error {
	tables, err := openTables(ctx, tableFlags, indexFlags)
	for _, t := range tables {
		defer t.Dataset.Close()
	}
	if err != nil {
		return err
	}
	session, err := sql.NewSession(tables, options)
	if err != nil {
		return err
	}
	defer session.Discard()
	defer out.abort()
	return session.Run(ctx, script, out)
}
