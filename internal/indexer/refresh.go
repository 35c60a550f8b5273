package indexer

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// listAhead is how far the listing may run ahead of the scans, for the sake of a progress bar's total.
const listAhead = 100_000

// RefreshOptions say what a refresh does.
type RefreshOptions struct {
	// Full scans every file again by the newest rules, and repairs a damaged index.
	Full bool
	// Moved accepts that the index now belongs to this data, whatever files it has.
	Moved bool
	// Choose, if set, returns the number of one index. Unchanged files that only others lack are then left alone.
	Choose   func(*manifest.Manifest) (int, error)
	Stop     <-chan struct{}
	Progress func(Progress)

	awaitBase func() error // see pipeline
}

// Progress is how far a refresh has come. The totals grow while the listing runs.
type Progress struct{ Files, TotalFiles, Bytes, TotalBytes int64 }

// Refreshed is what a refresh did.
type Refreshed struct {
	Snapshot               *dataset.Snapshot
	Indexed, Removed, Rows int64
	WithoutKeys            int64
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
	only int // the index that was chosen, or 0
	// damaged segments are dropped by one last commit of the held changes.
	damaged []string
	held    []*change
	lacking lacking
	costly  costly
	// oneByOne scans the whole of each file that an index lacks, where otherwise that is left to backfill.
	oneByOne bool
	survey   *survey // of this pass; nil if nothing is to be committed
	cursor   *cursor // of this pass
	// changing are the files that changed during every attempt to read them.
	changing map[string]bool

	result                 Refreshed
	overtaken              bool         // a file has changed during this pass
	totalFiles, totalBytes atomic.Int64 // to scan, so far
}

// Refresh brings the index up to date with a listing. from, if not nil, is a
// version that the caller has just read or committed.
func Refresh(ctx context.Context, d *dataset.Dataset, from *manifest.Manifest, opts RefreshOptions) (*Refreshed, error) {
	r := &refresh{d: d, opts: opts, changing: map[string]bool{}, result: Refreshed{Unread: map[string]dataset.Problem{}}}
	if opts.Choose != nil {
		s, err := d.Latest(ctx)
		if err == nil {
			r.only, err = opts.Choose(s.Manifest)
		}
		if err != nil {
			return nil, err
		}
	}
	if opts.Full {
		if err := d.Log.Mend(ctx); err != nil {
			return nil, d.WrapNoIndex(ctx, err)
		}
		from = nil
	}
	if opts.Moved {
		var err error
		if from, err = recordPlace(ctx, d.Anywhere()); err != nil {
			return nil, err
		}
	}
	err := d.Restarting(ctx, from, func(s *dataset.Snapshot) error {
		if err := d.ConfirmPlace(ctx, s); err != nil {
			return err
		}
		return r.pass(ctx, s)
	})
	if err == nil || errors.Is(err, dataset.ErrStartOver) {
		leftOver, backfillErr := r.backfill(ctx)
		if leftOver && (backfillErr == nil || errors.Is(backfillErr, dataset.ErrStartOver)) {
			r.oneByOne = true
			backfillErr = d.Restarting(ctx, nil, func(s *dataset.Snapshot) error { return r.pass(ctx, s) })
		}
		err = cmp.Or(backfillErr, err)
	}
	if err == nil && d.HasMoved(d.Log.Last()) {
		_, err = recordPlace(ctx, d)
	}
	r.result.Unfinished, r.result.Unsettled = endedEarly(err), errors.Is(err, dataset.ErrStartOver)
	if err != nil && !r.result.Unfinished && !r.result.Unsettled {
		return nil, err
	}
	if err := r.reportChanging(ctx); err != nil {
		return nil, err
	}
	if !r.result.Unfinished && r.result.Indexed > 0 {
		if _, err := Compact(ctx, d, d.Log.Last(), afterRefresh); err != nil {
			return nil, err
		}
	}
	if !r.result.Unfinished && opts.Full {
		if err := expireDamage(ctx, d); err != nil {
			return nil, err
		}
	}
	d.RememberTable(ctx)
	if last := d.Log.Last(); last != nil {
		r.result.Snapshot = d.At(last)
	}
	r.result.Warnings = append(r.result.Warnings, r.lacking.warnings(d)...)
	r.result.Warnings = append(r.result.Warnings, r.costly.warnings(d)...)
	r.result.WithoutKeys = r.lacking.files
	return &r.result, nil
}

