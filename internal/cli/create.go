package cli

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/trigger"
)

func (a *app) createCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "create DATA",
		Short: "Index a folder, or add an index to it",
		Long: `Index a folder. Zone maps are always made, and each flag adds to what is there.
Repeating a create changes nothing, and resumes one that was interrupted.

Files are recognised by their content. The flags from --input-format on are for
text files that are ambiguous; they are stored with the index, and "auto" removes one.`,
		Example: `  chunkdex create s3://logs/app/ --all
  chunkdex create s3://logs/app/ --key request_id --key user.id
  chunkdex create ./logs --tokens message --skip '*.tmp'
  chunkdex create gs://lake/events/ --cluster-by day,ts --statistics status,country
  chunkdex create ./orders --name by_customer --covering customer --include total,day`,
	}
	definition := definitionFlags(command)

	return a.onData(command, func(c call) error {
		def, err := definition()
		if err != nil {
			return err
		}
		return a.refresh(c, func(ctx context.Context, opts *chunkdex.RefreshOptions) (*chunkdex.RefreshResult, error) {
			return c.ds.Create(ctx, def, opts)
		})
	})
}

// definitionFlags gives a command the flags of create, and returns what reads them once they are parsed.
func definitionFlags(command *cobra.Command) func() (chunkdex.Definition, error) {
	var def chunkdex.Definition
	var covering chunkdex.CoveringIndex
	flags := command.Flags()
	flags.BoolVar(&def.All, "all", false, "one index of the tokens of every column, in any letter case")
	keyFlags(command, &def)
	flags.BoolVar(&def.IgnoreCase, "ignore-case", false, "let these --key and --tokens indexes serve lookups that ignore case too")
	repeated(command, &def.Substrings, "substrings", parseName, "an index that serves --contains, LIKE and ILIKE on `COL` (repeatable)")
	once(command, &def.Time, "time", parseText, "the `COL` that --since and --until mean (stored)")
	repeated(command, &def.ClusterBy, "cluster-by", parseNames, "a clustered index over files that are sorted on `COL,COL`")
	repeated(command, &def.Statistics, "statistics", parseNames, "histograms and distinct counts for `COL,COL`")
	coveringFlags(command, &covering)
	once(command, &def.Source, "source", parseText, "read DATA as `SOURCE`: auto, folder, delta, iceberg or hudi (stored)")
	choice(command, &def.Freshness, "freshness", freshnesses, "have lookups list the folder in `MODE` full, or only its recent parts (stored)")
	flags.StringArrayVar(&def.Only, "only", nil, "take only the files that match `GLOB` (stored; '' clears)")
	flags.StringArrayVar(&def.Skip, "skip", nil, "leave out the files that match `GLOB` (stored; '' clears)")
	tuningFlags(command, &def)
	textFlags(command, &def.Text)
	return func() (chunkdex.Definition, error) {
		if covering.Columns != nil && covering.Name != "" {
			def.Covering = []chunkdex.CoveringIndex{covering}
		} else if covering.Columns != nil || covering.Name != "" || covering.Include != nil || covering.Buckets != 0 || covering.Unsorted {
			return def, usagef("a covering index needs both --name and --covering, which --include, --buckets and --unsorted go with")
		}
		return def, nil
	}
}

func keyFlags(command *cobra.Command, def *chunkdex.Definition) {
	repeated(command, &def.Keys, "key", parseName, "a key index on `COL` (repeatable)")
	repeated(command, &def.Tokens, "tokens", parseName, "an index of the ids inside `COL`'s text (repeatable)")
}

func coveringFlags(command *cobra.Command, covering *chunkdex.CoveringIndex) {
	once(command, &covering.Name, "name", parseText, "the covering index's `NAME`")
	repeated(command, &covering.Columns, "covering", parseNames, "a covering index, bucketed and sorted on `COL,COL`")
	repeated(command, &covering.Include, "include", parseNames, "copy `COL,COL` into the covering index too")
	once(command, &covering.Buckets, "buckets", func(text string) (int, error) {
		n, err := parseCount(text)
		return int(min(n, math.MaxInt32)), err
	}, "give the covering index `N` buckets")
	command.Flags().BoolVar(&covering.Unsorted, "unsorted", false, "do not sort the covering index's buckets")
}

func tuningFlags(command *cobra.Command, def *chunkdex.Definition) {
	once(command, &def.ChunkRows, "chunk-rows", parseCount, "about `N` rows in a chunk (default 20000; text is cut by bytes unless this is set)")
	once(command, &def.ChunkBytes, "chunk-bytes", func(text string) (int64, error) {
		bytes, err := parseSize(text)
		if err == nil && bytes == 0 {
			err = errors.New("give a size of 1 or more")
		}
		return bytes, err
	}, "about this `SIZE` for a chunk of text (default 1MiB)")
	once(command, &def.ExpectedKeys, "expected-keys", parseCount, "choose the hashes' width for `N` keys (default 1e9)")
	def.Tuning = map[string]string{}
	command.Flags().Func("tune", "set `NAME=VALUE`: encoding, codec, footers, bloom or group-rows (repeatable)", func(text string) error {
		name, setting, ok := strings.Cut(text, "=")
		if def.Tuning[name] = setting; !ok {
			return errors.New("give NAME=VALUE, as in bloom=all")
		}
		return nil
	})
}

