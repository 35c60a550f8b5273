package manifest

import (
	"context"
	"errors"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

// Verify reads the newest manifest and its copy from the store, and returns
// what is wrong with each. A copy that is missing or old is no fault.
func (l *Log) Verify(ctx context.Context, latest *Manifest) (ofManifest, ofCopy error) {
	_, ofManifest = l.read(ctx, nameOf(latest.Version))
	if _, err := l.read(ctx, copyName); !errors.Is(err, invindex.ErrMissing) {
		ofCopy = err
	}
	return ofManifest, ofCopy
}

// Mend does nothing if the newest manifest can be read. Otherwise it commits
// the newest one that can over the damaged ones, and expires all history.
func (l *Log) Mend(ctx context.Context) error {
	for {
		parent, whole, err := l.salvage(ctx)
		if err == nil && !whole {
			next := parent.Next("repair")
			next.Oldest, next.Fence, next.Recent = next.Version, next.Version, Recent{Since: next.Version}
			err = l.Commit(ctx, parent, next)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// salvage returns the newest manifest that can be read, renumbered to stand in
// for any damaged or lost ones after it. whole means that there are none.
func (l *Log) salvage(ctx context.Context) (standIn *Manifest, whole bool, err error) {
	// The copy is read first, so it is newer than the listing only if its manifest is lost.
	best, damage := l.read(ctx, copyName)
	if errors.Is(damage, invindex.ErrMissing) {
		damage = nil
	} else if damage != nil && !errors.Is(damage, wire.ErrCorrupt) {
		return nil, false, damage
	}
	var newest int64
	for object, err := range l.list(ctx, 0) {
		if err != nil {
			return nil, false, err
		}
		version := VersionOf(object.Name)
		if newest = max(newest, version); best.manifest != nil && best.manifest.Version > version {
			break
		}
		h, err := l.readListed(ctx, object)
		if err == nil {
			best, whole = h, version == newest
			break
		}
		if errors.Is(err, invindex.ErrMissing) { // a vacuum has overtaken the listing
			return nil, false, ErrConflict
		}
		if damage = errors.Join(damage, err); !errors.Is(err, wire.ErrCorrupt) {
			return nil, false, err
		}
	}
	switch {
	case best.manifest != nil:
		renumbered := *best.manifest
		renumbered.Version = max(newest, renumbered.Version)
		return &renumbered, whole, nil
	case newest == 0:
		return nil, false, fmt.Errorf("%w at %s", ErrNoIndex, l.objects.URL(""))
	}
	return nil, false, advice.With(advice.StartAfresh, fmt.Errorf("no manifest can be read in %s: %w", l.objects.URL(""), damage))
}