// reportChanging warns of the files that are left as they were because they kept changing.
func (r *refresh) reportChanging(ctx context.Context) error {
	if len(r.changing) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(r.changing))
	var named []string
	for _, name := range names[:min(len(names), advice.MostNamed)] {
		named = append(named, r.d.Data.URL(name))
	}
	r.result.Warnings = append(r.result.Warnings, "some files are still being written, so lookups scan them until a later refresh: "+
		strings.Join(advice.FirstFew(named, int64(len(names))), ", "))
	records, err := dataset.WithLatest(ctx, r.d, func(s *dataset.Snapshot) (map[string]dataset.Record, error) { return s.Find(ctx, names) })
	r.result.Unsettled = r.result.Unsettled || len(records) > 0
	return err
}

// recordPlace commits where the data is, unless the index has that already.
func recordPlace(ctx context.Context, d *dataset.Dataset) (*manifest.Manifest, error) {
	return Update(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("move")
		if next.Data = d.Place(); next.Data == parent.Data {
			return nil, nil
		}
		return next, nil
	})
}

// pass works through one listing. It returns dataset.ErrStartOver if a file changed before its record was committed.
func (r *refresh) pass(ctx context.Context, s *dataset.Snapshot) (err error) {
	if r.opts.Full {
		if s, err = r.salvage(ctx, s); err != nil {
			return err
		}
	}
	r.result.Snapshot, r.overtaken, r.survey = s, false, newSurvey(s.Manifest)
	r.cursor = newCursor(ctx, s.Manifest, r.opts)
	defer func() {
		if err == nil || endedEarly(err) {
			err = cmp.Or(r.cursor.save(ctx, r.d, err != nil), err)
		}
	}()
	p := &pipeline{d: r.d, base: s.Manifest, stop: r.opts.Stop, awaitBase: r.opts.awaitBase, deferFailures: true, upgrade: r.opts.Full, lacking: &r.lacking, costly: &r.costly}
	if r.opts.Progress != nil {
		defer r.report(p)()
	}
	tasks := func(ctx context.Context) iter.Seq2[task, error] {
		listed := func(ctx context.Context) iter.Seq2[task, error] { return r.tasks(ctx, s, p.budget) }
		return syncx.MapInOrder(ctx, listAhead, listed, func(_ context.Context, t task) (task, error) { return t, nil })
	}
	for c, err := range p.run(ctx, tasks) {
		if err == nil {
			r.count(c)
		}
		if err == nil && len(c.observations) > 0 {
			err = r.commit(ctx, c)
		}
		if err != nil {
			return err
		}
	}
	if len(r.damaged) > 0 {
		if err := r.commitChanges(ctx, r.held); err != nil {
			return err
		}
		r.damaged, r.held = nil, nil
	}
	if r.opts.Full = false; r.overtaken { // another pass takes only what has changed
		return dataset.ErrStartOver
	}
	return r.survey.commit(ctx, r.d)
}

