package invindex

import (
	"context"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/segment/table"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Dropped is the new number of a chunk that is not carried over.
const Dropped = postings.Dropped

// minCopiedChunks is the least that each input must hold for its stripes to be
// copied. Copying smaller ones would pile up tiny stripes and dictionaries.
const minCopiedChunks = 512

// An Input is a segment that is being merged.
type Input struct {
	*Reader
	// Renumber maps its chunks to the new segment's, in the same order, or to Dropped.
	Renumber []uint32
}

// MergeEntries writes the chunk table of the segments' live files, in place of
// WriteEntries, and returns the inputs for merging each section. Where no file
// is dead and names do not interleave, stripes are copied byte for byte;
// otherwise the table is rewritten, and nothing of a dead file remains.
func (w *Writer) MergeEntries(ctx context.Context, segments []*Reader) ([]Input, error) {
	inputs, byName := newInputs(segments)
	g, gctx := errgroup.WithContext(ctx)
	for _, r := range segments {
		g.Go(func() error {
			_, err := r.core(gctx)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	if !interleave(byName) && canCopy(ctx, byName) {
		return inputs, w.copyEntries(ctx, byName)
	}
	return inputs, w.WriteEntries(mergedEntries(ctx, inputs))
}

// newInputs returns inputs that have no new numbers yet, as given and in order of their first names.
func newInputs(segments []*Reader) (inputs, byName []Input) {
	for _, r := range segments {
		inputs = append(inputs, Input{Reader: r, Renumber: slices.Repeat([]uint32{Dropped}, int(r.Counts.Chunks))})
	}
	return inputs, slices.SortedFunc(slices.Values(inputs), func(a, b Input) int { return slices.Compare(a.FirstName, b.FirstName) })
}

func interleave(byName []Input) bool {
	for i := 1; i < len(byName); i++ {
		if slices.Compare(byName[i-1].LastName, byName[i].FirstName) >= 0 {
			return true
		}
	}
	return false
}

func canCopy(ctx context.Context, inputs []Input) bool {
	return !slices.ContainsFunc(inputs, func(input Input) bool {
		c, err := input.core(ctx)
		return err != nil || len(c.table.Columns()) != len(chunkColumns) || input.DeadCounts.Files > 0 || input.Counts.Chunks < minCopiedChunks
	})
}

func (w *Writer) copyEntries(ctx context.Context, byName []Input) error {
	t := table.NewWriter(&w.chunks, w.tuning.tableOptions(chunkColumns, salt(w.segment.ID, 0)))
	for _, input := range byName {
		c, err := input.core(ctx)
		if err != nil {
			return err
		}
		columns, err := input.Schema(ctx)
		if err != nil {
			return err
		}
		if err := t.CopyStripes(ctx, c.table); err != nil {
			return input.Blame(err)
		}
		for chunk := range input.Renumber {
			input.Renumber[chunk] = uint32(w.segment.Counts.Chunks) + uint32(chunk)
		}
		w.problems.Or(renumbered(c.problems.ToArray(), input.Renumber))
		w.schema.Merge(columns)
		w.segment.Counts = w.segment.Counts.Plus(1, input.Counts)
	}
	w.segment.FirstName, w.segment.LastName = byName[0].FirstName, byName[len(byName)-1].LastName
	return w.finishEntries(t)
}

// mergedEntries yields the inputs' live entries by name, renumbered.
func mergedEntries(ctx context.Context, inputs []Input) iter.Seq2[Entry, error] {
	type sourced struct {
		Entry
		input int
	}
	sources := make([]iter.Seq2[sourced, error], len(inputs))
	for i, input := range inputs {
		sources[i] = func(yield func(sourced, error) bool) {
			live, err := input.LiveChunks(ctx)
			if err != nil {
				yield(sourced{}, err)
				return
			}
			for entry, err := range input.Entries(ctx, live) {
				if !yield(sourced{entry, i}, err) {
					return
				}
			}
		}
	}
	return func(yield func(Entry, error) bool) {
		var next uint32
		var previous sourced
		for e, err := range syncx.Merge(sources, func(a, b sourced) int { return strings.Compare(a.File.Name, b.File.Name) }) {
			if err == nil && next > 0 && e.File.Name == previous.File.Name && e.input != previous.input {
				err = inputs[e.input].Blame(wire.Corrupt("%q is also live in segment %s", e.File.Name, inputs[previous.input].ID))
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			previous, inputs[e.input].Renumber[e.Chunk] = e, next
			e.File.FirstChunk, e.Chunk = next-(e.Chunk-e.File.FirstChunk), next
			if next++; !yield(e.Entry, nil) {
				return
			}
		}
	}
}
