package manifest

import (
	"context"
	"errors"
	"sync"

	"github.com/chunkdex/chunkdex/invindex"
)

// mostProbes is how far the copy is followed before a listing is the quicker way.
const mostProbes = 4

// likely returns what is almost always the newest version, and saves Latest's listing, which
// costs as much as a dozen reads. It reads the copy, and the manifests after it until one is absent.
//
// A vacuum can make a manifest absent, and a stalled writer can then put there one that was never
// committed. So the result proves nothing. It serves as the parent of a commit, which fails if it is wrong.
func (l *Log) likely(ctx context.Context) (*Manifest, error) {
	was := l.held()
	var afterHeld held
	var afterHeldErr error
	var probing sync.WaitGroup
	if was.manifest != nil {
		probing.Go(func() { afterHeld, afterHeldErr = l.read(ctx, nameOf(was.manifest.Version+1)) })
	}
	known, err := l.read(ctx, copyName)
	probing.Wait()
	if err != nil {
		return l.Latest(ctx)
	}
	for range mostProbes {
		var after held
		if was.manifest != nil && was.manifest.Commit == known.manifest.Commit {
			known, after, err = was, afterHeld, afterHeldErr
		} else {
			after, err = l.read(ctx, nameOf(known.manifest.Version+1))
		}
		if errors.Is(err, invindex.ErrMissing) && known.manifest.Version >= l.lastVersion() {
			return l.hold(was, known), nil
		}
		if err != nil {
			break
		}
		known = after
	}
	return l.Latest(ctx)
}

// copied returns the version in the best-effort copy, or nil. It may be old, but it was committed.
func (l *Log) copied(ctx context.Context) *Manifest {
	h, _ := l.read(ctx, copyName) // the caller has another way
	return h.manifest
}
