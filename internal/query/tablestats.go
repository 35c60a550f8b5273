package query

import (
	"context"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/stats"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// mergedSketches gathers sketches in bounded memory. It is safe for concurrent use.
type mergedSketches struct {
	mu   sync.Mutex
	held [][]byte
}

func (m *mergedSketches) add(sketch []byte) (err error) {
	const most = 256
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held = append(m.held, sketch); len(m.held) == most {
		m.held[0], err = stats.Merge(m.held)
		m.held = m.held[:1]
	}
	return err
}

// TableSketches returns sketches of a column in the rows that a table has now. A sketch cannot forget a
// row, so the files that have deletes are scanned, as are those that the index of statistics lacks.
func TableSketches(ctx context.Context, d *dataset.Dataset, s *dataset.Snapshot, def *manifest.Index, column string) ([][]byte, error) {
	var all mergedSketches
	stored := map[*invindex.Reader]*roaring.Bitmap{} // the first chunks of the files whose sketches are good
	gate := datafile.NewGate(d.Data, d.Concurrency)
	g, gctx := errgroup.WithContext(ctx)
	take := func(found dataset.Difference) error {
		file, err := s.File(gctx, found.Now)
		if err != nil {
			return fmt.Errorf("%s: %w", found.Now.Name, err)
		}
		if r := found.Record; found.Same() && r.State == invindex.Indexed && s.Covers(r.Segment.Segment, def.Number) && !file.HasDeletes() {
			if stored[r.Segment] == nil {
				stored[r.Segment] = roaring.New()
			}
			stored[r.Segment].Add(r.FirstChunk)
			return nil
		}
		leave, err := gate.Enter(gctx, file.Size)
		if err == nil {
			g.Go(func() error {
				defer leave()
				return sketchUndeleted(gctx, file, column, &all)
			})
		}
		return err
	}
	for found, err := range d.Compare(gctx, dataset.Comparison{Snapshot: func() (*dataset.Snapshot, error) { return s, nil }, All: true}) {
		if err == nil && !found.Gone() {
			err = take(found)
		}
		if err != nil {
			g.Go(func() error { return err })
			break
		}
	}
	for r, chunks := range stored {
		g.Go(func() error { return addStored(gctx, r, chunks, def, column, &all) })
	}
	err := g.Wait()
	return all.held, err
}

func addStored(ctx context.Context, r *invindex.Reader, chunks *roaring.Bitmap, def *manifest.Index, column string, into *mergedSketches) error {
	facts, err := r.Facts(ctx, def.Number)
	if err != nil {
		return err
	}
	for fact, err := range facts.Column(ctx, value.Fold(column)) {
		if err == nil && chunks.Contains(fact.Chunk) {
			err = r.Blame(into.add(fact.Data))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sketchUndeleted(ctx context.Context, file *datafile.File, column string, into *mergedSketches) error {
	sketcher := stats.NewSketcher(column)
	err := file.Scan(ctx, datafile.Scan{Columns: columnsOf([]string{column}), Batch: func(b *value.Batch) error {
		left := value.Batch{OpaqueText: b.OpaqueText}
		for _, c := range b.Columns {
			left.Columns = append(left.Columns, value.Vector{Name: c.Name, Type: c.Type})
		}
		for row := range b.Rows {
			if !file.Deletes(b.FirstRow + int64(row)) {
				left.Rows++
				for i := range b.Columns {
					left.Columns[i].Values = append(left.Columns[i].Values, b.Columns[i].At(row))
				}
			}
		}
		return sketcher.Add(&left)
	}})
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	return into.add(sketcher.Sketch())
}
