package dataset

import (
	"context"
	"errors"

	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// MaxAttempts is how many times work is begun, when the dataset keeps moving under it.
const MaxAttempts = 8

// ErrStartOver, returned by an attempt, asks Restart for another.
var ErrStartOver = errors.New("it kept changing, or a vacuum kept overtaking the commit")

// StartOver returns an ErrStartOver that has its own message, for when the attempts run out.
func StartOver(message string) error { return startOver(message) }

type startOver string

func (s startOver) Error() string      { return string(s) }
func (startOver) Is(target error) bool { return target == ErrStartOver }

// Repeat calls attempt until it asks for no other, or MaxAttempts times. It is the one loop for overtaken work.
func Repeat(attempt func() (again bool)) {
	for range MaxAttempts {
		if !attempt() {
			return
		}
	}
}

// Restart calls attempt, and calls it again each time that it was overtaken: it
// returned ErrStartOver, or the version that it worked from has expired. attempt
// returns that version, or nil if it read none.
func (d *Dataset) Restart(ctx context.Context, attempt func() (base *manifest.Manifest, err error)) (err error) {
	Repeat(func() (again bool) {
		var base *manifest.Manifest
		base, err = attempt()
		return errors.Is(err, ErrStartOver) || d.SnapshotExpired(ctx, base, err)
	})
	return err
}

// Restarting calls work under Restart: first with version from, if that is not nil, and otherwise with the newest.
func (d *Dataset) Restarting(ctx context.Context, from *manifest.Manifest, work func(*Snapshot) error) error {
	return d.Restart(ctx, func() (base *manifest.Manifest, err error) {
		if base, from = from, nil; base == nil {
			if base, err = d.Log.Latest(ctx); err != nil {
				return nil, d.WrapNoIndex(ctx, err)
			}
		}
		if err := d.CheckPlace(ctx, base); err != nil {
			return base, err
		}
		return base, work(d.At(base))
	})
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

// WithLatest is Restarting on the newest version, for work that has a result.
func WithLatest[T any](ctx context.Context, d *Dataset, work func(*Snapshot) (T, error)) (result T, err error) {
	err = d.Restarting(ctx, nil, func(s *Snapshot) (err error) {
		result, err = work(s)
		return err
	})
	return result, err
}
