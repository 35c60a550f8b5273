package manifest

import (
	"context"
	"errors"
	"iter"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

const requestsAtOnce = 32

// History yields the versions from newest down to oldest, which latest keeps.
func (l *Log) History(ctx context.Context, latest *Manifest, newest, oldest int64) iter.Seq2[*Manifest, error] {
	versions := func(context.Context) iter.Seq2[int64, error] {
		return func(yield func(int64, error) bool) {
			for v := newest; v >= oldest && yield(v, nil); v-- {
			}
		}
	}
	return syncx.MapInOrder(ctx, requestsAtOnce, versions, func(ctx context.Context, version int64) (*Manifest, error) {
		return l.At(ctx, latest, version)
	})
}

// CurrentAt returns the version that was the newest at a time, by the store's
// clock, or latest.Oldest if that is later.
func (l *Log) CurrentAt(ctx context.Context, latest *Manifest, t time.Time) (int64, error) {
	for object, err := range l.list(ctx, 0) {
		if err != nil {
			return 0, err
		}
		if version := VersionOf(object.Name); version <= latest.Oldest || !object.Modified.After(t) {
			return min(max(version, latest.Oldest), latest.Version), nil
		}
	}
	return latest.Oldest, nil
}

// Garbage returns the objects that nothing needs, or ever will, once fenced is
// committed: expired manifests, and objects from below its fence that no kept
// version names. Only names that chunkdex writes are ever returned.
func (l *Log) Garbage(ctx context.Context, fenced *Manifest) (garbage []blobstore.Object, err error) {
	needed := fenced.Objects()
	// An object from below the fence entered by version Fence+Lag, if at all,
	// so later versions name none that these do not.
	for m, err := range l.History(ctx, fenced, min(fenced.Fence+fenced.Lag, fenced.Version), fenced.Oldest) {
		if err != nil {
			return nil, err
		}
		maps.Copy(needed, m.Objects())
	}
	for _, checkpoint := range fenced.Thinned.Kept {
		m, err := l.At(ctx, fenced, checkpoint.Version)
		if errors.Is(err, ErrNoVersion) || errors.Is(err, wire.ErrCorrupt) {
			continue
		} else if err != nil {
			return nil, err
		}
		maps.Copy(needed, m.Objects())
		needed[nameOf(m.Version)] = true
	}
	for _, options := range []blobstore.ListOptions{
		{Prefix: folder, After: nameOf(fenced.Oldest)}, {Prefix: inbox}, {Prefix: invindex.Folder},
	} {
		for object, err := range l.objects.List(ctx, options) {
			if err != nil {
				return nil, err
			}
			base, ours := invindex.BaseOf(object.Name)
			if !ours {
				base, ours = noteBase(object.Name)
			}
			version := VersionOf(object.Name)
			if (ours && base < fenced.Fence || version > 0 && version < fenced.Oldest) && !needed[object.Name] {
				garbage = append(garbage, object)
			}
		}
	}
	return garbage, nil
}

// Delete removes what Garbage returned for a committed version.
func (l *Log) Delete(ctx context.Context, garbage []blobstore.Object) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(requestsAtOnce)
	for _, object := range garbage {
		g.Go(func() error { return l.objects.Delete(ctx, object.Name) })
	}
	return g.Wait()
}

// RenewCopy rewrites the best-effort copy, for a caller that must know that it
// holds nothing older than m.
func (l *Log) RenewCopy(ctx context.Context, m *Manifest) error {
	data, err := m.encode()
	if err != nil {
		return err
	}
	if err = l.objects.Put(ctx, copyName, data); err != nil {
		// Where a name takes one write a second, busy writers may have had them all.
		if copied := l.copied(ctx); copied != nil && copied.Version >= m.Version {
			return nil
		}
	}
	return err
}
