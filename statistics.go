package chunkdex

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/index/stats"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// Statistics describe one column in the files that the newest version covers, or in the rows that a table has now.
// Rows and Nulls are exact, and the rest are estimates. Values are given as a
// row prints them, and long text is shortened.
type Statistics struct {
	Column    string            `json:"column"`
	Rows      int64             `json:"rows"`
	Nulls     int64             `json:"nulls"`
	Distinct  int64             `json:"distinct"`
	Min       string            `json:"min"`
	Max       string            `json:"max"`
	Histogram []HistogramBucket `json:"histogram"` // of about equal depth
	Frequent  []FrequentValue   `json:"frequent"`
	// LackingFiles are recorded but not counted, until a refresh.
	LackingFiles int64 `json:"lacking_files"`
}

// A HistogramBucket counts the rows from Low to High, both included.
type HistogramBucket struct {
	Low  string `json:"low"`
	High string `json:"high"`
	Rows int64  `json:"rows"`
}

// A FrequentValue is one that many rows hold.
type FrequentValue struct {
	Value string `json:"value"`
	Rows  int64  `json:"rows"`
}

// Statistics returns the statistics of the named columns or, with none, of all that have any.
func (ds *Dataset) Statistics(ctx context.Context, columns ...string) ([]Statistics, error) {
	return dataset.WithLatest(ctx, ds.d, func(s *dataset.Snapshot) (all []Statistics, err error) {
		index := kinds.Sole(s.Manifest, kinds.Statistics)
		if index == nil {
			return nil, advice.With(advice.AddStatistics, fmt.Errorf("%w of statistics", ErrNoIndex))
		}
		if len(columns) == 0 {
			columns = index.Columns
		}
		for _, column := range columns {
			if !slices.ContainsFunc(index.Columns, func(own string) bool { return value.SameName(own, column) }) {
				return nil, advice.With(advice.AddStatistics, fmt.Errorf("%w of statistics for %q, only for %s", ErrNoIndex, column, strings.Join(index.Columns, ", ")))
			}
			described, err := ds.describeColumn(ctx, s, index, column)
			if err != nil {
				return nil, err
			}
			all = append(all, described)
		}
		return all, nil
	})
}

// sketches returns those of the files that the index covers or, for a table, of the rows that it has now.
func (ds *Dataset) sketches(ctx context.Context, s *dataset.Snapshot, index *manifest.Index, column string) (_ [][]byte, lacking int64, err error) {
	if s.Table != nil {
		sketches, err := query.TableSketches(ctx, ds.d, s, index, column)
		return sketches, 0, err
	}
	sketches, err := dataset.EachSegment(ctx, s, func(ctx context.Context, r *invindex.Reader) ([][]byte, error) {
		return liveSketches(ctx, s, r, index, value.Fold(column))
	})
	return slices.Concat(sketches...), indexStatus(s, index, "").Lacking, err
}

func (ds *Dataset) describeColumn(ctx context.Context, s *dataset.Snapshot, index *manifest.Index, column string) (Statistics, error) {
	all, lacking, err := ds.sketches(ctx, s, index, column)
	described := Statistics{Column: column, Histogram: []HistogramBucket{}, Frequent: []FrequentValue{}, LackingFiles: lacking}
	if err != nil || len(all) == 0 {
		return described, err
	}
	merged, err := stats.Merge(all)
	if err != nil {
		return described, err
	}
	sketch, err := stats.Open(merged)
	if err != nil {
		return described, err
	}
	summary := sketch.Summary()
	described.Rows, described.Nulls, described.Distinct = summary.Rows, summary.Nulls, summary.Distinct
	described.Min, described.Max = summary.Min.String(), summary.Max.String()
	for _, bucket := range summary.Histogram {
		described.Histogram = append(described.Histogram, HistogramBucket{bucket.Low.String(), bucket.High.String(), bucket.Rows})
	}
	for _, frequent := range summary.Frequent {
		described.Frequent = append(described.Frequent, FrequentValue{frequent.Value.String(), frequent.Rows})
	}
	return described, nil
}

// liveSketches returns a segment's own sketch or, where files have died, those of the others.
func liveSketches(ctx context.Context, s *dataset.Snapshot, r *invindex.Reader, index *manifest.Index, column string) (sketches [][]byte, err error) {
	if r.DeadCounts.Files == 0 && s.Covers(r.Segment, index.Number) {
		facts, err := r.Facts(ctx, index.Number)
		if err != nil || len(facts.Summary(column)) == 0 {
			return nil, err
		}
		return [][]byte{facts.Summary(column)}, nil
	}
	err = liveFacts(ctx, s, r, index, column, func(fact invindex.Fact) (err error) {
		if sketches = append(sketches, fact.Data); len(sketches) == 256 {
			sketches[0], err = stats.Merge(sketches)
			sketches = sketches[:1]
		}
		return r.Blame(err)
	})
	return sketches, err
}
