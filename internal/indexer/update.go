package indexer

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/manifest"
)

// An Edit makes the next version of a parent, or returns nil if there is nothing
// to do. It may be called several times.
type Edit func(parent *manifest.Manifest) (*manifest.Manifest, error)

// Update commits an edit of an index that exists, again after each conflict or
// if a vacuum overtakes it. It returns the version that holds the edit.
func Update(ctx context.Context, d *dataset.Dataset, edit Edit) (*manifest.Manifest, error) {
	missing := false
	m, err := Establish(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		if missing = parent.Version == 0; missing {
			return nil, nil
		}
		return edit(parent)
	})
	if missing {
		err = d.WrapNoIndex(ctx, err)
	}
	return m, err
}

// Establish is Update, but where there is no index it edits manifest.First.
func Establish(ctx context.Context, d *dataset.Dataset, edit Edit) (m *manifest.Manifest, err error) {
	for range dataset.MaxAttempts {
		var read *manifest.Manifest
		m, err = d.Log.Update(ctx, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
			read = parent
			return edit(parent)
		})
		if read == nil || !d.SnapshotExpired(ctx, read, err) {
			break
		}
	}
	return m, err
}
