package covering

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/invindex"
)

// mergeBytes is the stored bytes that a merge's inputs hold between them.
const mergeBytes = 32 << 20

// Merge writes one section from the inputs' sections, as a stream. Bounds,
// filters and shapes are made afresh, so nothing of a dropped chunk remains.
func Merge(ctx context.Context, w *invindex.Writer, index int, d *Definition, inputs []invindex.Input) error {
	var shapes shapeTable
	sources := make([]*source, len(inputs))
	encoder := newEncoder(d)
	opening, openCtx := errgroup.WithContext(ctx)
	for i, input := range inputs {
		opening.Go(func() error {
			section, err := Open(openCtx, input.Reader, index, d)
			if err != nil {
				return err
			}
			sources[i] = newSource(input, section, &shapes, min(mergeBytes/int64(len(inputs)), stripeBytes))
			return sources[i].fill(openCtx)
		})
	}
	if err := opening.Wait(); err != nil {
		return err
	}
	cursors := make([]cursor, len(sources))
	for i, s := range sources {
		cursors[i] = func() (record, error) { return s.next(ctx, encoder) }
	}
	return write(ctx, w, index, d, shapes.shapes, merged(cursors))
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

func (s *source) next(ctx context.Context, e *encoder) (record, error) {
	for s.at == len(s.records) {
		if err := s.fill(ctx); err != nil || len(s.fetched.groups) == 0 {
			return nil, err
		}
		err := s.fetched.next(func(rows *Rows) error {
			shape := rows.Group.shape
			s.at, s.records = 0, e.append(s.records[:0], s.numbers[shape], s.projection.section.shapes[shape], &rows.Batch,
				func(i int) (uint32, int64) { return s.Renumber[rows.Chunks[i]], rows.Numbers[i] })
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	r := record(s.records[s.at:])
	s.at += r.size()
	return r[:r.size()], nil
}
