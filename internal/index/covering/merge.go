package covering

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/base/extsort"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// mergeBytes is the stored bytes that a merge's inputs hold between them.
const mergeBytes = 32 << 20

// Merge writes one section from the inputs' sections, as a stream. Bounds,
// filters and shapes are made afresh, so nothing of a dropped chunk remains.
func (kind) Merge(ctx context.Context, def *manifest.Index, w *invindex.Writer, inputs []invindex.Input) error {
	d, err := Of(def)
	if err != nil {
		return err
	}
	var shapes shapeTable
	cursors := make([]syncx.Cursor[record], len(inputs))
	encoder := newEncoder(d)
	sections := make([]*Section, len(inputs))
	opening, openCtx := errgroup.WithContext(ctx)
	for i, input := range inputs {
		opening.Go(func() (err error) {
			sections[i], err = Open(openCtx, input.Reader, def.Number, d)
			return err
		})
	}
	if err := opening.Wait(); err != nil {
		return err
	}
	filling, fillCtx := errgroup.WithContext(ctx)
	for i, input := range inputs { // in order, so that every process numbers the shapes alike
		s := newSource(input, sections[i], &shapes, min(mergeBytes/int64(len(inputs)), stripeBytes))
		cursors[i] = func() (record, bool, error) { return s.next(ctx, encoder) }
		filling.Go(func() error { return s.fill(fillCtx) })
	}
	if err := filling.Wait(); err != nil {
		return err
	}
	section := &Section{Definition: d, index: def.Number, opaqueText: hasOpaqueText(inputs[0].Reader)}
	return section.write(ctx, w, shapes.shapes, syncx.MergeCursors(cursors, extsort.CompareKeys))
}

// A source gives one input's live rows as records.
type source struct {
	invindex.Input
	projection *Projection
	numbers    []int // of its shapes in the merge
	tasks      [][]*Group
	fetched    *fetched
	records    []byte
	at         int
}

func newSource(input invindex.Input, section *Section, shapes *shapeTable, fetchBytes int64) *source {
	s := &source{Input: input, projection: section.Project(nil, true), fetched: &fetched{}}
	for _, shape := range section.shapes {
		s.numbers = append(s.numbers, shapes.number(shape))
	}
	groups := slices.SortedStableFunc(slices.Values(section.groups), func(a, b *Group) int { return s.numbers[a.shape] - s.numbers[b.shape] })
	s.tasks = slices.Collect(batches(groups, fetchBytes, s.projection.size))
	return s
}

// fill fetches more row groups if there are none left to decode.
func (s *source) fill(ctx context.Context) (err error) {
	if len(s.fetched.groups) == 0 && len(s.tasks) > 0 {
		s.fetched, err = s.projection.fetch(ctx, s.Reader, s.tasks[0])
		s.tasks = s.tasks[1:]
	}
	return err
}

func (s *source) next(ctx context.Context, e *encoder) (record, bool, error) {
	for s.at == len(s.records) {
		if err := s.fill(ctx); err != nil || len(s.fetched.groups) == 0 {
			return nil, false, err
		}
		err := s.fetched.next(func(rows *Rows) error {
			shape := rows.Group.shape
			s.at, s.records = 0, e.append(s.records[:0], s.numbers[shape], s.projection.section.shapes[shape], &rows.Batch,
				func(i int) (uint32, int64) { return s.Renumber[rows.Chunks[i]], rows.Numbers[i] })
			return ctx.Err()
		})
		if err != nil {
			return nil, false, err
		}
	}
	r := record(s.records[s.at:])
	s.at += r.Size()
	return r[:r.Size()], true, nil
}
