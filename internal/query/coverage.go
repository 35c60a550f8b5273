package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
)

// An IncompleteError ends an answer that did all that it could.
type IncompleteError struct{ Problems []dataset.Problem }

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("the answer is incomplete: %d files could not be read, first %q: %s", len(e.Problems), e.Problems[0].Name, e.Problems[0].Reason)
}

// Coverage is what a view's segments do not answer for.
type Coverage struct {
	*Changes
	// Scans are the files that must be read whole: new, changed, deferred, or cut under other reading options.
	Scans []blobstore.Object
	// Damaged are the files of which only part could be indexed.
	Damaged []dataset.Problem
}

// Coverage waits for the listing, as Changes does.
func (v *View) Coverage(ctx context.Context) (*Coverage, error) {
	files, err := dataset.EachSegment(ctx, v.Snapshot, func(ctx context.Context, r *invindex.Reader) ([]invindex.File, error) {
		if !v.Usable(r.Segment) {
			return syncx.Collect(r.Files(ctx, "", ""))
		}
		chunks, err := r.Problems(ctx)
		if err != nil {
			return nil, err
		}
		return dataset.FilesOf(ctx, r, chunks)
	})
	if err != nil {
		return nil, err
	}
	changes, err := v.Changes()
	if err != nil {
		return nil, err
	}
	c := &Coverage{Changes: changes}
	for _, d := range changes.Differences {
		if !d.Gone() {
			c.Scans = append(c.Scans, d.Now)
		}
	}
	for i, r := range v.Readers {
		for _, file := range files[i] {
			switch {
			case changes.Stale(file.Name) || !v.includes(file.Name):
			case file.State == invindex.Damaged && v.Usable(r.Segment):
				c.Damaged = append(c.Damaged, dataset.StoredProblem(&file))
			default:
				c.Scans = append(c.Scans, dataset.Object(&file))
			}
		}
	}
	slices.SortFunc(c.Scans, func(a, b blobstore.Object) int { return strings.Compare(a.Name, b.Name) })
	return c, nil
}

// Schema returns the columns of exactly the files in the view. It reads only
// those that no segment answers for.
func (v *View) Schema(ctx context.Context) (*schema.Schema, error) {
	coverage, err := v.Coverage(ctx)
	if err != nil {
		return nil, err
	}
	schemas, err := dataset.EachSegment(ctx, v.Snapshot, func(ctx context.Context, r *invindex.Reader) (*schema.Schema, error) {
		return v.liveSchema(ctx, r, coverage.Changes)
	})
	if err != nil {
		return nil, err
	}
	all := &schema.Schema{}
	for _, columns := range schemas {
		all.Merge(columns)
	}
	_, err = v.Dataset.Sample(ctx, all, v.Settings.Options, syncx.Values(coverage.Scans), func() bool { return false })
	return all, err
}

func (v *View) liveSchema(ctx context.Context, r *invindex.Reader, changes *Changes) (*schema.Schema, error) {
	live := &schema.Schema{}
	if !v.Usable(r.Segment) {
		return live, nil
	}
	if r.DeadCounts.Files == 0 && len(changes.stale) == 0 && len(v.Freshness.Only) == 0 {
		return r.Schema(ctx)
	}
	chunks, err := r.LiveChunks(ctx)
	if err != nil {
		return nil, err
	}
	last := ""
	for entry, err := range r.Entries(ctx, chunks) {
		if err != nil {
			return nil, err
		}
		if len(entry.Schema) == 0 || string(entry.Schema) == last || changes.Stale(entry.File.Name) || !v.includes(entry.File.Name) {
			continue
		}
		columns, err := schema.Unmarshal(entry.Schema)
		if err != nil {
			return nil, r.Blame(err)
		}
		live.Merge(columns)
		last = string(entry.Schema)
	}
	return live, nil
}
