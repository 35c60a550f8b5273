package syncx

import (
	"context"
	"sync"
)

// A Future is a result that one goroutine sets and any number wait for.
type Future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// NewFuture returns a future that has not been set.
func NewFuture[T any]() *Future[T] { return &Future[T]{done: make(chan struct{})} }

// Set is called once.
func (f *Future[T]) Set(value T, err error) {
	f.value, f.err = value, err
	close(f.done)
}

// Wait returns the result, or ctx's error if it ends first.
func (f *Future[T]) Wait(ctx context.Context) (value T, err error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// A Sharer runs a few jobs at once, and lets callers share a job that is waiting for its turn.
// Nobody joins a job that has begun, so what a job finds is never older than the call that asked.
type Sharer[T any] struct {
	turns chan struct{}

	mu      sync.Mutex
	waiting map[string]*sharedJob[T]
}

type sharedJob[T any] struct {
	result  T
	callers int
	cancel  context.CancelFunc
}

// NewSharer returns a sharer that runs at most so many jobs at once.
func NewSharer[T any](jobs int) *Sharer[T] {
	return &Sharer[T]{turns: make(chan struct{}, jobs), waiting: map[string]*sharedJob[T]{}}
}

// Join returns at once, with the result of the waiting job that has the key. If there is none, it
// queues work to fill in the given result, which holds futures. A caller leaves when its ctx ends.
// When the last has, the job is cancelled, or never begins. Its context has the first caller's values.
func (s *Sharer[T]) Join(ctx context.Context, key string, result T, work func(context.Context, T)) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	job := s.waiting[key]
	if job == nil {
		jobCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		job = &sharedJob[T]{result: result, cancel: cancel}
		s.waiting[key] = job
		go s.run(jobCtx, key, job, work)
	}
	job.callers++
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if job.callers--; job.callers == 0 {
			s.seal(key, job)
			job.cancel()
		}
	})
	return job.result
}

func (s *Sharer[T]) run(ctx context.Context, key string, job *sharedJob[T], work func(context.Context, T)) {
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
	case <-ctx.Done():
		return
	}
	s.mu.Lock()
	s.seal(key, job)
	s.mu.Unlock()
	work(ctx, job.result)
}

// seal stops more callers from joining a job. The lock is held.
func (s *Sharer[T]) seal(key string, job *sharedJob[T]) {
	if s.waiting[key] == job {
		delete(s.waiting, key)
	}
}
