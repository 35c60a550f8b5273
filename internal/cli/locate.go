package cli

import (
	"bufio"
	"cmp"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/output"
	"github.com/chunkdex/chunkdex/internal/value"
)

func (a *app) locateCommand() *cobra.Command {
	var files bool
	command := &cobra.Command{
		Use:   "locate DATA [VALUE]...",
		Short: "Print the chunks or files that may match, without reading them",
		Long: `Print the URI of each chunk that may hold a match, one a line. No indexed file is
read, so a chunk may prove to hold none. With --format, each is a row of uri, file,
version, first_row and rows; with --files too, a row of file.`,
		Example: `  chunkdex locate s3://logs/app/ 1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d
  chunkdex locate ./lake --where "ts >= DATE '2026-01-05'" --files
  chunkdex locate ./lake 42 --key user_id --format jsonl`,
	}
	command.Flags().BoolVar(&files, "files", false, "print each file's URI once, in place of its chunks")
	return a.onQuestion(command, func(c call, q *question) (*chunkdex.Result, bool, error) {
		if q.perValue {
			return nil, false, usagef("--per-value counts rows, which locate does not read; use lookup")
		}
		l := locator{files: files, seen: map[string]bool{}}
		fields := []value.Field{textField("uri"), textField("file"), textField("version"), intField("first_row"), intField("rows")}
		if files {
			fields, l.limit, q.query.Limit = fields[1:2], q.query.Limit, 0
		}
		l.result = c.ds.Query(c.ctx, q.query)
		var err error
		if q.write.Format == "" {
			err = a.writeLines(l.fill)
		} else {
			err = a.writeRows(q, fields, l.fill)
		}
		return l.result, l.found > 0, err
	})
}

type locator struct {
	result       *chunkdex.Result
	files        bool
	seen         map[string]bool
	found, limit int64
}

func (l *locator) fill(write func(...value.Value) error) error {
	for chunk, err := range l.result.Chunks() {
		switch {
		case err != nil:
		case !l.files:
			err = write(value.OfText(chunk.URI), value.OfText(chunk.File), value.OfText(chunk.Version), value.OfInt(chunk.FirstRow), value.OfInt(chunk.Rows))
		case l.seen[chunk.File]:
			continue
		default:
			l.seen[chunk.File] = true
			err = write(value.OfText(chunk.File))
		}
		if err != nil {
			return err
		}
		if l.found++; l.found == l.limit {
			break
		}
	}
	return nil
}

// writeLines prints the first value of each row as a plain line.
func (a *app) writeLines(fill func(write func(...value.Value) error) error) error {
	out := bufio.NewWriter(a.out)
	err := fill(func(row ...value.Value) error {
		_, err := out.WriteString(output.Escape(row[0].String()) + "\n")
		return err
	})
	return cmp.Or(out.Flush(), err)
}
