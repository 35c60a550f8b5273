package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/output"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value"
)

var freshnesses = []string{query.Full, query.Recent}

// A question is what lookup, locate and explain are asked. They take the same flags.
type question struct {
	query          chunkdex.Query
	write          chunkdex.WriteOptions
	where, lists   []string
	perValue, cost bool
}

// onQuestion completes a command that asks a question. answer reports whether anything was found.
func (a *app) onQuestion(command *cobra.Command, answer func(call, *question) (*chunkdex.Result, bool, error)) *cobra.Command {
	q := question{query: chunkdex.Query{Scan: true}}
	flags := command.Flags()
	repeated(command, &q.query.Keys, "key", parseName, "look for the values in `COL` (default: wherever the indexes say)")
	flags.BoolVar(&q.query.All, "all", false, "look for the values in every column")
	flags.BoolVarP(&q.query.IgnoreCase, "ignore-case", "i", false, "match the values in any letter case")
	flags.BoolVar(&q.query.Contains, "contains", false, "match the values anywhere in the text, also inside words")
	repeated(command, &q.lists, "values-from", parseName, "read values from `FILE`, one a line; - is standard input")
	repeated(command, &q.where, "where", parseName, "keep the rows for which `EXPR`, in SQL, is true")
	once(command, &q.query.Since, "since", parseTime, "keep the rows from `TIME` on: a date, a time, or a span before now such as 6h")
	once(command, &q.query.Until, "until", parseTime, "keep the rows before `TIME`")
	repeated(command, &q.query.OrderBy, "order-by", parseNames, "sort the rows by `COL,COL`, each perhaps followed by :desc")
	repeated(command, &q.query.CountBy, "count-by", parseNames, "give the number of rows for each value of `COL,COL`, in place of the rows")
	flags.BoolVar(&q.query.Matches, "matches", false, "add _values and _columns: which values each row matched, and where")
	repeated(command, &q.query.Columns, "select", parseNames, "give only the columns `COL,COL`")
	once(command, &q.query.Limit, "limit", parseCount, "stop after `N` results")
	flags.BoolVar(&q.write.Origin, "origin", false, "add _file, _version and _row to each row")
	flags.BoolVar(&q.perValue, "per-value", false, "give each value's number of rows, in place of the rows")
	choice(command, &q.write.Format, "format", output.Formats, "write `FORMAT`: table, jsonl, csv or parquet")
	flags.BoolVar(&q.write.Raw, "raw", false, "in csv, put no ' before text that begins with = + - or @")
	flags.BoolVar(&q.query.IndexedOnly, "indexed-only", false, "answer from the last commit, without listing the folder")
	choice(command, &q.query.Freshness, "freshness", freshnesses, "list the folder in `MODE` full, or only its recent parts (default: as stored)")
	once(command, &q.query.At, "at", parseVersion, "answer from `VERSION`, without listing the folder")
	repeated(command, &q.query.Only, "only", parseName, "search only the files that match `GLOB` (repeatable)")
	once(command, &q.query.MaxScan, "max-scan", keepingZero(parseSize), "read at most `SIZE` of files that no index narrows down")
	flags.BoolVar(&q.cost, "cost", false, "report files, chunks, requests, bytes and time on standard error")

	return a.onData(command, func(c call) error {
		if err := cmp.Or(
			refuseWith(command, "per-value", "select", "limit", "origin", "order-by", "count-by", "matches"),
			refuseWith(command, "count-by", "select", "origin", "matches"), refuseWith(command, "all", "key"),
		); err != nil {
			return err
		}
		if err := a.complete(&q, c.args); err != nil {
			return err
		}
		result, found, err := answer(c, &q)
		if err != nil && !isIncomplete(err) {
			return err
		}
		a.summarize(&q, result.Summary(), found)
		if err == nil && !found {
			return errNoMatch
		}
		return err
	})
}

func isIncomplete(err error) bool { return errors.As(err, new(*chunkdex.IncompleteError)) }

func parseVersion(text string) (int64, error) {
	version, err := parseCount(text)
	if err != nil {
		return 0, errors.New("versions count from 1, and `chunkdex history` lists them")
	}
	return version, nil
}

// complete adds the values and the predicate to the query.
func (a *app) complete(q *question, values []string) error {
	for i, text := range q.where {
		predicate := chunkdex.Where(text)
		if err := predicate.Err(); err != nil {
			return fmt.Errorf("--where: %w", err)
		}
		if i > 0 {
			predicate = chunkdex.And(q.query.Where, predicate)
		}
		q.query.Where = predicate
	}
	if len(values)+len(q.lists) > 0 {
		q.query.Values = append([]string{}, values...) // nil would ask for every row
	}
	for _, name := range q.lists {
		list, err := readList(name)
		if err != nil {
			return fmt.Errorf("--values-from: %w", err)
		}
		a.log.warn(list.doubts()...)
		q.query.Values = append(q.query.Values, list.values...)
	}
	switch {
	case q.query.Values != nil:
	case q.perValue:
		return usagef("--per-value needs a VALUE or --values-from")
	case q.query.Matches:
		return usagef("--matches needs a VALUE or --values-from")
	case q.query.Keys != nil:
		a.log.warn("--key does nothing, since no VALUE is given")
	case q.query.IgnoreCase || q.query.Contains:
		a.log.warn("--ignore-case and --contains are about VALUEs, and none is given; in --where, write ILIKE or LIKE")
	}
	return nil
}

