package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
	"github.com/chunkdex/chunkdex/internal/output"
)

func (a *app) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain DATA [VALUE]...",
		Short: "Show which index removes how many chunks from a lookup",
		Long: `Plan a lookup and draw its funnel: all chunks, what each index removes, and what is
left to read. Each index that is not used is given with the reason. No indexed file is read.`,
		Example: `  chunkdex explain s3://logs/app/ 1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d
  chunkdex explain ./lake --where "status = 500 AND ts >= DATE '2026-01-05'" --json`,
	}
	asJSON := jsonFlag(command)
	return a.onQuestion(command, func(c call, q *question) (*chunkdex.Result, bool, error) {
		result := c.ds.Query(c.ctx, q.query)
		explanation, err := result.Explain()
		if err != nil {
			return nil, false, err
		}
		for i, unused := range explanation.Unused {
			explanation.Unused[i].Reason = hint.Text(unused.Reason)
		}
		if *asJSON || q.write.Format == output.JSONL {
			err = a.out.json(explanation)
		} else {
			a.drawFunnel(explanation)
		}
		a.log.problems("warning", "the lookup will be incomplete, for want of "+count(len(explanation.Unreadable), "file"), explanation.Unreadable)
		return result, true, err
	})
}

func jsonFlag(command *cobra.Command) *bool { return command.Flags().Bool("json", false, "print JSON") }

func (a *app) drawFunnel(e *chunkdex.Explanation) {
	const columns = 20
	a.out.line("Version %d has %s in %s (%s).", e.Version, count(e.Total.Chunks, "chunk"), count(e.Total.Files, "file"), size(e.Total.Bytes))
	if e.SearchesAll {
		a.out.line("The values are looked for in every column.")
	} else if len(e.Searched) > 0 {
		a.out.line("The values are looked for in %s.", strings.Join(e.Searched, ", "))
	}
	if e.TimeColumn != "" {
		a.out.line("The time column is %s.", e.TimeColumn)
	}
	a.out.line("")
	all := float64(e.Total.Chunks)
	rows := [][]string{{"", "removed", "left"}, {"all chunks", "", number(e.Total.Chunks), bar(all, all, columns)}}
	for _, step := range e.Steps {
		rows = append(rows, []string{step.Index, number(step.Removed), number(step.Left), bar(float64(step.Left), all, columns), step.Detail})
	}
	a.out.grid("lrrbl", rows)
	a.out.line("")
	a.out.line("Reads %s in %s: %s in %s.", count(e.Read.Chunks, "chunk"), count(e.Read.Files, "file"),
		size(e.Read.Bytes), count(e.Read.Requests, "request"))
	if e.FirstChunks > 0 && e.FirstChunks < e.Read.Chunks {
		a.out.line("For the order and the limit it begins with %s, and reads others only if they may hold an earlier row.", count(e.FirstChunks, "chunk"))
	}
	if e.EstimatedRows > 0 {
		a.out.line("Up to about %s may match there.", count(e.EstimatedRows, "row"))
	}
	if e.Scan.Files > 0 {
		a.out.line("Scans %s (%s) that the index lacks, until `chunkdex refresh`.", count(e.Scan.Files, "file"), size(e.Scan.Bytes))
	}
	if len(e.Unused) > 0 {
		a.out.heading("Not used")
	}
	rows = nil
	for _, unused := range e.Unused {
		rows = append(rows, []string{unused.Index, unused.Reason})
	}
	a.out.grid("ll", rows)
}
