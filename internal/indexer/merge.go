package indexer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	maxInputs = 64
	// slowestMerge, in bytes a second, is what a merge is trusted to reach before a deadline.
	slowestMerge = 8 << 20
)

// A Policy says which segments are worth merging. Only neighbours in order of
// arrival are joined, so that expiry drops whole segments.
type Policy struct {
	// largestShare is the most of a merge that one input may be. At a half,
	// each merge at least doubles the segment that a byte is in, which bounds
	// both the rewrites and the number of segments by a logarithm.
	largestShare float64
	smallBytes   int64   // up to this size, neighbours are merged whatever their shares
	deadShare    float64 // a segment with more than this dead is rewritten alone
	leftovers    bool    // and so is one that holds a removed section
}

// The policies.
var (
	ByTier   = Policy{largestShare: 0.5, deadShare: 0.5}
	Routine  = Policy{largestShare: 0.5, smallBytes: 128 << 10, deadShare: 0.2, leftovers: true}
	Thorough = Policy{largestShare: 0.8, smallBytes: 256 << 20, leftovers: true}
	// Erasing rewrites only what holds something deleted.
	Erasing = Policy{leftovers: true}
)

func liveBytes(s *invindex.Segment) int64 {
	return int64(float64(s.Stored()) * float64(s.Live().Chunks) / float64(s.Counts.Chunks))
}

// families groups the segments that can be merged with one another: those with
// the same sections, all of kinds that this release knows.
func families(m *manifest.Manifest) (groups [][]*invindex.Segment) {
	positions := map[string]int{}
	for i := range m.Segments {
		s := &m.Segments[i]
		numbers := slices.Sorted(maps.Keys(s.Sections))
		if slices.ContainsFunc(numbers, func(number int) bool { return !canMerge(m.Index(number)) }) {
			continue
		}
		key := fmt.Sprint(s.Reading, numbers)
		if _, seen := positions[key]; !seen {
			positions[key], groups = len(groups), append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], s)
	}
	return groups
}

func canMerge(index *manifest.Index) bool {
	if index == nil {
		return false
	}
	_, known := kinds.Of(index)
	return known
}

// pick returns the longest run of segments that is worth merging within
// maxBytes, or nil. If including is not empty, the run has that segment.
func (p Policy) pick(m *manifest.Manifest, maxBytes int64, including string) (best []*invindex.Segment) {
	for _, family := range families(m) {
		for first := range family {
			var bytes, largest, chunks int64
			included := including == ""
			for n, s := range family[first:min(first+maxInputs, len(family))] {
				size := liveBytes(s)
				bytes, largest, chunks = bytes+size, max(largest, size), chunks+s.Live().Chunks
				if included = included || s.ID == including; bytes > maxBytes || chunks > invindex.MaxChunks {
					break
				}
				worth := bytes <= p.smallBytes || float64(largest) <= p.largestShare*float64(bytes)
				if n == 0 {
					worth = float64(s.DeadCounts.Chunks) > p.deadShare*float64(s.Counts.Chunks) || s.Leftovers && p.leftovers
				}
				if worth && included && n+1 > len(best) {
					best = family[first : first+n+1]
				}
			}
		}
	}
	return best
}

// A merged segment stands for its inputs as they were when it was made.
type merged struct {
	segment invindex.Segment
	inputs  []invindex.Input
}

// merge writes one segment from some of m's, for a writer that last read version base.
func merge(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest, base int64, segments []*invindex.Segment) (*merged, error) {
	var readers []*invindex.Reader
	for _, s := range segments {
		own := *s
		readers = append(readers, d.Segments.Open(&own))
	}
	w := d.Segments.NewWriter(base, segments[0].Reading, m.Settings.Tuning)
	defer w.Close()
	inputs, err := w.MergeEntries(ctx, readers)
	if err != nil {
		return nil, err
	}
	for _, number := range slices.Sorted(maps.Keys(segments[0].Sections)) {
		kind, _ := kinds.Of(m.Index(number))
		if err := kind.Merge(ctx, m.Index(number), w, inputs); err != nil {
			return nil, err
		}
	}
	segment, err := w.Finish(ctx)
	return &merged{segment, inputs}, err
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

// mergeBytes returns the size of the largest merge that fits before ctx's deadline.
func mergeBytes(ctx context.Context) int64 {
	if deadline, ok := ctx.Deadline(); ok {
		return int64((time.Until(deadline) - time.Second).Seconds() * slowestMerge)
	}
	return math.MaxInt64
}

// mergeAndCommit returns the newest version, and whether it holds the merge.
func mergeAndCommit(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest, segments []*invindex.Segment) (_ *manifest.Manifest, done bool, err error) {
	x, err := merge(ctx, d, m, m.Version, segments)
	if err != nil {
		return nil, false, err
	}
	m, err = Update(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("compact")
		if done, err = x.replace(ctx, d, next); !done {
			return nil, err
		}
		return next, nil
	})
	return m, done, err
}

// Compacted is what a compaction did.
type Compacted struct {
	Before, After *manifest.Manifest
	Merges        int
	// Unfinished means that a merge was due, but would not fit before the deadline.
	Unfinished bool
}

// Compact merges until the policy finds nothing more, reading no user's file.
// from, if not nil, is a version that the caller has just read or committed.
func Compact(ctx context.Context, d *dataset.Dataset, from *manifest.Manifest, policy Policy) (*Compacted, error) {
	result := &Compacted{Before: from}
	m := from
	// On a dataset that is being written there is always more to do, so the rounds are counted.
	for rounds, lost := 0, 0; ; rounds++ {
		if m == nil {
			s, err := d.Latest(ctx)
			if err != nil {
				return nil, err
			}
			m = s.Manifest
		}
		if result.After = m; result.Before == nil {
			result.Before = m
		}
		segments := policy.pick(m, mergeBytes(ctx), "")
		if segments == nil || lost > dataset.MaxAttempts || rounds > 2*len(result.Before.Segments)+lost {
			result.Unfinished = segments == nil && policy.pick(m, math.MaxInt64, "") != nil
			return result, nil
		}
		after, done, err := mergeAndCommit(ctx, d, m, segments)
		switch {
		case err == nil && done:
			result.Merges++
		case err == nil, errors.Is(err, manifest.ErrFenced), d.SnapshotExpired(ctx, m, err):
			lost, after = lost+1, nil
		default:
			return nil, err
		}
		m = after
	}
}