func (a *app) summarize(q *question, s chunkdex.Summary, found bool) {
	a.log.warn(s.Warnings...)
	switch {
	case !found && !s.Listed:
		a.log.note("No match in version %d, which is %s old (%s). Files that came later were not searched.", s.Version, age(s.Committed), instant(s.Committed))
	case !found && s.Searched == nil && a.out.width > 0:
		a.log.note("No match.")
	}
	if !found && s.Searched != nil {
		a.log.note("No match in %s. Other columns were not searched; --all searches every column.", strings.Join(s.Searched, ", "))
	}
	switch {
	case s.NoIndex && q.query.Values != nil && s.Searched == nil:
		a.log.note("No index says where to look, so every column was scanned. `chunkdex create DATA --all` makes this fast.")
	case s.NoIndex:
		a.log.note("There is no index, so the files were scanned. `chunkdex create DATA` makes one.")
	}
	switch {
	case !q.cost && found:
	case s.Partial && s.ListedInFull.IsZero():
		a.log.note("Only part of the folder was listed. `chunkdex refresh` takes in the rest.")
	case s.Partial:
		a.log.note("Only part of the folder was listed. It was last listed in full %s ago (%s); `chunkdex refresh` takes in the rest.", age(s.ListedInFull), instant(s.ListedInFull))
	case !s.ListedInFull.IsZero():
		a.log.note("The folder was last listed in full by this lookup (%s).", instant(s.ListedInFull))
	}
	if s.ScannedFiles > 0 && (q.cost || a.log.width > 0 && !s.NoIndex) {
		a.log.note("Scanned %s that no index narrowed down.", count(s.ScannedFiles, "file"))
	}
	if q.cost {
		a.log.note("cost: %d files, %d chunks, %d requests, %d bytes, %d ms", s.Cost.Files, s.Cost.Chunks, s.Cost.Requests, s.Cost.Bytes, s.Cost.Time.Milliseconds())
	}
}

func (a *app) lookupCommand() *cobra.Command {
	return a.onQuestion(&cobra.Command{
		Use:   "lookup DATA [VALUE]...",
		Short: "Print the rows that hold an id or satisfy a predicate",
		Long: `Print the rows that hold any VALUE and satisfy --where: as a table on a terminal,
and otherwise as JSON Lines. With neither, print every row. Without an index, DATA
is scanned, and may be one file.

A GUID matches in any spelling, other text byte for byte, a number by value and
binary by its hex. The answer is that of a full scan of the folder as it is now.`,
		Example: `  chunkdex lookup s3://logs/app/ 1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d
  chunkdex lookup ./logs --all -i ann@example.com --since 7d --order-by ts
  chunkdex lookup ./lake --key user_id 42 --where "status >= 500" --select ts,path
  chunkdex lookup ./lake --values-from ids.txt --format csv > rows.csv
  chunkdex lookup ./lake --values-from ids.txt --per-value`,
	}, func(c call, q *question) (*chunkdex.Result, bool, error) {
		q.write.Highlight = a.out.colour
		result := c.ds.Query(c.ctx, q.query)
		if q.perValue {
			found, err := a.writeCounts(result, q)
			return result, found, err
		}
		rows, err := result.Write(a.out, &q.write)
		return result, rows > 0, err
	})
}

func textField(name string) value.Field {
	return value.Field{Name: name, Type: &value.Type{Kind: value.Text}}
}

func intField(name string) value.Field {
	return value.Field{Name: name, Type: &value.Type{Kind: value.Int, Bits: 64}}
}

// writeRows gives fill a way to write rows of the given fields. What an incomplete answer has is written whole.
func (a *app) writeRows(q *question, fields []value.Field, fill func(write func(...value.Value) error) error) error {
	out, err := output.New(a.out, output.Options{Format: q.write.Format, Raw: q.write.Raw, Fields: fields})
	if err != nil {
		return err
	}
	defer out.Abort()
	if err = fill(func(row ...value.Value) error { return out.WriteValues(row) }); err != nil && !isIncomplete(err) {
		return err
	}
	if err := out.Close(); err != nil {
		return err
	}
	return err
}

func (a *app) writeCounts(result *chunkdex.Result, q *question) (found bool, err error) {
	err = a.writeRows(q, []value.Field{textField("value"), intField("rows")}, func(write func(...value.Value) error) error {
		counts, err := result.Counts()
		for i, rows := range counts {
			found = found || rows > 0
			if err := write(value.OfText(q.query.Values[i]), value.OfInt(rows)); err != nil {
				return err
			}
		}
		return err
	})
	return found, err
}
