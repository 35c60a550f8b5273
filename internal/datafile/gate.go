package datafile

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
)

const (
	// Of the files being read, so many bytes keep a core busy while requests wait.
	// More would only lie in memory until they were decoded. A local file is hardly waited for.
	bytesForEachCore      = 32 << 20
	localBytesForEachCore = 8 << 20
	gateBytes             = 128 << 20
	// streamedFiles is how many may be read at once that are large. A reader holds about 32 MiB of one.
	streamedFiles = 4
	// decoderBytes is for the open pages of all the files that are being scanned.
	decoderBytes = 128 << 20
	// smallBytes is the largest read that an operation may always have one of, however full its pool is.
	smallBytes = 2 << 20
)

// A Gate bounds the memory of one operation's reads: many small files may be
// in flight at once, or a few large ones.
type Gate struct {
	bytes, cores *semaphore.Weighted
	least, most  int64 // that one read counts for
	decoders     *syncx.MemoryBudget
	// small, which only a gate of a Pool has, admits the one read that does not count against the pool.
	small *semaphore.Weighted
}

// NewGate returns a gate for at most so many of a store's files at once.
func NewGate(store *blobstore.Store, files int) *Gate {
	if _, local := localPath(store.URL("")); local {
		return newGate(files, localBytesForEachCore)
	}
	return newGate(files, bytesForEachCore)
}

func newGate(files int, forEachCore int64) *Gate {
	cores := int64(runtime.GOMAXPROCS(0))
	bytes := min(max(cores, 2)*forEachCore, gateBytes)
	return &Gate{
		bytes:    semaphore.NewWeighted(bytes),
		cores:    semaphore.NewWeighted(cores),
		decoders: syncx.NewMemoryBudget(decoderBytes),
		least:    bytes / int64(max(files, 1)),
		most:     bytes / streamedFiles,
	}
}

// Enter waits until size more bytes may be read, and returns what to call afterwards.
func (g *Gate) Enter(ctx context.Context, size int64) (leave func(), err error) {
	from, weight := g.bytes, max(min(size, g.most), g.least)
	if g.small != nil && size <= smallBytes {
		if g.small.TryAcquire(1) {
			return func() { g.small.Release(1) }, nil
		}
		if from.TryAcquire(weight) {
			return func() { from.Release(weight) }, nil
		}
		from, weight = g.small, 1
	}
	if err := from.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { from.Release(weight) }, nil
}

// A Pool is the memory of one Gate, shared by many operations. Each may also have one small
// read of its own, so that a lookup of a few chunks never waits for others' scans.
//
// An operation that waits for another must not share a pool with it.
type Pool struct{ shared Gate }

// NewPool returns a pool for at most so many files at once.
func NewPool(files int) *Pool { return &Pool{*newGate(files, bytesForEachCore)} }

type poolKey struct{}

// Enter returns a context whose operations share the pool.
func (p *Pool) Enter(ctx context.Context) context.Context {
	return context.WithValue(ctx, poolKey{}, p)
}

// GateOf returns a gate for one operation: of ctx's pool, or else a new one.
func GateOf(ctx context.Context, store *blobstore.Store, files int) *Gate {
	pool, shared := ctx.Value(poolKey{}).(*Pool)
	if !shared {
		return NewGate(store, files)
	}
	gate := pool.shared
	gate.small = semaphore.NewWeighted(1)
	return &gate
}
