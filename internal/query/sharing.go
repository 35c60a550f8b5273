package query

import (
	"context"
	"fmt"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
)

const (
	// sharedListings is how many listings a Sharing runs at once. A query waits for
	// its listing to begin for about a quarter of the time that one takes.
	sharedListings = 4
	// sharedFiles is how many files a Sharing reads at once, beside one for each query.
	sharedFiles = 64

	// What one sort holds before it spills to a temporary file: alone, and as one of many.
	sortMemory       = 48 << 20
	sharedSortMemory = 2 << 20
)

// A Sharing bounds the memory and the listings of queries that have nothing to do with one
// another, such as a server's. It travels in the context and is not the engine's own, because a
// program that asks one query while it reads the rows of another would wait for itself.
type Sharing struct {
	reads    *datafile.Pool
	listings *syncx.Sharer[listing]
}

// A listing is the newest version, which comes first, and how the folder differs from it.
type listing struct {
	snapshot *syncx.Future[*dataset.Snapshot]
	changes  *syncx.Future[*Changes]
}

// NewSharing returns a Sharing that no query uses yet.
func NewSharing() *Sharing {
	return &Sharing{datafile.NewPool(sharedFiles), syncx.NewSharer[listing](sharedListings)}
}

type sharingKey struct{}

// Enter returns a context whose queries take part.
func (s *Sharing) Enter(ctx context.Context) context.Context {
	return context.WithValue(s.reads.Enter(ctx), sharingKey{}, s)
}

// SortMemory returns what a query's sort may hold before it spills to a temporary file.
func SortMemory(ctx context.Context) int64 {
	if ctx.Value(sharingKey{}) != nil {
		return sharedSortMemory
	}
	return sortMemory
}

// startListing starts to learn the newest version and the changes since, and returns what waits
// for each. Both begin after this call, even if they are shared. They end when ctx does.
func (e *Engine) startListing(ctx context.Context, f Freshness, guessed *dataset.Snapshot, background *sync.WaitGroup) (func() (*dataset.Snapshot, error), func() (*Changes, error)) {
	// A table is pinned while the version is checked, and the listing and the rows must be of that one snapshot.
	pinned := guessed != nil && guessed.Table != nil
	if pinned {
		background.Go(func() { _ = guessed.Table.Pin(ctx) }) // whoever needs the table meets a failure again
	}
	own := func(ctx context.Context) (func() (*dataset.Snapshot, error), func() (*Changes, error)) {
		current := syncx.Once(func() (*dataset.Snapshot, error) {
			s, err := e.snapshot(ctx, f)
			if err == nil && pinned && s.Manifest == guessed.Manifest {
				return guessed, nil
			}
			return s, err
		})
		return current, syncx.Once(func() (*Changes, error) { return e.list(ctx, f, current) })
	}
	sharing, shares := ctx.Value(sharingKey{}).(*Sharing)
	if !shares || !f.lists() || pinned {
		current, changes := own(ctx)
		background.Go(func() { _, _ = changes() })
		return current, changes
	}
	empty := listing{syncx.NewFuture[*dataset.Snapshot](), syncx.NewFuture[*Changes]()}
	shared := sharing.listings.Join(ctx, e.listingKey(f), empty, func(ctx context.Context, l listing) {
		current, changes := own(ctx)
		var asking sync.WaitGroup
		asking.Go(func() { l.snapshot.Set(current()) })
		l.changes.Set(changes())
		asking.Wait()
	})
	// Once keeps the results for a state that outlives ctx, as MaxStaleness allows.
	current := syncx.Once(func() (*dataset.Snapshot, error) { return shared.snapshot.Wait(ctx) })
	return current, syncx.Once(func() (*Changes, error) { return shared.changes.Wait(ctx) })
}

// listingKey is the same for queries that the same listing serves. A condition may narrow a
// listing, so it counts. Its text will do only because it holds no period and no search, which print alike.
func (e *Engine) listingKey(f Freshness) string {
	where := f.Where
	f.Where = nil
	return fmt.Sprintf("%p %#v %s", e, f, where)
}
