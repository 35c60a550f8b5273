// Package room lets the decoders of one operation share an amount of memory.
// What a columnar file takes grows with its width, which only its reader learns.
package room

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// A Room is an amount of memory.
type Room struct {
	bytes int64
	free  *semaphore.Weighted
}

// New returns a room of so many bytes.
func New(bytes int64) *Room { return &Room{bytes, semaphore.NewWeighted(bytes)} }

type key struct{}

// Enter returns a context whose decoders share r.
func (r *Room) Enter(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, r) }

// Take waits until so many bytes of ctx's room are free or, for more than it has,
// until all of it is. A decoder must give back what it has before it takes more.
func Take(ctx context.Context, bytes int64) (giveBack func(), err error) {
	r, ok := ctx.Value(key{}).(*Room)
	if !ok {
		return func() {}, nil
	}
	bytes = min(max(bytes, 0), r.bytes)
	if err := r.free.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return func() { r.free.Release(bytes) }, nil
}