func textFlags(command *cobra.Command, text *chunkdex.TextOptions) {
	once(command, &text.Format, "input-format", parseText, "read text as `FORMAT`: csv, tsv, json or lines")
	once(command, &text.Delimiter, "delimiter", parseText, "the `CHAR` between cells, or tab or space")
	once(command, &text.Quote, "quote", parseText, "`none` if quotes are ordinary characters")
	once(command, &text.Header, "header", parseText, "the header's `LINE` number, from 1, or none")
	repeated(command, &text.Columns, "columns", parseNames, "the names `COL,COL` for files without a header")
	once(command, &text.Encoding, "encoding", parseText, "the `NAME` of the text's encoding, such as shift_jis")
	once(command, &text.Decimal, "decimal", parseText, "the decimal `MARK`: point or comma")
	once(command, &text.DateOrder, "date-order", parseText, "the `ORDER` in dates such as 01/02/2026: dmy or mdy")
	once(command, &text.Escape, "escape", parseText, "`backslash` if that guards the next character, as in a database's dump")
	once(command, &text.Null, "null", parseText, "the `TEXT` of a cell that is NULL, such as '\\N'")
	once(command, &text.Pattern, "pattern", parseText, "divide lines by `PATTERN`: combined, syslog, or a regular expression with named groups")
}

func (a *app) refreshCommand() *cobra.Command {
	var full, moved bool
	var name, queue string
	command := &cobra.Command{
		Use:   "refresh DATA",
		Short: "Index the files that are new or changed, and drop those that are gone",
		Long: `Bring the index up to date. Lookups are right without it, but scan what it lacks.
Work is committed about once a minute and at Ctrl-C, and the next refresh resumes it.`,
		Example: `  chunkdex refresh s3://logs/app/
  chunkdex refresh s3://logs/app/ --full
  chunkdex refresh s3://logs/app/ --queue "$QUEUE_URL"`,
	}
	command.Flags().BoolVar(&full, "full", false, "scan every file again, which also repairs and upgrades the index")
	command.Flags().BoolVar(&moved, "moved", false, "accept that the index now belongs to this DATA")
	once(command, &name, "name", parseText, "catch up only the index of this `NAME`")
	once(command, &queue, "queue", parseText, "put the files on the SQS queue at `URL`, for the functions to index")

	return a.onData(command, func(c call) error {
		if err := refuseWith(command, "queue", "full", "name", "moved"); err != nil {
			return err
		}
		if queue != "" {
			files, err := wait(a, c, "Queueing", func(ctx context.Context) (int, error) { return trigger.Enqueue(ctx, c.ds, c.data, queue) })
			if err == nil || files > 0 {
				a.out.line("Queued %s.", count(files, "file"))
			}
			return err
		}
		return a.refresh(c, func(ctx context.Context, opts *chunkdex.RefreshOptions) (*chunkdex.RefreshResult, error) {
			opts.Full, opts.Moved, opts.Name = full, moved, name
			return c.ds.Refresh(ctx, opts)
		})
	})
}

// refresh runs a create or a refresh, and reports on it.
func (a *app) refresh(c call, run func(context.Context, *chunkdex.RefreshOptions) (*chunkdex.RefreshResult, error)) error {
	var done *chunkdex.RefreshResult
	j, began := &job{label: "Indexing", patient: true}, time.Now()
	err := a.do(c.ctx, j, func(ctx context.Context) (err error) {
		done, err = run(ctx, j.refreshOptions())
		return err
	})
	if err != nil {
		return err
	}
	summary := "Nothing to index."
	if done.Indexed > 0 || done.Unfinished || len(done.Unreadable) > 0 {
		summary = "Indexed " + count(done.Indexed, "file") + " (" + count(done.Rows, "row") + ") in " + elapsed(time.Since(began)) + "."
	}
	if done.Removed > 0 {
		summary += " Dropped " + count(done.Removed, "file") + "."
	}
	a.out.line("%s The index is at version %d.", summary, done.Version)
	a.log.warn(done.Warnings...)
	a.log.problems("warning", "zone maps, and not the clustered index, will serve "+count(len(done.Unsorted), "unsorted file"), done.Unsorted)
	switch {
	case done.Unfinished:
		return &interruption{j.signal, "the files that were done are committed; run the same command again to resume"}
	case len(done.Unreadable) > 0:
		return &chunkdex.IncompleteError{Files: done.Unreadable}
	}
	return nil
}
