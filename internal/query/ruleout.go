package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/invindex"
)

// RuledOut returns the files in which a filter is true of no row, as a listing shows them now. A
// file is among them only if the index covers the whole of that very version. It reads no data.
// folder narrows the listing; it is empty, or ends in a slash.
func (e *Engine) RuledOut(ctx context.Context, folder string, filter Filter) (files []blobstore.Object, err error) {
	// The comparison below is the listing.
	err = e.With(ctx, Freshness{IndexedOnly: true}, func(ctx context.Context, state *ReadState) error {
		files = nil
		if state.Manifest.Source != sources.Folder { // A table's log can rename columns, and add them.
			return fmt.Errorf("the index is of a %s table, and not of its folder's files as they are", state.Manifest.Source)
		}
		kept, err := state.keptBy(ctx, filter)
		if err != nil || kept == nil {
			return err
		}
		comparison := dataset.Comparison{Snapshot: func() (*dataset.Snapshot, error) { return state.Snapshot, nil }, All: true}
		if folder != "" {
			comparison.Only = source.Globs{folder}
		}
		var found []dataset.Difference
		for d, err := range e.Compare(ctx, comparison) {
			if err != nil {
				return err
			}
			if r := d.Record; d.Same() && r.State == invindex.Indexed && state.Usable(r.Segment.Segment) &&
				!kept[r.Segment].IntersectsWithInterval(uint64(r.FirstChunk), uint64(r.FirstChunk+r.Chunks)) {
				found = append(found, d)
			}
		}
		padded, err := state.padded(ctx, found, filter.trimmed())
		if err != nil {
			return err
		}
		for _, d := range found {
			if !padded[d.Now.Name] {
				files = append(files, d.Now)
			}
		}
		return nil
	})
	return files, err
}

// keptBy returns each segment's chunks that may match, or nil if the index can judge no part of the filter.
func (state *ReadState) keptBy(ctx context.Context, filter Filter) (map[*invindex.Reader]*roaring.Bitmap, error) {
	columns, err := state.Schema(ctx)
	if err != nil {
		return nil, err
	}
	where, err := filter.expr(columns)
	if err != nil || where == nil {
		return nil, err
	}
	plan, err := state.Plan(ctx, Query{Where: where, Unchecked: true})
	if err != nil {
		return nil, err
	}
	kept := map[*invindex.Reader]*roaring.Bitmap{}
	for _, s := range plan.Segments {
		kept[s.Reader] = s.Chunks
	}
	return kept, nil
}

// A paddingFormat has a type of text that is padded to a fixed length.
type paddingFormat interface {
	Pads(layout []byte, columns chunks.Columns) (bool, error)
}

// padded names those of the files that pad one of the columns, by the layout of each one's first chunk.
func (state *ReadState) padded(ctx context.Context, files []dataset.Difference, columns []string) (map[string]bool, error) {
	if columns == nil {
		return nil, nil
	}
	chosen := columnsOf(slices.Compact(slices.Sorted(slices.Values(columns))))
	found, err := dataset.EachSegment(ctx, state.Snapshot, func(ctx context.Context, r *invindex.Reader) (names []string, _ error) {
		firsts := roaring.New()
		for _, d := range files {
			if d.Record.Segment == r && d.Record.Rows > 0 {
				firsts.Add(d.Record.FirstChunk)
			}
		}
		for entry, err := range r.Entries(ctx, firsts) {
			if err != nil {
				return nil, err
			}
			format, _ := datafile.FormatNamed(entry.Format)
			if padding, ok := format.(paddingFormat); ok {
				if pads, err := padding.Pads(dataset.Chunk(&entry).Layout, chosen); pads || err != nil {
					names = append(names, entry.File.Name)
				}
			}
		}
		return names, nil
	})
	padded := map[string]bool{}
	for _, name := range slices.Concat(found...) {
		padded[name] = true
	}
	return padded, err
}
