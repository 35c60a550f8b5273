package indexer

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	// listAhead is how far the listing may run ahead of the scans, for the sake of a progress bar's total.
	listAhead = 100_000
	// manySegments is when a long refresh stops to merge.
	manySegments = 32
)

// RefreshOptions say what a refresh does.
type RefreshOptions struct {
	// Full scans every file again, and repairs a damaged index.
	Full bool
	// Index, if not 0, leaves alone the unchanged files that only other indexes lack.
	Index    int
	Stop     <-chan struct{}
	Progress func(Progress)
}

// Progress is how far a refresh has come. The totals grow while the listing runs.
type Progress struct{ Files, TotalFiles, Bytes, TotalBytes int64 }

// Refreshed is what a refresh did.
type Refreshed struct {
	Snapshot               *dataset.Snapshot
	Indexed, Removed, Rows int64
	Unfinished             bool
	Warnings               []string
	// Unsettled means that some file kept changing, and may still have its old record.
	Unsettled bool
	// Unread says why files could not be read. One that has not changed keeps its
	// old record, so the index itself may not tell.
	Unread map[string]dataset.Problem
}

type refresh struct {
	d    *dataset.Dataset
	opts RefreshOptions
	// damaged segments are dropped by one last commit of the held changes.
	damaged []string
	held    []*change
	lacking lacking

	mu       sync.Mutex
	result   Refreshed
	progress Progress
	again    bool // a change was overtaken, so another pass is needed
}

// Refresh brings the index up to date with a listing. from, if not nil, is a
// version that the caller has just read or committed.
func Refresh(ctx context.Context, d *dataset.Dataset, from *manifest.Manifest, opts RefreshOptions) (*Refreshed, error) {
	r := &refresh{d: d, opts: opts, result: Refreshed{Unread: map[string]dataset.Problem{}}}
	for pass := 1; ; pass++ {
		s, err := r.begin(ctx, from)
		if err != nil {
			return nil, err
		}
		r.again, from = false, nil
		err = r.pass(ctx, s)
		retry := errors.Is(err, manifest.ErrFenced) || d.SnapshotExpired(ctx, s.Manifest, err)
		if err != nil && (!retry || pass == dataset.MaxAttempts) {
			return nil, err
		}
		if err == nil && (!r.again || r.result.Unfinished || pass == dataset.MaxAttempts) {
			r.result.Unsettled = r.again
			break
		}
		r.opts.Full = r.opts.Full && retry
	}
	if !r.result.Unfinished && r.result.Indexed > 0 {
		if _, err := Compact(ctx, d, d.Log.Last(), ByTier); err != nil {
			return nil, err
		}
	}
	if !r.result.Unfinished && opts.Full {
		if err := expireDamage(ctx, d); err != nil {
			return nil, err
		}
	}
	if last := d.Log.Last(); last != nil {
		r.result.Snapshot = d.At(last)
	}
	r.result.Warnings = append(r.result.Warnings, r.lacking.warnings(d)...)
	return &r.result, nil
}

func (r *refresh) begin(ctx context.Context, from *manifest.Manifest) (*dataset.Snapshot, error) {
	switch {
	case from != nil:
		return r.d.At(from), nil
	case r.opts.Full:
		return r.salvage(ctx)
	}
	return r.d.Latest(ctx)
}

func (r *refresh) pass(ctx context.Context, s *dataset.Snapshot) error {
	r.result.Snapshot = s
	p := &pipeline{d: r.d, base: s.Manifest, stop: r.opts.Stop, deferFailures: true, lacking: &r.lacking, commit: r.commit, done: r.done}
	if r.opts.Progress != nil {
		defer r.report(p)()
	}
	finished, err := p.run(ctx, func(ctx context.Context) iter.Seq2[task, error] {
		tasks := func(ctx context.Context) iter.Seq2[task, error] { return r.tasks(ctx, s, p.budget) }
		return syncx.MapInOrder(ctx, listAhead, tasks, func(_ context.Context, t task) (task, error) { return t, nil })
	})
	r.result.Unfinished = !finished
	if err == nil && finished && len(r.damaged) > 0 {
		if err = r.commitChanges(ctx, r.held); err == nil {
			r.damaged, r.held = nil, nil
		}
	}
	return err
}

