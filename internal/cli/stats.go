package cli

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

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
	heights, title := barHeights(s.Histogram)
	for i, bucket := range s.Histogram {
		rows = append(rows, []string{bucket.Low, "…", bucket.High, number(bucket.Rows), bar(heights[i], slices.Max(heights), columns)})
	}
	if len(rows) > 0 {
		a.out.line("")
		a.out.line("  %s", title)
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

// barHeights returns each bucket's rows or, for ranges of numbers or times, their density.
// Buckets are of about equal depth, so only that shows the column's shape.
func barHeights(buckets []chunkdex.HistogramBucket) (heights []float64, title string) {
	var densities []float64
	for i, bucket := range buckets {
		end := bucket.High
		if i+1 < len(buckets) {
			end = buckets[i+1].Low
		}
		width := position(end) - position(bucket.Low)
		if width == 0 && i > 0 {
			width = position(end) - position(buckets[i-1].High)
		}
		if heights = append(heights, float64(bucket.Rows)); width > 0 && !math.IsInf(width, 0) {
			densities = append(densities, float64(bucket.Rows)/width)
		}
	}
	if len(densities) < len(buckets) || !slices.ContainsFunc(buckets, func(b chunkdex.HistogramBucket) bool { return b.Low != b.High }) {
		return heights, "Histogram"
	}
	return densities, "Histogram (bars show density)"
}

// position returns where a number or a time lies on an axis, and NaN for other text.
func position(text string) float64 {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return n
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9
		}
	}
	return math.NaN()
}
