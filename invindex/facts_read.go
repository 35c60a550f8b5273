package invindex

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/segment/table"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Facts reads a facts section: zone maps, sort keys or sketches.
type Facts struct {
	segment *Reader
	index   int
	table   *table.Reader
	unknown *roaring.Bitmap
	columns map[string]factColumn
	names   []string
}

type factColumn struct {
	summary []byte
	groups  []factGroup
}

type factGroup struct {
	number     int
	first, end uint64 // its chunks lie in [first, end)
	dense      bool   // each of those has a fact
	summary    []byte
}

// Facts opens a facts section, which reads the segment's metadata.
func (r *Reader) Facts(ctx context.Context, index int) (*Facts, error) {
	r = r.holder(index)
	return cache.Load(ctx, r.store.cache, cacheKey{id: r.ID, what: "facts", index: index}, func() (*Facts, int, error) {
		metadata, err := r.Metadata(ctx, index)
		if err != nil {
			return nil, 0, err
		}
		f := &Facts{segment: r, index: index, columns: map[string]factColumn{}}
		if err := f.open(ctx, metadata); err != nil {
			return nil, 0, r.Blame(err)
		}
		return f, len(metadata) + 2*f.table.Size(), nil
	})
}

func (f *Facts) open(ctx context.Context, metadata []byte) (err error) {
	r, d := f.segment, wire.NewDecoder(metadata)
	if f.unknown, err = r.unmarshalBitmap(d.Bytes()); err != nil {
		return err
	}
	wholes := wire.NewDecoder(d.Bytes())
	if f.table, err = table.Open(ctx, d.Take(d.Len()), salt(r.ID, f.index), r.fetchAt(r.FactsAt+r.Sections[f.index].TableAt)); err != nil {
		return err
	}
	for n, info := range f.table.Groups() {
		d := wire.NewDecoder(info.Summary)
		first, span := uint64(d.Size()), uint64(d.Size())+1
		if d.Err() != nil || first+span > uint64(r.Counts.Chunks) {
			return wire.Corrupt("a group of facts lies outside the segment")
		}
		group := factGroup{n, first, first + span, span == uint64(info.Rows), d.Take(d.Len())}
		name := string(info.FirstKey)
		column, known := f.columns[name]
		if !known {
			column.summary, f.names = group.summary, append(f.names, name)
		}
		column.groups = append(column.groups, group)
		f.columns[name] = column
	}
	for wholes.Len() > 0 {
		name, summary := string(wholes.Bytes()), wholes.Bytes()
		if column, known := f.columns[name]; known {
			f.columns[name] = factColumn{summary, column.groups}
		}
	}
	return cmp.Or(wholes.Err(), checkColumns(f.table, factColumns))
}

// preload caches a small table in one request, ahead of reading every column.
func (f *Facts) preload(ctx context.Context) error {
	if f.segment.Sections[f.index].Size > readAhead/2 {
		return nil
	}
	_, err := f.segment.groups(ctx, f.table, f.index, numbers(0, len(f.table.Groups())), true)
	return err
}

// Columns returns the columns that have facts, in order.
func (f *Facts) Columns() []string { return slices.Clone(f.names) }

// Complete reports whether, in every chunk, the lack of a fact has its meaning.
func (f *Facts) Complete() bool { return f.unknown.IsEmpty() }

// Summary returns the fact that stands for all of a column's, dead chunks too, or nil.
func (f *Facts) Summary(column string) []byte { return f.columns[column].summary }

// Column yields a column's facts in order of chunk, dead chunks too.
func (f *Facts) Column(ctx context.Context, column string) iter.Seq2[Fact, error] {
	return f.read(ctx, column, f.segment.AllChunks())
}

// read yields the facts of those of a column's row groups that span any of the chunks.
func (f *Facts) read(ctx context.Context, column string, chunks *roaring.Bitmap) iter.Seq2[Fact, error] {
	var groups []int
	for _, group := range f.columns[column].groups {
		if chunks.IntersectsWithInterval(group.first, group.end) {
			groups = append(groups, group.number)
		}
	}
	return func(yield func(Fact, error) bool) {
		for group, err := range f.segment.scanGroups(ctx, f.table, f.index, groups) {
			if err != nil {
				yield(Fact{}, err)
				return
			}
			for i := range group.Rows {
				chunk := group.Int(1, i)
				if chunk < 0 || chunk >= f.segment.Counts.Chunks {
					yield(Fact{}, f.segment.Blame(wire.Corrupt("a fact lies outside the segment")))
					return
				}
				if !yield(Fact{uint32(chunk), group.Bytes(2, i)}, nil) {
					return
				}
			}
		}
	}
}

// A Test asks which chunks may hold a match, by one column's facts.
type Test struct {
	Column string
	// MayMatch judges a fact or a summary of facts.
	MayMatch func(fact []byte) (bool, error)
	// KeepAbsent keeps the chunks that have no fact for the column.
	KeepAbsent bool
}

// Coarse returns the chunks that summaries alone cannot rule out. It makes no request.
func (f *Facts) Coarse(test Test) (*roaring.Bitmap, error) {
	kept, column := f.unknown.Clone(), f.columns[test.Column]
	if test.KeepAbsent {
		kept = f.segment.AllChunks()
	}
	passes := func(summary []byte) (bool, error) {
		if len(summary) == 0 {
			return true, nil
		}
		return test.MayMatch(summary)
	}
	segmentPasses, err := passes(column.summary)
	for _, group := range column.groups {
		groupPasses := false
		if err == nil && segmentPasses {
			groupPasses, err = passes(group.summary)
		}
		if groupPasses {
			kept.AddRange(group.first, group.end)
		} else if group.dense {
			kept.RemoveRange(group.first, group.end)
		}
	}
	return kept, f.segment.Blame(err)
}

// Fine returns the chunks among within that the facts cannot rule out. It
// reads only the row groups that Coarse and within leave in doubt.
func (f *Facts) Fine(ctx context.Context, test Test, within *roaring.Bitmap) (*roaring.Bitmap, error) {
	kept, err := f.Coarse(test)
	if err != nil {
		return nil, err
	}
	kept.And(within)
	present := roaring.New()
	for fact, err := range f.read(ctx, test.Column, kept) {
		if err != nil {
			return nil, err
		}
		if !kept.Contains(fact.Chunk) {
			continue
		}
		passes, err := test.MayMatch(fact.Data)
		if err != nil {
			return nil, f.segment.Blame(err)
		}
		if present.Add(fact.Chunk); !passes {
			kept.Remove(fact.Chunk)
		}
	}
	if !test.KeepAbsent {
		present.Or(f.unknown)
		kept.And(present)
	}
	return kept, nil
}
