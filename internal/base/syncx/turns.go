package syncx

import "context"

type turnsKey struct{}

// WithTurns returns a context in which at most n goroutines have a turn at once.
// An operation fetches many files together, to hide the store's delay. If it also
// decoded them all together, each would need buffers of its own, and gain nothing.
func WithTurns(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, turnsKey{}, make(chan struct{}, n))
}

// TakeTurn waits for one of ctx's turns, if it has any. Whoever holds one must not wait for another.
func TakeTurn(ctx context.Context) (end func(), err error) {
	turns, limited := ctx.Value(turnsKey{}).(chan struct{})
	if !limited {
		return func() {}, nil
	}
	select {
	case turns <- struct{}{}:
		return func() { <-turns }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
