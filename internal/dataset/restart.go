package dataset

import (
	"context"
	"errors"

	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// MaxAttempts is how many times work is begun, when the dataset keeps moving under it.
const MaxAttempts = 8

// ErrStartOver, returned by an attempt, asks Restarting for another.
var ErrStartOver = errors.New("it kept changing, or a vacuum kept overtaking the commit")

// Restarting calls attempt, and calls it again each time that the version it
// worked from has expired. attempt returns that version, or nil if it read none.
func (d *Dataset) Restarting(ctx context.Context, attempt func() (base *manifest.Manifest, err error)) (err error) {
	for range MaxAttempts {
		var base *manifest.Manifest
		base, err = attempt()
		if !errors.Is(err, ErrStartOver) && !d.SnapshotExpired(ctx, base, err) {
			break
		}
	}
	return err
}

// SnapshotExpired reports whether err may come of working from version base
// after a vacuum let its objects go, so that the work should begin again.
func (d *Dataset) SnapshotExpired(ctx context.Context, base *manifest.Manifest, err error) bool {
	if errors.Is(err, manifest.ErrFenced) {
		return true
	}
	if base == nil || !errors.Is(err, invindex.ErrMissing) {
		return false
	}
	latest, err := d.Log.Latest(ctx)
	return err == nil && latest.Commit != base.Commit && (latest.Oldest > base.Version || latest.Seed != base.Seed)
}

// WithLatest calls work with the newest version, under Restarting.
func WithLatest[T any](ctx context.Context, d *Dataset, work func(*Snapshot) (T, error)) (result T, err error) {
	err = d.Restarting(ctx, func() (*manifest.Manifest, error) {
		s, err := d.Latest(ctx)
		if err != nil {
			return nil, err
		}
		result, err = work(s)
		return s.Manifest, err
	})
	return result, err
}
