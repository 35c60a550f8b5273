package query

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
)

// Columns is what it takes to give each column one type. It depends on the
// view's files alone, and not on which of them are indexed.
type Columns struct {
	// Schema has the columns in the order in which files, taken by name, first have them.
	*schema.Schema
	// Cells is keyed by folded name.
	Cells map[string]Cells
	// Twins holds the folded names of which some file has more than one column.
	Twins map[string]bool
	// Problems are the files that had to be looked into and could not be.
	Problems []dataset.Problem

	mu sync.Mutex
}

// Cells says which types a column's untyped cells have, and which they do not.
type Cells struct {
	Any                                                 bool
	NotInteger, NotNumber, NotDate, NotTime, NotBoolean bool
}

func (c *Columns) count(folded string, fact []byte) error {
	b, err := zone.Describe(fact)
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.Cells[folded]
	c.Cells[folded] = Cells{
		Any: was.Any || b.Cells > 0, NotInteger: was.NotInteger || b.Integers < b.Cells, NotNumber: was.NotNumber || b.Numbers < b.Cells,
		NotDate: was.NotDate || b.Dates < b.Cells, NotTime: was.NotTime || b.Dates+b.Timestamps < b.Cells, NotBoolean: was.NotBoolean || b.Booleans < b.Cells,
	}
	return err
}

// A namedSchema is the columns of one file, or of a segment's files.
type namedSchema struct {
	name string
	*schema.Schema
}

// Columns reads the files that the index lacks: all of a text file, and the start of any other.
func (state *ReadState) Columns(ctx context.Context) (*Columns, error) {
	if state.Table != nil {
		declared, err := state.TableSchema(ctx)
		if err == nil {
			_, err = state.Changes()
		}
		return &Columns{Schema: declared, Cells: map[string]Cells{}, Twins: twinsIn(declared)}, err
	}
	// These reads run beside the listing.
	segments, err := state.Schemas(ctx)
	if err != nil {
		return nil, err
	}
	unindexed, err := state.Unindexed(ctx)
	if err != nil {
		return nil, err
	}
	c := &Columns{Schema: &schema.Schema{}, Cells: map[string]Cells{}, Twins: map[string]bool{}}
	parts, err := state.survey(ctx, c, unindexed.Scans)
	if err != nil {
		return nil, err
	}
	whole := slices.Clone(parts)
	for i, r := range state.Readers {
		whole = append(whole, namedSchema{string(r.FirstName), segments[i]})
	}
	if alike(whole) && !slices.ContainsFunc(state.Readers, func(r *invindex.Reader) bool { return !state.whole(r, unindexed.Changes) }) {
		parts = whole
	} else if parts, err = state.appendFileSchemas(ctx, parts, unindexed.Changes); err != nil {
		return nil, err
	}
	slices.SortFunc(parts, func(a, b namedSchema) int { return strings.Compare(a.name, b.name) })
	for _, part := range parts {
		c.Merge(part.Schema)
		maps.Copy(c.Twins, twinsIn(part.Schema))
	}
	return c, state.countIndexed(ctx, c, unindexed.Changes)
}

// whole reports whether all of a segment's files are in the state.
func (state *ReadState) whole(r *invindex.Reader, changes *Changes) bool {
	return r.DeadCounts.Files == 0 && len(changes.stale) == 0 && len(state.Freshness.Only) == 0
}

func twinsIn(s *schema.Schema) map[string]bool {
	seen, twins := map[string]bool{}, map[string]bool{}
	for _, column := range s.Columns {
		folded := value.Fold(column.Name)
		if seen[folded] {
			twins[folded] = true
		}
		seen[folded] = true
	}
	return twins
}

// alike reports whether the parts' columns come out the same however their files interleave.
func alike(parts []namedSchema) bool {
	var longest []*schema.Column
	for _, part := range parts {
		shared := min(len(longest), len(part.Columns))
		if len(twinsIn(part.Schema)) > 0 || !slices.EqualFunc(longest[:shared], part.Columns[:shared], func(a, b *schema.Column) bool { return a.Name == b.Name }) {
			return false
		}
		if len(part.Columns) > shared {
			longest = part.Columns
		}
	}
	return true
}