// report tells of progress a few times a second until the result is called.
func (r *refresh) report(p *pipeline) (end func()) {
	r.totalFiles.Store(0)
	r.totalBytes.Store(0)
	ended := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for last := false; !last; {
			select {
			case <-ended:
				last = true
			case <-time.After(100 * time.Millisecond):
			}
			total := r.totalBytes.Load()
			r.opts.Progress(Progress{
				Files: p.scannedFiles.Load(), TotalFiles: r.totalFiles.Load(),
				Bytes: min(max(p.scannedBytes.Load(), p.meter.Bytes()), total), TotalBytes: total,
			})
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
			slices.ContainsFunc(s.Segments, func(segment invindex.Segment) bool { return r.rescans(s, &segment) })
		var notices source.Notices
		comparison := dataset.Comparison{
			Snapshot: func() (*dataset.Snapshot, error) { return s, nil }, All: all, PassedOver: notices.PassedOver, Chosen: notices.Chosen,
		}
		if r.survey != nil {
			comparison.Listed = r.survey.listed
		}
		retried := false
		for d, err := range r.cursor.compare(ctx, r.d, comparison) {
			t := task{object: d.Now, scan: !d.Gone()}
			// A full refresh asks all the same, since some stores never list an object as restored.
			t.object.Archived = t.object.Archived && !r.opts.Full
			if err == nil && d.Same() {
				if t.object.Archived {
					continue
				}
				deferred := d.Record.State == invindex.Deferred
				if t.again = budget > 0 && isTooLarge(d.Record.File); t.again {
					if retried || budget.Seconds() < 1.5*float64(d.Record.Tried) {
						continue
					}
					retried = true
				}
				if !deferred && !r.opts.Full && !r.rescans(s, d.Record.Segment.Segment) {
					continue
				}
			}
			if err == nil {
				r.cursor.count(t.object.Name, 1)
			}
			if t.scan {
				r.totalFiles.Add(1)
				r.totalBytes.Add(t.object.Size)
			}
			if !yield(t, err) {
				return
			}
		}
		warnings, _ := s.TableWarnings(ctx) // the comparison has met any failure
		r.result.Warnings = append(notices.Warnings(), warnings...)
	}
}

// rescans reports whether a segment's unchanged files are to be scanned again.
func (r *refresh) rescans(s *dataset.Snapshot, segment *invindex.Segment) bool {
	if s.Jobs.Use(segment.ID) {
		return false
	}
	return r.lacks(s, segment) && (r.oneByOne || addable(s, segment, r.only) == nil)
}

func (r *refresh) lacks(s *dataset.Snapshot, segment *invindex.Segment) bool {
	if r.only != 0 {
		return !s.Covers(segment, r.only)
	}
	return !Complete(s, segment)
}

// count adds a change's files to the result.
func (r *refresh) count(c *change) {
	r.cursor.finish(c)
	for name, err := range c.failures {
		if datafile.Moved(err) {
			r.changing[name] = true
		}
	}
	for _, o := range c.observations {
		delete(r.changing, o.name)
		delete(r.result.Unread, o.name)
		switch file := o.file(); {
		case file.Version == "":
			r.result.Removed++
		case file.State == invindex.Deferred:
			r.result.Unread[o.name] = dataset.StoredProblem(&file)
		case file.State == invindex.Indexed:
			r.result.Indexed++
			r.result.Rows += file.Rows
		}
	}
}

func (r *refresh) commit(ctx context.Context, c *change) error {
	if c.replace = r.opts.Full; len(r.damaged) > 0 {
		r.held = append(r.held, c)
		return nil
	}
	err := r.commitChanges(ctx, []*change{c})
	if err == nil && !r.opts.Full {
		_, err = Compact(ctx, r.d, r.d.Log.Last(), duringRefresh)
	}
	return err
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
		next.Data = r.d.Place()
		for _, c := range changes {
			// The rules change only once a file has been read by them, so a refresh that can read nothing loses nothing.
			if c.replace && slices.ContainsFunc(c.observations, func(o observation) bool { return o.record != nil && o.record.State != invindex.Deferred }) {
				next.Settings.Rules = c.segment.Rules
			}
		}
		covered, err = apply(ctx, r.d, r.d.At(parent), next, changes)
		return next, err
	})
	r.overtaken = r.overtaken || slices.Contains(covered, false)
	return err
}

// Pending returns the names of the files that a refresh would work on, but for those that a job is reading.
func Pending(ctx context.Context, d *dataset.Dataset) ([]string, error) {
	return dataset.WithLatest(ctx, d, func(s *dataset.Snapshot) (names []string, err error) {
		for t, err := range (&refresh{d: d, oneByOne: true}).tasks(ctx, s, 0) {
			if err != nil {
				return nil, err
			}
			names = append(names, t.object.Name)
		}
		return names, nil
	})
}
