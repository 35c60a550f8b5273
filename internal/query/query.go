package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/ids"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A Query asks for the rows that hold any of Values, if that is not nil, and
// of which Where, if it is not nil, is true.
type Query struct {
	// Keys are the columns, or the names of indexes, to look for Values in.
	// With none, every key and token index is searched.
	Keys   []string
	Values *ids.Set
	Where  *predicate.Expr
	// Columns are the paths that the caller will read. nil means all.
	Columns []string
	// MaxScan, if not nil, caps the bytes read of files that no index narrows down.
	MaxScan *int64
	// BucketedBy prefers a covering index on just these columns, whatever it costs. See Plan.Bucketing.
	BucketedBy []string
	// Unchecked says that the caller has made sure that the columns exist.
	Unchecked bool
}

// A search is one column in which to look for a query's values.
type search struct {
	column string
	tokens bool
	index  *manifest.Index // nil if none serves it
}

// searches resolves a query's keys.
func (v *View) searches(q *Query) (all []search, err error) {
	if q.Values == nil {
		return nil, nil
	}
	var known []search
	for i := range v.Indexes {
		if index := &v.Indexes[i]; index.Kind == kinds.Key || index.Kind == kinds.Tokens {
			s := search{column: index.Columns[0], tokens: index.Kind == kinds.Tokens}
			if _, usable := kinds.Of(index); usable && index.Deleted == 0 {
				s.index = index
			}
			if known = append(known, s); len(q.Keys) == 0 && index.Deleted == 0 {
				all = append(all, s)
			}
		}
	}
	for _, key := range q.Keys {
		all = append(all, searchesOf(key, known)...)
	}
	if len(all) == 0 {
		all = v.coveringSearches()
	}
	if len(all) == 0 {
		return nil, errors.New("there is no key or token index to search; name a column with --key, or add an index with `chunkdex create DATA --key COLUMN`")
	}
	return all, nil
}

// searchesOf returns the searches of one column. A column that has had a token
// index keeps the token rule while that index is deleted.
func searchesOf(key string, known []search) []search {
	on := func(column string) (found []search) {
		for _, s := range known {
			if value.Fold(s.column) == value.Fold(column) {
				s.column = column
				found = append(found, s)
			}
		}
		return found
	}
	if found := on(key); found != nil {
		return found
	}
	kind, column, _ := strings.Cut(key, ":")
	if column == "" || kind != kinds.Key && kind != kinds.Tokens {
		return []search{{column: key}}
	}
	for _, s := range on(column) {
		if s.tokens == (kind == kinds.Tokens) {
			return []search{s}
		}
	}
	return []search{{column: column, tokens: kind == kinds.Tokens}}
}

// paths returns every column that the plan reads, or nil for all.
func (p *Plan) paths() []string {
	if p.Columns == nil {
		return nil
	}
	return append(p.tested(), p.Columns...)
}

// tested returns the columns that decide whether a row matches.
func (p *Plan) tested() []string {
	paths := []string{}
	for _, s := range p.searches {
		paths = append(paths, s.column)
	}
	if p.Where != nil {
		paths = append(paths, p.Where.Columns()...)
	}
	return paths
}

func columnsOf(names []string) chunks.Columns {
	if names == nil {
		return nil
	}
	paths := make([]value.Path, len(names))
	for i, name := range names {
		paths[i] = value.NewPath(name)
	}
	return func(column string) bool {
		return slices.ContainsFunc(paths, func(p value.Path) bool { return p.Reaches(column) })
	}
}

// check makes sure that a misspelt column or literal is an error, and never
// "no match". It looks in ever more places until one has the columns.
func (p *Plan) check(ctx context.Context) error {
	names := slices.Clone(p.Columns)
	if p.Where != nil {
		names = append(names, p.Where.Columns()...)
	}
	// Of all the indexes, some column must exist; of those asked for, each.
	var anyOf []string
	for _, s := range p.searches {
		holdsKeys := s.index != nil && slices.ContainsFunc(p.View.Segments, func(segment invindex.Segment) bool { return segment.Traits(s.index.Number) != 0 })
		switch {
		case len(p.Keys) == 0 && !holdsKeys:
			anyOf = append(anyOf, s.column)
		case !holdsKeys:
			names = append(names, s.column)
		}
	}
	if len(anyOf) < len(p.searches) {
		anyOf = nil
	}
	if p.Unchecked || len(names)+len(anyOf) == 0 {
		return nil
	}
	verdict := func(columns *schema.Schema) error {
		err := dataset.CheckColumns(columns, names)
		if err == nil && anyOf != nil && !slices.ContainsFunc(anyOf, func(name string) bool { _, found := columns.Find(name); return found }) {
			err = dataset.CheckColumns(columns, anyOf)
		}
		if err != nil || p.Where == nil {
			return err
		}
		return p.Where.Check(func(column string) value.Kinds {
			held, _ := columns.Find(column)
			return held
		})
	}
	return p.judge(ctx, verdict)
}

func (p *Plan) judge(ctx context.Context, verdict func(*schema.Schema) error) error {
	v := p.View
	passes := func(columns *schema.Schema) bool { return len(columns.Columns) > 0 && verdict(columns) == nil }
	if len(v.Readers) > 1 {
		largest := slices.MaxFunc(v.Readers, func(a, b *invindex.Reader) int { return cmp.Compare(a.Counts.Rows, b.Counts.Rows) })
		if columns, err := largest.Schema(ctx); err != nil || v.Usable(largest.Segment) && passes(columns) {
			return err
		}
	}
	columns, err := v.Snapshot.Schema(ctx)
	if err != nil || passes(columns) {
		return err
	}
	coverage, err := v.Coverage(ctx)
	if err != nil {
		return err
	}
	var unindexed int64
	for _, object := range coverage.Scans {
		unindexed += object.Size
	}
	if p.MaxScan != nil && unindexed > *p.MaxScan {
		return nil // the answer will be incomplete, and say so
	}
	unread, err := v.Dataset.Sample(ctx, columns, v.Settings.Options, syncx.Values(coverage.Scans), func() bool { return passes(columns) })
	if err != nil {
		return err
	}
	if len(coverage.Damaged) > 0 {
		unread = coverage.Damaged[0]
	}
	return unread.Qualify(verdict(columns))
}
