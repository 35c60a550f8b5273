package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

var usualTimeNames = []string{"time", "ts", "timestamp", "@timestamp", "eventtime"}

func hasUsualTimeName(column string) bool { return slices.Contains(usualTimeNames, value.Fold(column)) }

// addPeriod adds the query's period to its predicate, and tells its order which columns are times.
func (p *Plan) addPeriod(ctx context.Context) (err error) {
	stored := p.State.Settings.Time
	p.Order = slices.Clone(p.Order)
	for i, column := range p.Order {
		p.Order[i].IsTime = value.SameName(column.Name, stored) || stored == "" && hasUsualTimeName(column.Name)
	}
	switch {
	case p.Since.IsZero() && p.Until.IsZero():
		return nil
	case !p.Since.IsZero() && !p.Until.IsZero() && !p.Since.Before(p.Until):
		return errors.New("the period is empty: it must begin before it ends, and its end is not part of it")
	}
	if p.TimeColumn, err = p.State.TimeColumn(ctx, p.MaxScan); p.TimeColumn != "" {
		p.Where = predicate.And(p.Where, predicate.Period(p.TimeColumn, p.Since, p.Until))
	}
	return err
}

// TimeColumn returns the stored time column, or else the only timestamp column, the only one with
// a usual name, or the only one whose text is all times. It is "" if there are no columns at all.
func (state *ReadState) TimeColumn(ctx context.Context, maxScan *int64) (string, error) {
	if stored := state.Settings.Time; stored != "" {
		return stored, nil
	}
	columns, err := state.Schema(ctx)
	if chosen, _ := timeColumnOf(columns); err != nil || chosen != "" {
		return chosen, err
	}
	unindexed, err := state.Unindexed(ctx)
	if err != nil {
		return "", err
	}
	files, affordable := unindexed.Scans, true
	if maxScan != nil {
		files = firstBytes(files, *maxScan)
		affordable = len(files) == len(unindexed.Scans)
	}
	found := func() bool { _, candidates := timeColumnOf(columns); return len(candidates) > 0 }
	if _, err := state.Dataset.Sample(ctx, state.Snapshot, columns, nil, syncx.Values(files), found); err != nil {
		return "", err
	}
	chosen, candidates := timeColumnOf(columns)
	if len(candidates) == 0 && affordable {
		if candidates, err = state.textTimes(ctx); len(candidates) == 1 {
			chosen = candidates[0]
		}
	}
	if err != nil || chosen != "" || len(columns.Columns) == 0 && affordable {
		return chosen, err
	}
	problem := "the time column could be %s"
	if len(candidates) == 0 {
		problem, candidates = "no column is plainly the time; there are %s", columns.Paths()
	}
	for i := range candidates {
		candidates[i] = strconv.Quote(candidates[i])
	}
	return "", advice.With(advice.SetTime, fmt.Errorf(problem, strings.Join(advice.FirstFew(candidates, int64(len(candidates))), ", ")))
}

// timeColumnOf goes by types and names. It returns every candidate, and the one that is chosen, if any.
func timeColumnOf(columns *schema.Schema) (chosen string, candidates []string) {
	var typed, named []string
	add := func(names *[]string, name string) {
		for _, list := range []*[]string{names, &candidates} {
			if !slices.ContainsFunc(*list, func(other string) bool { return value.SameName(other, name) }) {
				*list = append(*list, name)
			}
		}
	}
	for _, column := range columns.Columns {
		if column.Kinds.Has(value.Timestamp) {
			add(&typed, column.Name)
		}
		if hasUsualTimeName(column.Name) {
			add(&named, column.Name)
		}
	}
	switch {
	case len(typed) == 1:
		return typed[0], candidates
	case len(named) == 1:
		return named[0], candidates
	}
	return "", candidates
}

// textTimes returns the columns whose cells are all times, and not all mere dates.
func (state *ReadState) textTimes(ctx context.Context) (names []string, err error) {
	columns, err := state.Columns(ctx)
	if err != nil {
		return nil, err
	}
	for _, column := range columns.Columns {
		if cells := columns.Cells[value.Fold(column.Name)]; cells.Any && !cells.NotTime && cells.NotDate {
			names = append(names, column.Name)
		}
	}
	return names, nil
}

// firstBytes returns as many of the first files as have no more than so many bytes in all.
func firstBytes(files []blobstore.Object, bytes int64) []blobstore.Object {
	for i, file := range files {
		if bytes -= file.Size; bytes < 0 {
			return files[:i]
		}
	}
	return files
}
