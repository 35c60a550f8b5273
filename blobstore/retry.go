package blobstore

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
)

const (
	// A busy store gets about ten seconds to recover. One that cannot be reached,
	// or says nothing, has used its time in waiting and gets few attempts.
	manyAttempts = 10
	fewAttempts  = 3
	// A failure that allows n attempts takes an nth of this, so kinds of failure can mix.
	retryBudget  = manyAttempts * fewAttempts
	firstBackoff = 25 * time.Millisecond
	maxBackoff   = 4 * time.Second
	stallTimeout = 30 * time.Second
	// A body makes progress only in steps of so many bytes, and has a third of the
	// stall timeout for each. So one that drips is retried like one that has stopped.
	progressStep = 4 << 10
)

// transient marks an error after which the request is made again, until so
// many attempts have failed in a row.
type transient struct {
	error
	attempts int
}

func (t transient) Unwrap() error { return t.error }

var (
	errStalled = errors.New("the store stopped responding, or sends next to nothing")
	errWaiting = fmt.Errorf("a request has had little or no answer for %v", warnAfter)
)

// A streak is a request's failures since it began, or last made progress.
type streak struct {
	failures int
	spent    int // of retryBudget
	since    time.Time
}

func newStreak() streak { return streak{since: time.Now()} }

// exhausted marks a transient error that outlasted its attempts.
type exhausted struct{ error }

func (e exhausted) Unwrap() error { return e.error }

// do makes a request, with retries, in one of the client's slots.
func (c *client) do(ctx context.Context, request func(*attempt) error) error {
	if err := c.acquire(ctx); err != nil {
		return err
	}
	defer c.free()
	failed := newStreak()
	for {
		a := c.begin(ctx)
		err := a.explain(request(a))
		a.end()
		if err == nil {
			return nil
		}
		if err := c.backOff(ctx, err, &failed); err != nil {
			return err
		}
	}
}

func (c *client) acquire(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *client) free() { <-c.slots }

// backOff waits and returns nil if err deserves another attempt. Otherwise it
// returns the error to report.
func (c *client) backOff(ctx context.Context, err error, failed *streak) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t, ok := errors.AsType[transient](err)
	if !ok {
		return err
	}
	failed.failures++
	failed.spent += retryBudget / t.attempts
	if failed.spent >= retryBudget {
		return exhausted{fmt.Errorf("gave up after %d attempts: %w", failed.failures, t.error)}
	}
	delay := min(firstBackoff<<(failed.failures-1), maxBackoff)
	if c.dial != nil { // Only in the cloud, so that simulations repeat exactly.
		delay = delay/2 + rand.N(delay)
	}
	if failed.failures > 1 && time.Since(failed.since)+delay >= warnAfter {
		c.warn(t.error)
	}
	return syncx.Sleep(ctx, delay)
}

// An attempt is one metered request, cancelled if it stops making progress.
type attempt struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	meters meters
	stall  time.Duration
	// Both are nil when there is no stall timeout.
	watchdog, warning *time.Timer
}

func (c *client) begin(ctx context.Context) *attempt {
	a := &attempt{meters: metersOf(ctx), stall: c.stall}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	if a.stall > 0 {
		a.watchdog = time.AfterFunc(a.stall, func() { a.cancel(errStalled) })
		a.warning = time.AfterFunc(warnAfter, func() { c.warn(errWaiting) })
	}
	a.meters.add(1, 0)
	return a
}

// watch gives the attempt a fresh stall timeout.
func (a *attempt) watch() { a.watchFor(a.stall, warnAfter) }

func (a *attempt) watchFor(untilStall, untilWarning time.Duration) {
	if a.watchdog != nil {
		a.watchdog.Reset(untilStall)
		a.warning.Reset(untilWarning)
	}
}

// rest stops the stall timeout, while it is the caller who is slow.
func (a *attempt) rest() {
	if a.watchdog != nil {
		a.watchdog.Stop()
		a.warning.Stop()
	}
}

func (a *attempt) end() {
	a.rest()
	a.cancel(nil)
}

// explain replaces the cancellation that a stall causes with its reason.
func (a *attempt) explain(err error) error {
	if err != nil && errors.Is(context.Cause(a.ctx), errStalled) {
		return transient{errStalled, fewAttempts}
	}
	return err
}
