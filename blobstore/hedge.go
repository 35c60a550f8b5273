package blobstore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// Nothing is hedged until so many reads have shown what is normal.
	hedgeEvidence = 32
	// Shorter waits are as likely to come from this machine as from the store.
	minHedgeDelay = 50 * time.Millisecond
	// Each read earns one credit and a hedge costs hedgePrice, so at most 5% of
	// reads are hedged. A hedge that loses says that the whole store is slow,
	// and is fined, which brings that to 1%.
	hedgePrice = 20
	hedgeFine  = 80
	maxCredit  = 8 * hedgePrice
)

// hedger decides when a read has waited long enough to be sent again. It looks
// at the time to the first byte, which does not depend on a read's size.
type hedger struct {
	mu     sync.Mutex
	recent [128]time.Duration // a ring
	seen   int
	wait   time.Duration // 0 until there is evidence
	credit int
}

func (h *hedger) delay() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.wait
}

func (h *hedger) observe(latency time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recent[h.seen%len(h.recent)] = latency
	h.seen++
	h.credit = min(h.credit+1, maxCredit)
	if h.seen >= hedgeEvidence && h.seen%8 == 0 {
		ring := h.recent
		sorted := ring[:min(h.seen, len(ring))]
		slices.Sort(sorted)
		h.wait = max(2*sorted[len(sorted)*9/10], minHedgeDelay)
	}
}

func (h *hedger) buy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.credit < hedgePrice {
		return false
	}
	h.credit -= hedgePrice
	return true
}

func (h *hedger) fine() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.credit = max(h.credit-hedgeFine, -maxCredit)
}

// answer is the outcome of one attempt at a get.
type answer struct {
	attempt *attempt
	resp    *response // nil on failure
	err     error
}

func (a answer) close() {
	if a.resp != nil {
		_ = a.resp.Close() // Nothing is lost when a read fails to close.
	}
	a.attempt.end()
}

// hedged calls get, and again if the first call is unusually slow. It returns
// the first answer that settles the matter.
func (c *client) hedged(ctx context.Context, get func(*attempt) answer) answer {
	start := time.Now()
	var won answer
	if delay := c.hedger.delay(); delay == 0 {
		won = get(c.begin(ctx))
	} else {
		won = c.race(ctx, delay, get)
	}
	if won.err == nil {
		c.hedger.observe(time.Since(start))
	}
	return won
}

func (c *client) race(ctx context.Context, delay time.Duration, get func(*attempt) answer) answer {
	answers := make(chan answer, 2)
	first := c.begin(ctx)
	go func() { answers <- get(first) }()
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case only := <-answers:
		return only
	case <-timer.C:
	}
	select {
	case c.slots <- struct{}{}:
		defer c.free()
	default:
		return <-answers
	}
	if !c.hedger.buy() {
		return <-answers
	}
	second := c.begin(ctx)
	go func() { answers <- get(second) }()

	won := <-answers
	if _, failed := errors.AsType[transient](won.err); failed {
		won.close()
		return <-answers
	}
	if won.attempt == first {
		c.hedger.fine()
		second.end()
	} else {
		first.end()
	}
	(<-answers).close()
	return won
}
