package syncx

import "sync/atomic"

// Once is sync.OnceValues, but later callers wait on a channel. A goroutine
// that waits on a mutex stops the fake clock of testing/synctest for ever.
func Once[T any](f func() (T, error)) func() (T, error) {
	var begun atomic.Bool
	var value T
	var err error
	done := make(chan struct{})
	return func() (T, error) {
		if !begun.Swap(true) {
			defer close(done)
			value, err = f()
		} else {
			<-done
		}
		return value, err
	}
}
