package indexer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A merged segment stands for its inputs as they were when it was made.
type merged struct {
	segment invindex.Segment
	inputs  []invindex.Input
}

// merge writes one segment from some of m's, for a writer that last read version base.
func merge(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest, base int64, segments []*invindex.Segment) (*merged, error) {
	w := d.Segments.NewWriter(base, segments[0].Reading, m.Settings.Tuning)
	defer w.Close()
	inputs, err := w.MergeEntries(ctx, openAll(d, segments))
	if err != nil {
		return nil, err
	}
	segment, err := mergeSections(ctx, m, w, inputs, slices.Sorted(maps.Keys(segments[0].Sections)))
	return newMerged(segment, inputs), err
}

func openAll(d *dataset.Dataset, segments []*invindex.Segment) (readers []*invindex.Reader) {
	for _, s := range segments {
		own := *s
		readers = append(readers, d.Segments.Open(&own))
	}
	return readers
}

// mergeSections adds some of the inputs' sections to a writer, and finishes it.
func mergeSections(ctx context.Context, m *manifest.Manifest, w *invindex.Writer, inputs []invindex.Input, numbers []int) (invindex.Segment, error) {
	for _, number := range numbers {
		kind, _ := kinds.Of(m.Index(number))
		if err := kind.Merge(ctx, m.Index(number), w, inputs); err != nil {
			return invindex.Segment{}, err
		}
	}
	return w.Finish(ctx)
}

// newMerged gives a segment what it inherits from its inputs.
func newMerged(segment invindex.Segment, inputs []invindex.Input) *merged {
	segment.Rules, segment.Unread = inputs[0].Rules, inputs[0].Unread
	segment.Shadowed = shadowedIn(inputs)
	return &merged{segment, inputs}
}

// mergeWithin merges in a draft until the policy finds nothing more.
func mergeWithin(ctx context.Context, d *dataset.Dataset, next *manifest.Manifest, policy Policy) error {
	for {
		segments := policy.pick(ctx, next)
		if segments == nil {
			return nil
		}
		x, err := merge(ctx, d, next, next.Version-1, segments)
		if err != nil {
			return err
		}
		if done, err := x.replace(ctx, d, next); !done {
			return err
		}
	}
}

// replace puts the merged segment in its inputs' place, carrying over the
// deletions made meanwhile. It reports false if the inputs are no longer live.
func (x *merged) replace(ctx context.Context, d *dataset.Dataset, next *manifest.Manifest) (bool, error) {
	var died []invindex.File
	for _, input := range x.inputs {
		at := next.Segment(input.ID)
		if at < 0 {
			return false, nil
		}
		before, err := input.DeadChunks(ctx)
		if err != nil {
			return false, err
		}
		now, err := d.Segments.Open(&next.Segments[at]).DeadChunks(ctx)
		if err != nil || !roaring.AndNot(before, now).IsEmpty() { // a rollback has revived a file
			return false, err
		}
		files, err := dataset.FilesOf(ctx, input.Reader, roaring.AndNot(now, before))
		if err != nil {
			return false, err
		}
		for _, file := range files {
			file.FirstChunk = input.Renumber[file.FirstChunk]
			died = append(died, file)
		}
	}
	segment, err := d.Segments.Open(&x.segment).Kill(ctx, next.Version-1, died)
	if err != nil {
		return false, err
	}
	segment.Sections = maps.Clone(segment.Sections)
	DropSections(next, &segment)
	next.Segments[next.Segment(x.inputs[0].ID)] = segment
	next.Segments = slices.DeleteFunc(next.Segments, func(s invindex.Segment) bool {
		return slices.ContainsFunc(x.inputs, func(input invindex.Input) bool { return input.ID == s.ID })
	})
	return true, nil
}

// mergeAndCommit returns the version that holds the merge, or dataset.ErrStartOver if another has taken its inputs.
func mergeAndCommit(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest, segments []*invindex.Segment) (*manifest.Manifest, error) {
	x, err := merge(ctx, d, m, m.Version, segments)
	if err != nil {
		return nil, err
	}
	done := false
	m, err = Update(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("compact")
		if done, err = x.replace(ctx, d, next); !done {
			return nil, err
		}
		return next, nil
	})
	if err == nil && !done {
		err = dataset.ErrStartOver
	}
	return m, err
}

// Compacted is what a compaction did.
type Compacted struct {
	Before, After *manifest.Manifest
	Merges        int
	// Unfinished means that a merge was due, and has not been completed within the limits.
	Unfinished bool
}

// Compact merges until the policy finds nothing more, reading no user's file.
// from, if not nil, is a version that the caller has just read or committed.
func Compact(ctx context.Context, d *dataset.Dataset, from *manifest.Manifest, policy Policy) (*Compacted, error) {
	result := &Compacted{}
	err := d.Restarting(ctx, from, func(s *dataset.Snapshot) error {
		result.Before, result.After = cmp.Or(result.Before, s.Manifest), s.Manifest
		// On a dataset that is being written there is always more to do, so the merges are counted.
		for ; result.Merges <= 3*len(result.Before.Segments); result.Merges++ {
			after, err := compactOnce(ctx, d, result.After, policy)
			if after == nil && err == nil {
				result.Unfinished = policy.pick(context.WithoutCancel(ctx), result.After) != nil || slices.ContainsFunc(result.After.Jobs, isMerge)
				break
			}
			if d.SnapshotExpired(ctx, result.After, err) {
				err = dataset.ErrStartOver
			}
			if err != nil {
				return err
			}
			result.After = after
		}
		return nil
	})
	if errors.Is(err, dataset.ErrStartOver) { // others are merging
		err = nil
	}
	return result, err
}

// compactOnce makes one merge, or plans or finishes one. It returns nil if it can do none of those.
func compactOnce(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest, policy Policy) (*manifest.Manifest, error) {
	if segments := policy.within(d).pick(ctx, m); segments != nil {
		return mergeAndCommit(ctx, d, m, segments)
	}
	if !policy.byParts {
		return nil, nil
	}
	for _, plan := range m.Jobs {
		if !isMerge(plan) || leftToOthers(ctx, plan) {
			continue
		}
		j, err := openJob(ctx, d, m, plan)
		if err != nil {
			return nil, err
		}
		if after, err := j.complete(ctx); after != nil || err != nil {
			return after, err
		}
	}
	if slices.ContainsFunc(m.Jobs, isMerge) || !planMerge(ctx, d, m.Next("plan"), policy) {
		return nil, nil
	}
	return Update(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		if next := parent.Next("plan"); planMerge(ctx, d, next, policy) {
			return next, nil
		}
		return nil, nil
	})
}
