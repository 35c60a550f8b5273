package indexer

import (
	"context"
	"errors"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/manifest"
)

var errNotCommitted = errors.New("the draft was not committed")

// Create is Establish and then Refresh. check may refuse each draft that edit makes.
//
// Checking and committing a first version take nine round trips, so the refresh begins on the draft.
// That is safe because the first version records no file: whatever another writer
// sees of one is in a later version, and makes this writer look at it again.
func Create(ctx context.Context, d *dataset.Dataset, edit Edit, check func(parent, next *manifest.Manifest) error, opts RefreshOptions) (*Refreshed, error) {
	var early *earlyRefresh
	m, err := Establish(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next, err := edit(parent)
		if err != nil || next == nil {
			return nil, err
		}
		if parent.Version == 0 && early == nil && !opts.Full && !opts.Moved && opts.Choose == nil {
			early = refreshEarly(ctx, d, next, opts)
		}
		return next, check(parent, next)
	})
	if early != nil {
		if err == nil && m == early.draft {
			return early.finish(nil)
		}
		_, _ = early.finish(errNotCommitted) // it has stored nothing
	}
	if err != nil {
		return nil, err
	}
	return Refresh(ctx, d, m, opts)
}

// An earlyRefresh scans files by a version that is not yet committed.
type earlyRefresh struct {
	draft *manifest.Manifest
	// finish tells it whether the draft was committed, and waits for its end.
	finish func(uncommitted error) (*Refreshed, error)
}

func refreshEarly(ctx context.Context, d *dataset.Dataset, draft *manifest.Manifest, opts RefreshOptions) *earlyRefresh {
	ctx, cancel := context.WithCancelCause(ctx)
	committed, ended := make(chan struct{}), make(chan struct{})
	opts.awaitBase = func() error {
		select {
		case <-committed:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	var result *Refreshed
	var err error
	base := *draft // which the commit writes to
	go func() {
		defer close(ended)
		result, err = Refresh(ctx, d, &base, opts)
	}()
	return &earlyRefresh{draft: draft, finish: func(uncommitted error) (*Refreshed, error) {
		defer cancel(nil)
		if uncommitted != nil {
			cancel(uncommitted)
		} else {
			close(committed)
		}
		<-ended
		return result, err
	}}
}
