//go:build cgo

package sql

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	// smallSide is the most rows that are read ahead for their keys.
	smallSide = 50_000
	// leastSaving is the share of a table's bytes that a lookup must be expected
	// to save, since it makes that table wait.
	leastSaving = 0.25
	// A side whose rows cannot be estimated is tried if it is this many times smaller than the other.
	blindRatio = 8
)

// A lookup is a join by which one scan's keys may narrow another.
type lookup struct {
	syntax.Join
	large, small *scan
}

// indexOn reports whether an index finds a column's values.
func (t *table) indexOn(column int) bool {
	for _, index := range kinds.Active(t.state.Manifest) {
		if (index.Kind == kinds.Key || index.Kind == kinds.Covering) && value.Fold(index.Columns[0]) == value.Fold(t.columns[column].stored) {
			return true
		}
	}
	return false
}

func lookupsAmong(scans []*scan) (all []lookup) {
	for _, large := range scans {
		for _, join := range large.Joins {
			at := slices.IndexFunc(scans, func(sc *scan) bool { return sc.Scan == join.Other })
			if _, whyNot := large.table.subjectOf(join.Column, nil); at < 0 || whyNot != "" || large.table.noIndexes || !large.table.indexOn(join.Column) {
				continue
			}
			l := lookup{join, large, scans[at]}
			if joinable(large.table.columns[join.Column].Type, l.small.table.columns[join.OtherColumn].Type) && !slices.Contains(all, l) {
				all = append(all, l)
			}
		}
	}
	return all
}

// lookUpJoins reads the small sides of joins, the smallest first, and looks
// their keys up in the other sides' indexes where that should pay.
func (s *Session) lookUpJoins(ctx context.Context, scans []*scan) error {
	lookups, complete := lookupsAmong(scans), map[*scan]bool{}
	for len(lookups) > 0 {
		l := slices.MinFunc(lookups, func(a, b lookup) int { return cmp.Compare(a.small.rows, b.small.rows) })
		lookups = slices.DeleteFunc(lookups, func(other lookup) bool { return other == l })
		if l.large.ahead != nil {
			continue
		}
		whyNot, err := l.whyNot(ctx)
		if err != nil {
			return err
		}
		if _, tried := complete[l.small]; whyNot == "" && !tried {
			s.startOthers(scans, append(lookups, l))
			l.small.start()
			l.small.looked = true
			if complete[l.small], err = l.small.ahead.hold(smallSide); err != nil {
				return err
			}
		}
		if whyNot == "" && !complete[l.small] {
			whyNot = fmt.Sprintf("it proved to have more than %d rows", smallSide)
		}
		if whyNot != "" {
			l.large.notes = append(l.large.notes, fmt.Sprintf("not looked up by the keys of %s: %s", l.small.Alias, whyNot))
		} else if err := l.apply(ctx); err != nil {
			return err
		}
	}
	return nil
}

// startOthers starts the scans that no lookup is left to narrow.
func (s *Session) startOthers(scans []*scan, lookups []lookup) {
	for _, sc := range scans {
		if s.Explain == nil && !sc.Wildcard && !slices.ContainsFunc(lookups, func(l lookup) bool { return l.large == sc }) {
			sc.start()
		}
	}
}

// whyNot returns "" if the lookup is expected to pay.
func (l lookup) whyNot(ctx context.Context) (string, error) {
	keys := float64(l.small.rows)
	blind := !l.small.informed && l.small.where() != nil
	if keys > smallSide && !blind {
		return fmt.Sprintf("it has about %d rows, which is not a small side", l.small.rows), nil
	}
	large, err := l.large.explain(ctx)
	if err != nil {
		return "", err
	}
	small, err := l.small.explain(ctx)
	if err != nil {
		return "", err
	}
	if blind && bytesOf(small) <= large.Read.Bytes/blindRatio {
		keys = 1
	}
	// At worst a key's rows are strewn evenly, unless a covering index keeps them together.
	rowsPerKey, err := l.large.table.rowsPerValue(ctx, l.Column)
	if b, covered := l.large.plan.Bucketing(); covered && l.large.table.hashedAsSeen(l.Column, b.Columns[0]) {
		rowsPerKey = 1
	}
	kept, all := l.large.plan.Pieces()
	spared := math.Pow(1-1/float64(max(kept, 1)), max(keys, 1)*rowsPerKey*float64(kept)/float64(max(all, 1)))
	if spared < leastSaving || large.Read.Bytes == 0 {
		return fmt.Sprintf("about %d keys would lead to %.0f%% of the chunks", l.small.rows, 100*(1-spared)), err
	}
	return "", err
}

// rowsPerValue takes a column for unique unless statistics say otherwise.
func (t *table) rowsPerValue(ctx context.Context, column int) (float64, error) {
	var rows, distinct int64
	for _, r := range t.state.Readers {
		sketch, err := t.state.Sketch(ctx, r, t.columns[column].stored)
		if err != nil {
			return 0, err
		}
		if sketch != nil {
			summary := sketch.Summary()
			rows, distinct = rows+summary.Rows-summary.Nulls, distinct+summary.Distinct
		}
	}
	return max(float64(rows)/float64(max(distinct, 1)), 1), nil
}

func (l lookup) apply(ctx context.Context) error {
	var keys []value.Value
	s, _ := l.large.table.subjectOf(l.Column, nil)
	seen, place := map[string]bool{}, slices.Index(l.small.columns, l.OtherColumn)
	for _, chunk := range l.small.ahead.held {
		read := chunk.Values(place)
		for row := range chunk.Rows {
			key := read(row)
			if key.Kind() == value.Text && (s.Kind != value.Text || !isVerbatim(key)) || s.mixed() && s.whyNotMixed(key) != "" {
				l.large.notes = append(l.large.notes, fmt.Sprintf("not looked up by the keys of %s: one is not as the files hold it", l.small.Alias))
				return nil
			}
			if text := key.String(); !key.IsNull() && !seen[text] {
				keys, seen[text] = append(keys, key), true
			}
		}
	}
	name := l.large.table.columns[l.Column].stored
	l.large.keys = append(l.large.keys, oneOf(name, keys).Verbatim())
	l.large.notes = append(l.large.notes, fmt.Sprintf("join lookup: %s is read first, and its %d keys are looked up in %s", l.small.Alias, len(keys), name))
	return l.large.replan(ctx)
}
