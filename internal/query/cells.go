package query

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
)

// CellsAt says which types all the text that a path reaches could have, in typed
// files too. It reads the column wherever zone maps do not tell, as they never
// do of members inside text.
func (state *ReadState) CellsAt(ctx context.Context, path string, insideText bool) (Cells, error) {
	unindexed, err := state.Unindexed(ctx)
	if err != nil {
		return Cells{}, err
	}
	c, folded := &Columns{Cells: map[string]Cells{}}, value.Fold(path)
	zones := kinds.Sole(state.Manifest, kinds.Zones)
	unknown, err := dataset.EachSegment(ctx, state.Snapshot, func(ctx context.Context, r *invindex.Reader) (files []blobstore.Object, err error) {
		chunks := r.AllChunks()
		if zones != nil && state.Covers(r.Segment, zones.Number) && !insideText {
			if chunks, err = state.countFacts(ctx, c, r, zones.Number, []string{folded}, unindexed.Changes); err != nil {
				return nil, err
			}
		}
		return state.filesOf(ctx, r, chunks, unindexed.Changes)
	})
	if err != nil {
		return Cells{}, err
	}
	gate := datafile.GateOf(ctx, state.Dataset.Data, state.Dataset.Concurrency)
	g, gctx := errgroup.WithContext(ctx)
	for _, file := range slices.Concat(slices.Concat(unknown...), unindexed.Scans) {
		leave, err := gate.Enter(gctx, file.Size)
		if err != nil {
			break
		}
		g.Go(func() error {
			defer leave()
			census := census{}
			err := state.Scan(gctx, file, datafile.Scan{Gate: gate, Columns: columnsOf([]string{path}), Batch: func(b *value.Batch) error {
				census.addPath(value.NewPath(path).AnySpelling(), b)
				return nil
			}})
			if err != nil && !dataset.IsFileFault(err) && !datafile.Moved(err) { // those are met again when its rows are read
				return err
			}
			return census.addTo(c)
		})
	}
	if err := g.Wait(); err != nil {
		return Cells{}, err
	}
	return c.Cells[folded], ctx.Err()
}

// filesOf returns the files in the state that have rows among some of a segment's chunks.
func (state *ReadState) filesOf(ctx context.Context, r *invindex.Reader, chunks *roaring.Bitmap, changes *Changes) (files []blobstore.Object, err error) {
	err = state.eachLiveEntry(ctx, r, chunks, changes, func(entry *invindex.Entry) error {
		if entry.Rows > 0 {
			files = append(files, dataset.Object(&entry.File))
		}
		return nil
	})
	return slices.Compact(files), err
}

func (c census) addPath(path value.Path, b *value.Batch) {
	var scalars []value.Value
	bound := path.Bind(b)
	for row := range b.Rows {
		bound.Each(row, func(v value.Value) {
			value.Flatten(v, func(v value.Value) {
				if !v.Kind().Nested() {
					scalars = append(scalars, v)
				}
			})
		})
	}
	c.of(path.String()).add(value.Vector{Type: cellType, Values: scalars}, len(scalars))
}
