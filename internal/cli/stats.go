package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/output"
)

func (a *app) statsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "stats DATA [COL]...",
		Short: "Draw the columns' histograms and frequent values",
		Long: `Describe the columns that were named by create --statistics. Rows and NULLs are
exact, and the rest are estimates. With --json, each column is a line.`,
		Example: `  chunkdex create ./lake --statistics status,latency_ms
  chunkdex stats ./lake
  chunkdex stats ./lake status --json`,
	}
	asJSON := jsonFlag(command)
	return a.onData(command, func(c call) error {
		all, err := c.ds.Statistics(c.ctx, c.args...)
		if err != nil {
			return err
		}
		for i, column := range all {
			if !*asJSON {
				a.drawStatistics(column, i == 0)
			} else if err := a.out.json(column); err != nil {
				return err
			}
		}
		if len(all) > 0 && all[0].LackingFiles > 0 {
			a.log.warn("the statistics lack " + count(all[0].LackingFiles, "file") + ", until `chunkdex refresh`")
		}
		return nil
	})
}

func (a *app) drawStatistics(s chunkdex.Statistics, first bool) {
	const columns, frequent = 30, 10
	if !first {
		a.out.line("")
	}
	fmt.Fprintf(a.out, "%s: %s, %s NULL, about %s distinct\n", a.out.paint(bold, output.Escape(s.Column)), count(s.Rows, "row"), number(s.Nulls), number(s.Distinct))
	if s.Rows > s.Nulls {
		a.out.line("  from %s to %s", s.Min, s.Max)
	}
	var rows [][]string
	var most int64
	for _, bucket := range s.Histogram {
		most = max(most, bucket.Rows)
	}
	for _, bucket := range s.Histogram {
		rows = append(rows, []string{bucket.Low, "…", bucket.High, number(bucket.Rows), bar(float64(bucket.Rows), float64(most), columns)})
	}
	if len(rows) > 0 {
		a.out.line("")
		a.out.line("  Histogram")
		a.out.grid("rllrb", rows)
	}
	rows = nil
	for _, v := range s.Frequent[:min(len(s.Frequent), frequent)] {
		share := fmt.Sprintf("%.1f%%", 100*float64(v.Rows)/float64(max(s.Rows, 1)))
		rows = append(rows, []string{v.Value, number(v.Rows), share, bar(float64(v.Rows), float64(s.Frequent[0].Rows), columns)})
	}
	if len(rows) > 0 {
		a.out.line("")
		a.out.line("  Frequent values")
		a.out.grid("lrrb", rows)
	}
}
