package chunkdex

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/manifest"
)

// DefaultGrace is how long a vacuum keeps old versions and deleted indexes.
const DefaultGrace = 7 * 24 * time.Hour

// VacuumOptions say what a vacuum removes.
type VacuumOptions struct {
	// OlderThan is the grace period. 0 means [DefaultGrace], and a negative
	// one keeps only what the newest version needs. A short one is safe: readers
	// and writers that it overtakes begin again.
	OlderThan time.Duration
	// Thin keeps every version only for six hours, or a quarter of the grace period if that is less, and
	// the newest 500. Of the rest it keeps each that a change of definitions replaced, and the last
	// of each day, or after three days of every second day.
	Thin bool
	// DryRun only reports what would be removed.
	DryRun bool
}

// A VacuumResult tells what a vacuum removed, or would.
type VacuumResult struct {
	Version int64
	Oldest  int64    // all versions from this one on are kept
	Earlier []int64  // and so are these, in a history that has been thinned
	Objects []string // their URIs
	Bytes   int64
	Indexes []string // deleted indexes that can no longer be restored
}

// Vacuum expires old versions, and deletes the objects that no other version
// needs. It deletes only objects that chunkdex wrote. opts may be nil.
func (ds *Dataset) Vacuum(ctx context.Context, opts *VacuumOptions) (*VacuumResult, error) {
	o := orDefault(opts)
	d, dryRun := ds.d, o.DryRun
	expiry := &indexer.Expiry{Grace: cmp.Or(o.OlderThan, DefaultGrace), Thin: o.Thin}
	result := &VacuumResult{}
	var planned *manifest.Manifest
	fenced, err := indexer.Update(ctx, d, func(parent *manifest.Manifest) (next *manifest.Manifest, err error) {
		if planned, result.Indexes, err = planVacuum(ctx, d, parent, expiry); dryRun {
			return nil, err
		}
		return planned, err
	})
	if err != nil {
		return nil, err
	}
	result.Version = fenced.Version
	if dryRun && planned != nil {
		fenced = planned
	}
	return result, sweep(ctx, d, fenced, dryRun, result)
}

// planVacuum returns the version that raises the fence, or nil if none is needed.
func planVacuum(ctx context.Context, d *dataset.Dataset, parent *manifest.Manifest, expiry *indexer.Expiry) (next *manifest.Manifest, retired []string, err error) {
	next = parent.Next("vacuum")
	if err := expiry.Apply(ctx, d, parent, next); err != nil {
		return nil, nil, err
	}
	for _, index := range parent.Indexes {
		if index.Deleted != 0 && index.Deleted <= next.Oldest && next.Thinned.Find(index.Deleted-1) == nil {
			retired, next.Retired = append(retired, index.Name), append(next.Retired, index.Name)
			removeIndex(next, index.Number)
		}
	}
	if len(retired) > 0 || len(next.Thinned.Kept) != len(parent.Thinned.Kept) {
		return next, retired, nil
	}
	if next.Oldest == parent.Oldest {
		return nil, nil, nil
	}
	if parent.Oldest == parent.Version {
		// A commit is worth making only if it frees more than the manifest that it replaces.
		garbage, err := d.Log.Garbage(ctx, next)
		if err != nil || !slices.ContainsFunc(garbage, func(o blobstore.Object) bool { return manifest.VersionOf(o.Name) == 0 }) {
			return nil, nil, err
		}
	}
	return next, nil, nil
}

// garbageOf follows any vacuum that has gone further than fenced. That one frees
// the names of versions which fenced keeps, and so what was read under those
// names may be missing, or a stalled writer's.
func garbageOf(ctx context.Context, d *dataset.Dataset, fenced *manifest.Manifest) (_ *manifest.Manifest, garbage []blobstore.Object, err error) {
	err = d.Restart(ctx, func() (_ *manifest.Manifest, err error) {
		if garbage, err = d.Log.Garbage(ctx, fenced); fenced.Oldest == fenced.Version {
			return nil, err
		}
		latest, latestErr := d.Log.Latest(ctx)
		if latestErr != nil || latest.Oldest <= fenced.Oldest {
			return nil, cmp.Or(latestErr, err)
		}
		fenced = latest
		return nil, manifest.ErrFenced
	})
	return fenced, garbage, err
}

// sweep deletes what a committed fence has made garbage.
func sweep(ctx context.Context, d *dataset.Dataset, fenced *manifest.Manifest, dryRun bool, result *VacuumResult) error {
	fenced, garbage, err := garbageOf(ctx, d, fenced)
	if err != nil {
		return err
	}
	result.Oldest = fenced.Oldest
	for _, checkpoint := range fenced.Thinned.Kept {
		result.Earlier = append(result.Earlier, checkpoint.Version)
	}
	for _, object := range garbage {
		result.Objects, result.Bytes = append(result.Objects, d.Index.URL(object.Name)), result.Bytes+object.Size
	}
	if dryRun {
		return nil
	}
	return d.Log.Delete(ctx, garbage)
}
