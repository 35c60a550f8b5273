package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/query/ordering"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
)

// A Query asks for the rows that hold any of Values, if that is not nil, and
// of which Where, if it is not nil, is true.
type Query struct {
	// Keys are the columns, or the names of indexes, to look for Values in.
	// With none, those of the indexes are searched.
	Keys   []string
	Values *ids.Set
	// These say how Values match: in every column, in any letter case, and anywhere in a text.
	All, IgnoreCase, Contains bool
	// Scan searches every column, within ScanLimit, where otherwise no column would be known to search.
	Scan bool

	Where *predicate.Expr
	// Since and Until, where they are not zero, bound the dataset's time column.
	Since, Until time.Time
	// Order names columns that the caller will sort the rows by. They are read and checked as Columns are.
	Order []ordering.Column
	// Limit, if it is not 0, says that the caller will keep only so many of the sorted rows.
	Limit int64
	// Columns are the paths that the caller will read. nil means all.
	Columns []string
	// MaxScan, if not nil, caps the bytes read of files that no index narrows down.
	MaxScan *int64
	// BucketedBy prefers a covering index on just these columns, whatever it costs. See Plan.Bucketing.
	BucketedBy []string
	// Unchecked says that the caller has made sure that the columns exist.
	Unchecked bool
}

// ScanLimit is the MaxScan of a query that scans for want of an index, unless it has its own.
const ScanLimit = 1 << 30

// paths returns every column that the plan reads, or nil for all.
func (p *Plan) paths() []string {
	if p.Columns == nil || p.SearchesAll() {
		return nil
	}
	return append(append([]string{}, p.condition.Columns()...), p.namedColumns()...)
}

// namedColumns returns the columns that the caller will read or sort by.
func (p *Plan) namedColumns() []string {
	names := slices.Clone(p.Columns)
	for _, column := range p.Order {
		names = append(names, column.Name)
	}
	return names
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

// holdsKeys reports whether an index that serves a leaf has keys, which shows
// at no cost that the leaf's column exists. A table may have renamed it since.
func (p *Plan) holdsKeys(leaf *predicate.Leaf) bool {
	return p.State.Table == nil && slices.ContainsFunc(p.offers, func(o offer) bool {
		hasKeys := func(segment invindex.Segment) bool { return ids.Traits(segment.Traits(o.def.Number)).HasKeys() }
		return slices.Contains(o.leaves, leaf) && slices.ContainsFunc(p.State.Segments, hasKeys)
	})
}

// validate makes sure that a misspelt column or literal is an error, and never "no match".
func (p *Plan) validate(ctx context.Context) error {
	names := slices.Concat(p.namedColumns(), p.Where.Columns())
	// Of all the indexes, some column must exist; of those asked for, each.
	searches := p.searching.Plan().Leaves()
	var anyOf, keys []string
	for _, search := range searches {
		if !p.holdsKeys(search) && ids.SearchOf(search).IsOfKeys() && (len(p.Keys) > 0 || len(searches) == 1) {
			keys = append(keys, search.Column())
		}
		switch {
		case p.holdsKeys(search), search.Column() == ids.EveryColumn:
		case len(p.Keys) == 0:
			anyOf = append(anyOf, search.Column())
		default:
			names = append(names, search.Column())
		}
	}
	if len(anyOf) < len(searches) {
		anyOf = nil
	}
	if p.Unchecked || len(names)+len(anyOf) == 0 {
		return nil
	}
	verdict := func(columns *schema.Schema) error {
		err := cmp.Or(p.State.CheckColumns(columns, names), dataset.CheckKeys(columns, keys))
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
	return p.validateColumns(ctx, slices.Concat(names, anyOf), verdict)
}

// validateColumns looks in ever more places until it has columns that pass: the
// largest segment, all segments, and then the files that no segment answers for.
func (p *Plan) validateColumns(ctx context.Context, names []string, verdict func(*schema.Schema) error) error {
	state := p.State
	passes := func(columns *schema.Schema) bool { return len(columns.Columns) > 0 && verdict(columns) == nil }
	if state.Table != nil {
		if columns, err := state.TableSchema(ctx); err != nil || passes(columns) {
			return err
		}
	} else if len(state.Readers) > 1 {
		largest := slices.MaxFunc(state.Readers, func(a, b *invindex.Reader) int { return cmp.Compare(a.Counts.Rows, b.Counts.Rows) })
		if columns, err := largest.Schema(ctx); err != nil || state.Usable(largest.Segment) && passes(columns) {
			return err
		}
	}
	columns, err := state.Schema(ctx)
	if err != nil || passes(columns) {
		return err
	}
	unindexed, err := state.Unindexed(ctx)
	if err != nil {
		return err
	}
	var bytes int64
	for _, object := range unindexed.Scans {
		bytes += object.Size
	}
	if p.MaxScan != nil && bytes > *p.MaxScan {
		return nil // the answer will be incomplete, and say so
	}
	unread, err := state.Dataset.Sample(ctx, state.Snapshot, columns, names, syncx.Values(unindexed.Scans), func() bool { return passes(columns) })
	if err != nil {
		return err
	}
	if len(unindexed.Damaged) > 0 {
		unread = unindexed.Damaged[0]
	}
	return unread.Qualify(verdict(columns))
}