// report tells of progress a few times a second until the result is called.
func (r *refresh) report(p *pipeline) (end func()) {
	ended := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for last := false; !last; {
			select {
			case <-ended:
				last = true
			case <-time.After(100 * time.Millisecond):
			}
			r.mu.Lock()
			progress := r.progress
			r.mu.Unlock()
			progress.Bytes = min(max(progress.Bytes, p.meter.Bytes()), progress.TotalBytes)
			r.opts.Progress(progress)
		}
	})
	return func() {
		close(ended)
		reporting.Wait()
	}
}

// tasks yields the files that need work. Within a time budget, at most one
// file that has been too large is tried again, and only with more time than it had.
func (r *refresh) tasks(ctx context.Context, s *dataset.Snapshot, budget time.Duration) iter.Seq2[task, error] {
	return func(yield func(task, error) bool) {
		problems, err := s.Problems(ctx)
		if err != nil {
			yield(task{}, err)
			return
		}
		all := r.opts.Full || slices.ContainsFunc(problems, func(p dataset.Record) bool { return p.State == invindex.Deferred }) ||
			slices.ContainsFunc(s.Segments, func(segment invindex.Segment) bool { return r.lacks(s, &segment) })
		var notices source.Notices
		comparison := dataset.Comparison{
			Snapshot: func() (*dataset.Snapshot, error) { return s, nil }, All: all, PassedOver: notices.PassedOver, Chosen: notices.Chosen,
		}
		retried := false
		for d, err := range r.d.Compare(ctx, comparison) {
			t := task{object: d.Now, scan: !d.Gone()}
			if err == nil && d.Same() {
				deferred := d.Record.State == invindex.Deferred
				if t.again = budget > 0 && isTooLarge(d.Record.File); t.again {
					if retried || budget.Seconds() < 1.5*float64(d.Record.Tried) {
						continue
					}
					retried = true
				}
				if !deferred && !r.opts.Full && !r.lacks(s, d.Record.Segment.Segment) {
					continue
				}
			}
			if t.scan {
				r.mu.Lock()
				r.progress.TotalFiles++
				r.progress.TotalBytes += t.object.Size
				r.mu.Unlock()
			}
			if !yield(t, err) {
				return
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.result.Warnings = notices.Warnings()
	}
}

func (r *refresh) lacks(s *dataset.Snapshot, segment *invindex.Segment) bool {
	if r.opts.Index != 0 {
		return !s.Covers(segment, r.opts.Index)
	}
	return !Complete(s, segment)
}

func (r *refresh) done(record invindex.File, scanned bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		return
	}
	if scanned {
		r.progress.Files++
		r.progress.Bytes += record.Size
	}
	if delete(r.result.Unread, record.Name); record.State == invindex.Deferred {
		r.result.Unread[record.Name] = dataset.StoredProblem(&record)
	}
	if record.Version == "" {
		r.result.Removed++
	} else if record.State == invindex.Indexed {
		r.result.Indexed++
		r.result.Rows += record.Rows
	}
}

func (r *refresh) commit(ctx context.Context, c *change) error {
	if c.replace = r.opts.Full; len(r.damaged) > 0 {
		r.held = append(r.held, c)
		return nil
	}
	if err := r.commitChanges(ctx, []*change{c}); err != nil {
		return err
	}
	if last := r.d.Log.Last(); last != nil && len(last.Segments) > manySegments && !r.opts.Full {
		_, err := Compact(ctx, r.d, last, ByTier)
		return err
	}
	return nil
}

func (r *refresh) commitChanges(ctx context.Context, changes []*change) error {
	var covered []bool
	_, err := Update(ctx, r.d, func(parent *manifest.Manifest) (next *manifest.Manifest, err error) {
		if slices.ContainsFunc(changes, func(c *change) bool { return c.seed != parent.Seed || c.segment != nil && !parent.Admits(c.base) }) {
			return nil, manifest.ErrFenced
		}
		if len(r.damaged) > 0 {
			if parent, err = r.without(ctx, parent); err != nil {
				return nil, err
			}
		}
		next = parent.Next("refresh")
		covered, err = apply(ctx, r.d, r.d.At(parent), next, changes)
		return next, err
	})
	r.again = r.again || slices.Contains(covered, false)
	return err
}

// Pending returns the names of the files that a refresh would work on.
func Pending(ctx context.Context, d *dataset.Dataset) ([]string, error) {
	return dataset.WithLatest(ctx, d, func(s *dataset.Snapshot) (names []string, err error) {
		for t, err := range (&refresh{d: d}).tasks(ctx, s, 0) {
			if err != nil {
				return nil, err
			}
			names = append(names, t.object.Name)
		}
		return names, nil
	})
}
