package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/invindex"
)

// An IncompleteError ends an answer that did all that it could.
type IncompleteError struct{ Problems []dataset.Problem }

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("the answer is incomplete: %d files could not be read, first %q: %s", len(e.Problems), e.Problems[0].Name, e.Problems[0].Reason)
}

// Unindexed holds the files that a state's segments do not answer for.
type Unindexed struct {
	*Changes
	// Scans are the files that must be read whole: new, changed, deferred, or cut under other reading options.
	Scans []blobstore.Object
	// Damaged are the files of which only part could be indexed.
	Damaged []dataset.Problem
}

// Unindexed waits for the listing, as Changes does.
func (state *ReadState) Unindexed(ctx context.Context) (*Unindexed, error) {
	files, err := dataset.EachSegment(ctx, state.Snapshot, func(ctx context.Context, r *invindex.Reader) ([]invindex.File, error) {
		if !state.Usable(r.Segment) {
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
	changes, err := state.Changes()
	if err != nil {
		return nil, err
	}
	c := &Unindexed{Changes: changes}
	for _, d := range changes.Differences {
		if !d.Gone() {
			c.Scans = append(c.Scans, d.Now)
		}
	}
	for i, r := range state.Readers {
		for _, file := range files[i] {
			switch {
			case changes.Stale(file.Name) || !state.includes(file.Name):
			case file.State == invindex.Damaged && state.Usable(r.Segment):
				c.Damaged = append(c.Damaged, dataset.StoredProblem(&file))
			default:
				object := dataset.Object(&file)
				_, object.Archived = slices.BinarySearch(changes.archived, file.Name)
				c.Scans = append(c.Scans, object)
			}
		}
	}
	slices.SortFunc(c.Scans, func(a, b blobstore.Object) int { return strings.Compare(a.Name, b.Name) })
	return c, nil
}

// rereadByNewSchema is for a query that asks only for a table's indexed files. It adds to
// changes those that the table now reads otherwise, since the indexes would be wrong about them.
func (e *Engine) rereadByNewSchema(ctx context.Context, s *dataset.Snapshot, f Freshness, changes *Changes) (err error) {
	for d, err := range e.Compare(ctx, dataset.Comparison{Snapshot: func() (*dataset.Snapshot, error) { return s, nil }, Only: f.Only}) {
		if err != nil {
			return err
		}
		if d.Record != nil && !d.Gone() {
			changes.Differences, changes.stale[d.Now.Name] = append(changes.Differences, d), true
		}
	}
	changes.Warnings, err = s.TableWarnings(ctx)
	return err
}
