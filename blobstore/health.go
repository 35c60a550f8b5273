package blobstore

import (
	"fmt"
	"sync"
	"time"
)

const (
	// A request that has got nowhere for warnAfter is logged, at most once in warnEvery.
	warnAfter = 5 * time.Second
	warnEvery = 30 * time.Second

	// A store is down once so many objects could not be read, with none read in between.
	downAfter = 3
	// It is left alone for downFor, and then gets another chance.
	downFor = 5 * time.Second
	// Failures that are further apart than this are not one outage.
	forgetAfter = 2 * time.Minute
)

// warn logs trouble that is still being retried, so that nobody waits with no word.
func (c *client) warn(trouble error) {
	now, last := time.Now(), c.warned.Load()
	if last != nil && now.Sub(*last) < warnEvery || !c.warned.CompareAndSwap(last, &now) {
		return
	}
	c.opts.Logger.Warn("the store is slow or failing; still trying", "error", trouble)
}

// A breaker stops the reads of a folder whose store is down. Without it each of
// a million files would go through all its retries. A few broken objects among
// others that can be read never trip it. A nil breaker does nothing.
//
// Only reads need one: a listing or a write that fails ends its operation.
type breaker struct {
	mu       sync.Mutex
	failed   map[string]bool // the names given up on since the last read that worked
	last     error
	lastAt   time.Time
	workedAt time.Time
}

// newBreaker returns nil outside the clouds, where a failure costs no waiting.
func (c *client) newBreaker() *breaker {
	if c.dial == nil {
		return nil
	}
	return &breaker{failed: map[string]bool{}}
}

// downWithin returns an error if the store was found to be down in the last period.
func (b *breaker) downWithin(period time.Duration) error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.failed) < downAfter || time.Since(b.lastAt) >= period {
		return nil
	}
	return fmt.Errorf("the store is down, since no read succeeds: %w", b.last)
}

// gaveUp takes note of a read that had been failing since a time. It is a sign of
// an outage only if that was a while, in which nothing else was read.
func (b *breaker) gaveUp(name string, since time.Time, err error) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.lastAt) >= forgetAfter {
		clear(b.failed)
	}
	if len(b.failed) < downAfter && time.Since(since) >= warnAfter && !b.workedAt.After(since) {
		b.failed[name] = true
	}
	b.last, b.lastAt = err, time.Now()
}

func (b *breaker) succeeded() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.failed)
	b.workedAt = time.Now()
}
