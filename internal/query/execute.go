package query

import (
	"context"
	"errors"
	"sync"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/dataset"
)

// An Execution answers one query. If the version that it began on proves old or
// expires, it begins again on the newest, and its record of what has been
// delivered keeps any row from coming twice. It is used once.
type Execution struct {
	Engine    *Engine
	Query     Query
	Freshness Freshness

	// These are to be read after it has ended.
	State    *ReadState // of the last attempt, if there was one
	Plan     *Plan      // of the last attempt that made one
	Changes  *Changes   // that its listing found, if it got so far
	Files    int64      // that were read
	Chunks   int64      // of indexed files
	Scanned  int64      // files that no index narrowed down
	Warnings []string

	mu        sync.Mutex
	delivered map[string]bool           // files of which rows have been given out
	partly    map[string]*deliveredRows // the same, from covering indexes
	once      bool                      // there will be no other attempt
	problems  map[string]dataset.Problem
	scanBytes int64
}

// Rows gives the matching rows to visitors, on many goroutines.
func (x *Execution) Rows(ctx context.Context, newVisitor func() Visitor) error {
	return unseenFolder(x.attempts(ctx, func(ctx context.Context, p *Plan) error { return p.readRows(ctx, x, newVisitor) }))
}

// Locate calls visit, from many goroutines, with the chunks that may match. It
// reads no indexed file; unindexed ones it scans.
func (x *Execution) Locate(ctx context.Context, visit func(Location) error) error {
	return unseenFolder(x.attempts(ctx, func(ctx context.Context, p *Plan) error { return p.locate(ctx, x, visit) }))
}

// unseenFolder makes an answer incomplete for the whole folder if something
// other than the store answered for its listing or its index.
func unseenFolder(err error) error {
	if errors.Is(err, blobstore.ErrForeignReply) {
		return &IncompleteError{[]dataset.Problem{dataset.NewProblem("", err)}}
	}
	return err
}

// Explain describes the query's plan.
func (x *Execution) Explain(ctx context.Context) (e *Explanation, err error) {
	err = x.attempts(ctx, func(ctx context.Context, p *Plan) (err error) {
		e, err = p.Explain(ctx)
		return err
	})
	return e, err
}

func (x *Execution) attempts(ctx context.Context, work func(context.Context, *Plan) error) error {
	return x.Engine.With(ctx, x.Freshness, func(ctx context.Context, s *ReadState) error {
		x.State = s
		p, err := s.Plan(ctx, x.Query)
		if err != nil {
			return err
		}
		x.Plan = p
		if err = work(ctx, p); err == nil || errors.As(err, new(*IncompleteError)) {
			x.Changes, _ = s.Changes() // work has waited for them
		}
		return err
	})
}

func (x *Execution) update(change func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	change()
}