// eachLiveEntry visits the entries, among chunks, of the files that are in the state.
func (state *ReadState) eachLiveEntry(ctx context.Context, r *invindex.Reader, chunks *roaring.Bitmap, changes *Changes, visit func(*invindex.Entry) error) error {
	live, err := r.LiveChunks(ctx)
	if err != nil || !state.Usable(r.Segment) {
		return err
	}
	for entry, err := range r.Entries(ctx, roaring.And(live, chunks)) {
		if err == nil && !changes.Stale(entry.File.Name) && state.includes(entry.File.Name) {
			err = visit(&entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (state *ReadState) appendFileSchemas(ctx context.Context, parts []namedSchema, changes *Changes) ([]namedSchema, error) {
	found, err := dataset.EachSegment(ctx, state.Snapshot, func(ctx context.Context, r *invindex.Reader) (own []namedSchema, err error) {
		last := ""
		err = state.eachLiveEntry(ctx, r, r.AllChunks(), changes, func(entry *invindex.Entry) error {
			if len(entry.Schema) == 0 || string(entry.Schema) == last {
				return nil
			}
			columns, err := schema.Unmarshal(entry.Schema)
			own, last = append(own, namedSchema{entry.File.Name, columns}), string(entry.Schema)
			return r.Blame(err)
		})
		return own, err
	})
	return slices.Concat(parts, slices.Concat(found...)), err
}

// countIndexed takes the indexed files' cells from the zone maps, and scans the files that those say nothing of.
func (state *ReadState) countIndexed(ctx context.Context, c *Columns, changes *Changes) error {
	var untyped []string
	ambiguous := false // a fact also counts the members that a dotted name reaches
	for _, column := range c.Columns {
		if column.Kinds&value.KindsOf(value.Cell, value.Numeral) != 0 && !column.Kinds.Has(value.JSON) {
			untyped = append(untyped, value.Fold(column.Name))
			ambiguous = ambiguous || strings.Contains(column.Name, ".") && slices.ContainsFunc(c.Columns, func(other *schema.Column) bool {
				return len(other.Children) > 0 && value.NewPath(column.Name).Reaches(other.Name)
			})
		}
	}
	if untyped == nil {
		return nil
	}
	zones := kinds.Sole(state.Manifest, kinds.Zones)
	unknown, err := dataset.EachSegment(ctx, state.Snapshot, func(ctx context.Context, r *invindex.Reader) (files []blobstore.Object, err error) {
		chunks := r.AllChunks()
		if zones != nil && state.Covers(r.Segment, zones.Number) && !ambiguous {
			if chunks, err = state.countFacts(ctx, c, r, zones.Number, untyped, changes); err != nil {
				return nil, err
			}
		}
		return state.filesOf(ctx, r, chunks, changes)
	})
	if err == nil {
		_, err = state.survey(ctx, c, slices.Concat(unknown...))
	}
	return err
}

// countFacts returns the chunks that may have cells of a column and no fact about it.
func (state *ReadState) countFacts(ctx context.Context, c *Columns, r *invindex.Reader, index int, columns []string, changes *Changes) (*roaring.Bitmap, error) {
	facts, err := r.Facts(ctx, index)
	if err != nil {
		return nil, err
	}
	live, summarized := r.AllChunks(), state.whole(r, changes)
	if !summarized {
		live = roaring.New()
		if err := state.eachLiveEntry(ctx, r, r.AllChunks(), changes, func(entry *invindex.Entry) error { live.Add(entry.Chunk); return nil }); err != nil {
			return nil, err
		}
	}
	incomplete, err := facts.Coarse(invindex.Test{Column: "\x00 no column"})
	if err != nil {
		return nil, err
	}
	unknown := make([]*roaring.Bitmap, len(columns))
	g, ctx := errgroup.WithContext(ctx)
	for i, column := range columns {
		unknown[i] = incomplete.Clone()
		g.Go(func() error {
			if summary := facts.Summary(column); summarized && facts.Complete() && len(summary) > 0 {
				return r.Blame(c.count(column, summary))
			}
			for fact, err := range facts.Column(ctx, column) {
				if unknown[i].Remove(fact.Chunk); err == nil && live.Contains(fact.Chunk) {
					err = r.Blame(c.count(column, fact.Data))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	err = g.Wait()
	return roaring.FastOr(unknown...), err
}

// survey returns the files' schemas, and counts their cells.
func (state *ReadState) survey(ctx context.Context, c *Columns, files []blobstore.Object) ([]namedSchema, error) {
	parts, gate := make([]namedSchema, len(files)), datafile.GateOf(ctx, state.Dataset.Data, state.Dataset.Concurrency)
	g, gctx := errgroup.WithContext(ctx)
	for i, file := range files {
		leave, err := gate.Enter(gctx, file.Size)
		if err != nil {
			break
		}
		parts[i] = namedSchema{file.Name, &schema.Schema{}}
		g.Go(func() error {
			defer leave()
			census := census{}
			scan := datafile.Scan{Gate: gate, Growing: true, Batch: func(b *value.Batch) error {
				parts[i].Observe(b)
				// In a typed file only folders give cells, and those are the same in every row.
				typed := b.Records == nil && len(b.Columns) > 0 && b.Columns[0].Type.Kind != value.Cell
				if census.add(b); typed && (b.Rows > 0 || b.Columns[len(b.Columns)-1].Type.Kind != value.Cell) {
					return ErrStop
				}
				return nil
			}}
			switch err := state.Scan(gctx, file, scan); {
			case dataset.IsFileFault(err):
				c.mu.Lock()
				c.Problems = append(c.Problems, dataset.NewProblem(file.Name, err))
				c.mu.Unlock()
			case err != nil && !errors.Is(err, ErrStop) && !datafile.Moved(err):
				return err
			}
			return census.addTo(c)
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return parts, ctx.Err()
}
