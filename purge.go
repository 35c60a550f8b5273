package chunkdex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

var (
	errDeadRemain = dataset.StartOver("segments still hold deleted files, which keep arriving or belong to an index of a later release; run purge again")
	errUnsettled  = errors.New("a file keeps changing, so the index may still hold what it once had; run purge again")
)

// viewDetails is what the SDK needs of a materialized view's definition.
type viewDetails struct {
	ID     string `json:"id"`
	Query  string `json:"query"`
	Rows   int64  `json:"rows"`
	Inputs []struct {
		Digest string `json:"digest"`
		Index  string `json:"index"`
		Self   bool   `json:"self"`
	} `json:"inputs"`
}

// viewOf returns a view's details. Those that do not parse make a view that is never current.
func viewOf(index *manifest.Index) (view viewDetails) {
	_ = json.Unmarshal(index.Details, &view)
	return view
}

// current reports whether the view was built from the files that have this digest.
func (v *viewDetails) current(digest string) (current bool) {
	for _, input := range v.Inputs {
		if input.Self && input.Digest != digest {
			return false
		}
		current = current || input.Self
	}
	return current
}

// Purge removes from the index every trace of the files that have been deleted
// or overwritten, for erasure. It refreshes, rewrites each object that such a
// file touched, empties the views that read one, and expires all history with
// no grace period. Where a view joins another dataset, that dataset's copy is
// emptied and its history expired too.
//
// A bucket that keeps old versions of objects still holds what was deleted.
func (ds *Dataset) Purge(ctx context.Context) (*VacuumResult, error) {
	var purged *manifest.Manifest
	err := ds.d.Restart(ctx, func() (_ *manifest.Manifest, err error) {
		purged, err = ds.erase(ctx)
		return nil, err
	})
	if err == nil {
		err = ds.d.Log.RenewCopy(ctx, purged)
	}
	if err != nil {
		return nil, err
	}
	result := &VacuumResult{Version: purged.Version}
	if err := sweep(ctx, ds.d, purged, false, result); err != nil {
		return nil, err
	}
	for _, index := range purged.Indexes {
		if index.Kind == kinds.View {
			if err := ds.purgeCopies(ctx, &index); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
}

// erase commits a version that holds nothing of a deleted file and expires all the others.
func (ds *Dataset) erase(ctx context.Context) (*manifest.Manifest, error) {
	// A slow writer may hold a deleted file that no version has yet, and so the
	// refresh cannot remove. This commit makes every such writer look again.
	begun, err := indexer.Update(ctx, ds.d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("purge")
		next.Detail, next.Recent = "begun", manifest.Recent{Since: next.Version}
		return next, ds.d.ConfirmPlace(ctx, ds.d.At(parent))
	})
	if err != nil {
		return nil, err
	}
	refreshed, err := indexer.Refresh(ctx, ds.d, begun, indexer.RefreshOptions{})
	if err == nil && refreshed.Unfinished {
		err = context.DeadlineExceeded
	} else if err == nil && refreshed.Unsettled {
		err = errUnsettled
	}
	if err == nil {
		_, err = indexer.Compact(ctx, ds.d, nil, indexer.Erasing)
	}
	if err != nil {
		return nil, err
	}
	return indexer.Update(ctx, ds.d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		if slices.ContainsFunc(parent.Segments, func(s invindex.Segment) bool { return s.DeadCounts.Files > 0 || s.Leftovers }) {
			return nil, errDeadRemain
		}
		digest, err := ds.d.At(parent).Digest(ctx, nil)
		if err != nil {
			return nil, err
		}
		next := parent.Next("purge")
		next.Oldest, next.Fence, next.Recent = next.Version, next.Version, manifest.Recent{Since: next.Version}
		next.Resume = 0
		for i := range next.Indexes {
			if view := viewOf(&next.Indexes[i]); !view.current(digest) {
				next.Indexes[i].Objects = nil
			}
		}
		return next, indexer.Rebalance(ctx, ds.d, next, true)
	})
}

// purgeCopies deals with a view's copies in the indexes of its other tables.
func (ds *Dataset) purgeCopies(ctx context.Context, index *manifest.Index) error {
	view := viewOf(index)
	for _, input := range view.Inputs {
		if input.Self {
			continue
		}
		store, err := ds.d.Index.Open(ctx, input.Index)
		if err == nil {
			err = errors.Join(purgeCopy(ctx, ds.d.WithIndex(store), index), store.Close())
		}
		if err != nil && !errors.Is(err, ErrNoIndex) {
			return fmt.Errorf("the view %q has a copy in %s, which could not be purged: %w", index.Name, input.Index, err)
		}
	}
	return nil
}

func purgeCopy(ctx context.Context, other *dataset.Dataset, own *manifest.Index) error {
	purged, err := indexer.Update(ctx, other, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("purge")
		next.Detail, next.Oldest, next.Fence = "of another table of "+own.Name, next.Version, next.Version
		for i := range next.Indexes {
			copied := &next.Indexes[i]
			if copied.Kind == kinds.View && copied.Name == own.Name && (own.Objects == nil || viewOf(copied).ID != viewOf(own).ID) {
				copied.Objects = nil
			}
		}
		return next, nil
	})
	if err != nil {
		return err
	}
	return sweep(ctx, other, purged, false, &VacuumResult{})
}
