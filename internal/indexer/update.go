package indexer

import (
	"cmp"
	"context"
	"errors"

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
	var refusal error // only the caller's work, begun again, can mend this
	err = d.Restart(ctx, func() (read *manifest.Manifest, err error) {
		m, err = d.Log.Update(ctx, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
			if read = parent; parent.Version == 0 {
				parent.Data = d.Place()
			} else if err := d.CheckPlace(ctx, parent); err != nil {
				return nil, err
			}
			return edit(parent)
		})
		if errors.Is(err, manifest.ErrFenced) || errors.Is(err, dataset.ErrStartOver) {
			refusal, err = err, nil
		}
		return read, err
	})
	return m, cmp.Or(refusal, err)
}
