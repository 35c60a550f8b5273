package syncx

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// A MemoryBudget is an amount of memory that the decoders of one operation
// share. It travels in the context because what a columnar file takes grows
// with its width, which only the file's reader learns.
type MemoryBudget struct {
	bytes int64
	free  *semaphore.Weighted
}

// NewMemoryBudget returns a budget of so many bytes.
func NewMemoryBudget(bytes int64) *MemoryBudget {
	return &MemoryBudget{bytes, semaphore.NewWeighted(bytes)}
}

type budgetKey struct{}

// Enter returns a context whose decoders share the budget.
func (b *MemoryBudget) Enter(ctx context.Context) context.Context {
	return context.WithValue(ctx, budgetKey{}, b)
}

// ReserveMemory waits until so many bytes of ctx's budget are free. A request for
// more than the whole budget waits for all of it. A decoder must release what it
// holds before it reserves more.
func ReserveMemory(ctx context.Context, bytes int64) (release func(), err error) {
	b, ok := ctx.Value(budgetKey{}).(*MemoryBudget)
	if !ok {
		return func() {}, nil
	}
	bytes = min(max(bytes, 0), b.bytes)
	if err := b.free.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return func() { b.free.Release(bytes) }, nil
}
