package datafile

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
)

const (
	gateBytes = 128 << 20
	// streamedBytes is about what a reader holds of a file, however large it is.
	streamedBytes = 32 << 20
	// decoderBytes is for the open pages of all the files that are being scanned.
	decoderBytes = 128 << 20
)

// A Gate bounds the memory of one operation's reads: many small files may be
// in flight at once, or a few large ones.
type Gate struct {
	bytes, cores *semaphore.Weighted
	least        int64
	decoders     *syncx.MemoryBudget
}

// NewGate returns a gate for at most so many files at once.
func NewGate(files int) *Gate {
	return &Gate{
		bytes:    semaphore.NewWeighted(gateBytes),
		cores:    semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
		decoders: syncx.NewMemoryBudget(decoderBytes),
		least:    gateBytes / int64(max(files, 1)),
	}
}

// Enter waits until size more bytes may be read, and returns what to call afterwards.
func (g *Gate) Enter(ctx context.Context, size int64) (leave func(), err error) {
	weight := max(min(size, streamedBytes), g.least)
	if err := g.bytes.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { g.bytes.Release(weight) }, nil
}
