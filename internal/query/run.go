package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// taskBytes is about how much of one file's chunks one goroutine reads.
const taskBytes = 8 << 20

// ErrStop, returned by a visitor, ends a run without failing it.
var ErrStop = errors.New("no more rows are wanted")

const changedWhileRead = "it changed while it was being read; ask again"

var errSuperseded = errors.New("the file has changed, and is read afresh")

// A Visitor takes the matches of one stretch of one file, in order, or of a covering index.
type Visitor func(*Match) error

// An Answer is the progress of one query over all its attempts. It lets a query
// begin again on a newer version without giving a file's rows twice. The zero
// Answer is ready; read its figures only after the run.
type Answer struct {
	Version  int64
	Files    int64 // that were read
	Chunks   int64 // of indexed files
	Scanned  int64 // files that no index narrowed down
	Warnings []string

	mu        sync.Mutex
	given     map[string]bool // files of which rows have been given out
	partly    map[string]*givenRows
	once      bool // there will be no other attempt
	problems  map[string]string
	scanBytes int64
}

// Run gives the matching rows to visitors, on many goroutines.
func (p *Plan) Run(ctx context.Context, newVisitor func() Visitor) error {
	return p.Resume(ctx, &Answer{once: true}, newVisitor)
}

// Resume is Run, leaving out the files that an earlier attempt answered for.
func (p *Plan) Resume(ctx context.Context, a *Answer, newVisitor func() Visitor) error {
	r := p.uncovered().newRun(ctx, a)
	r.covered = slices.DeleteFunc(slices.Clone(p.Segments), func(s *SegmentPlan) bool { return s.cover == nil })
	r.columns, r.newVisitor = columnsOf(p.paths()), newVisitor
	return r.execute(r.readPart, r.scanFile)
}

// A run is one attempt at an answer.
type run struct {
	*Plan
	answer     *Answer
	earlier    map[string]bool // files that earlier attempts answered for
	covered    []*SegmentPlan  // read through covering indexes, beside the plan's own
	columns    chunks.Columns
	newVisitor func() Visitor

	ctx      context.Context
	abort    context.CancelCauseFunc
	gate     *datafile.Gate
	tasks    sync.WaitGroup
	coverage func() (*Coverage, error)
}

func (p *Plan) newRun(ctx context.Context, a *Answer) *run {
	r := &run{Plan: p, answer: a, earlier: map[string]bool{}, gate: datafile.NewGate(p.View.Dataset.Concurrency)}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.coverage = syncx.Once(func() (*Coverage, error) { return p.View.Coverage(r.ctx) })
	problems := map[string]string{}
	for name := range a.given {
		if r.earlier[name] = true; a.problems[name] != "" {
			problems[name] = a.problems[name]
		}
	}
	if a.given == nil {
		a.given = map[string]bool{}
	}
	a.Version, a.problems, a.scanBytes = p.View.Version, problems, 0
	return r
}

// execute starts work on the indexed parts at once, and on the unindexed files
// as soon as the listing tells of them. A failure to read the index lets the
// files that were begun finish, so that another attempt can leave them out.
func (r *run) execute(indexed func(*Part) error, unindexed func(blobstore.Object) error) error {
	defer r.abort(nil)
	var coverage *Coverage
	var coverageErr error
	var listing sync.WaitGroup
	listing.Go(func() {
		if coverage, coverageErr = r.coverage(); coverageErr != nil {
			r.abort(coverageErr) // nothing can have been given out
			return
		}
		for _, damaged := range coverage.Damaged {
			r.report(damaged.Name, damaged.Reason)
		}
		for _, object := range coverage.Scans {
			if !r.earlier[object.Name] && r.mayScan(object.Name, object.Size) {
				r.start(object.Size, func() error { return unindexed(object) })
			}
		}
	})
	var coverErr error
	listing.Go(func() {
		r.readCovers(func(err error) { r.answer.update(func() { coverErr = cmp.Or(coverErr, err) }) })
	})
	err := r.EachPart(r.ctx, func(part *Part) error {
		if r.earlier[part.File.Name] {
			return nil
		}
		return indexed(part)
	})
	listing.Wait()
	r.tasks.Wait()
	err = cmp.Or(context.Cause(r.ctx), err, coverErr)
	if err != nil && !errors.Is(err, ErrStop) {
		return err
	}
	r.answer.Warnings = slices.Concat(r.answer.Warnings, coverage.Warnings, r.comparisonWarnings())
	return r.answer.incomplete()
}

// start runs a task once there is room for it. Its error ends the run.
func (r *run) start(size int64, task func() error) {
	leave, err := r.gate.Enter(r.ctx, size)
	if err != nil {
		return
	}
	r.tasks.Go(func() {
		defer leave()
		if err := task(); err != nil {
			r.abort(err)
		}
	})
}

func (a *Answer) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (r *run) report(name, reason string) {
	r.answer.update(func() { r.answer.problems[name] = reason })
}

func (a *Answer) incomplete() error {
	if len(a.problems) == 0 {
		return nil
	}
	e := &IncompleteError{}
	for name, reason := range a.problems {
		e.Problems = append(e.Problems, dataset.Problem{Name: name, Reason: reason})
	}
	slices.SortFunc(e.Problems, func(x, y dataset.Problem) int { return strings.Compare(x.Name, y.Name) })
	return e
}

// mayScan counts unindexed reading against the cap, and names a file that would pass it.
func (r *run) mayScan(name string, size int64) (allowed bool) {
	a := r.answer
	a.update(func() {
		if allowed = r.MaxScan == nil || a.scanBytes+size <= *r.MaxScan; allowed {
			a.scanBytes, a.Scanned = a.scanBytes+size, a.Scanned+1
		} else {
			a.problems[name] = "no index narrows it down, and reading it would pass --max-scan; run `chunkdex refresh`, or index the column"
		}
	})
	return allowed
}

// A reading is one version of one file, which several tasks may share.
type reading struct {
	object  blobstore.Object
	indexed bool
	moved   bool // guarded by the answer's lock
}

// A haltError is a failure of the query itself, and not of the file that was being read.
type haltError struct{ error }

// visit returns what checks a file's batches and gives out the matches.
func (r *run) visit(f *reading, visitor Visitor) func(*value.Batch) error {
	checker := r.newChecker()
	return func(b *value.Batch) error {
		match, checkErr := checker.check(f.object, b)
		if checkErr == nil && match == nil {
			return r.ctx.Err()
		}
		coverage, err := r.coverage()
		if err != nil {
			return haltError{err}
		}
		superseded := f.indexed && coverage.Stale(f.object.Name)
		r.answer.update(func() {
			if superseded = superseded || f.moved; !superseded {
				if r.answer.given[f.object.Name] = true; match != nil {
					r.answer.dropGiven(match)
				}
			}
		})
		if superseded {
			return errSuperseded
		}
		if checkErr != nil {
			return haltError{fmt.Errorf("%s: %w", r.View.Dataset.Data.URL(f.object.Name), checkErr)}
		}
		if err := visitor(match); err != nil {
			return haltError{err}
		}
		return nil
	}
}

// readPart starts the tasks that read one file's chunks.
func (r *run) readPart(part *Part) error {
	ranges, alone, err := part.Ranges(r.columns)
	if err != nil {
		return err
	}
	if part.Segment.Unindexed && r.MaxScan != nil {
		if coverage, err := r.coverage(); err != nil || coverage.Stale(part.File.Name) {
			return err
		}
	}
	if total, _ := measure(slices.Concat(ranges...)); part.Segment.Unindexed && !r.mayScan(part.File.Name, total) {
		return nil
	}
	r.answer.update(func() { r.answer.Files, r.answer.Chunks = r.answer.Files+1, r.answer.Chunks+int64(len(part.Chunks)) })
	f := &reading{object: dataset.Object(&part.File), indexed: true}
	// Chunks of compressed text may share a point to resume from, so they stay together.
	divisible := alone || part.Format.Name() != "text"
	for first, end, size := 0, 1, int64(0); end <= len(part.Chunks); end++ {
		own, _ := measure(ranges[end-1])
		if size += own; end < len(part.Chunks) {
			// Chunks may share a large page, which both of two tasks would fetch and decode.
			shared := sharedBytes(ranges[end-1], ranges[end])
			if !divisible || size < taskBytes || shared > size/8 && size < 4*taskBytes {
				size -= shared
				continue
			}
		}
		wanted := part.Chunks[first:end]
		r.start(size, func() error {
			err := datafile.Read(r.ctx, r.View.Dataset.Data, f.object, part.Format, wanted, r.columns, r.visit(f, r.newVisitor()))
			return r.settle(f, err, 0, r.scanOnce)
		})
		first, size = end, 0
	}
	return nil
}

func sharedBytes(a, b []wire.Range) int64 {
	first, _ := measure(a)
	second, _ := measure(b)
	both, _ := measure(slices.Concat(a, b))
	return max(first+second-both, 0)
}

func (r *run) scanFile(object blobstore.Object) error {
	f := &reading{object: object}
	return r.settle(f, r.scanOnce(f), 0, r.scanOnce)
}

func (r *run) scanOnce(f *reading) error {
	r.answer.update(func() { r.answer.Files++ })
	scan := datafile.Scan{
		Store: r.View.Dataset.Data, Object: f.object, Options: r.View.Settings.Options,
		Columns: r.columns, Batch: r.visit(f, r.newVisitor()),
	}
	return scan.Run(r.ctx)
}

// settle deals with how the reading of a file ended. A file that has changed
// is scanned afresh, unless some of its rows are out already. A file that
// cannot be read is named. Only a failure of the whole query is returned.
func (r *run) settle(f *reading, err error, tries int, scan func(*reading) error) error {
	var halt haltError
	switch {
	case err == nil, errors.Is(err, errSuperseded):
		return nil
	case errors.As(err, &halt):
		return halt.error
	case r.ctx.Err() != nil:
		return context.Cause(r.ctx)
	case errors.Is(err, blobstore.ErrNoBucket):
		return err
	}
	name := f.object.Name
	coverage, coverageErr := r.coverage()
	if coverageErr != nil || f.indexed && coverage.Stale(name) {
		return coverageErr
	}
	if !datafile.Moved(err) {
		r.report(name, err.Error())
		return nil
	}
	var first, given bool
	r.answer.update(func() { first, given, f.moved = !f.moved, r.answer.given[name], true })
	if !first {
		return nil
	}
	if given || tries == dataset.MaxAttempts {
		r.report(name, changedWhileRead)
		return nil
	}
	now, err := r.View.Dataset.Stat(r.ctx, r.View.Manifest, name)
	again := &reading{object: now}
	switch {
	case err != nil:
		again.object.Name = name
	case now.Version == "":
		r.warnMoved(name, "has been deleted")
	case r.mayScan(name, now.Size):
		r.warnMoved(name, "has changed, and is read as it is now")
		err = scan(again)
	}
	return r.settle(again, err, tries+1, scan)
}

// warnMoved tells of a file that is no longer as a version holds it.
func (r *run) warnMoved(name, how string) {
	const most = 10
	if a := r.answer; !r.View.Freshness.lists() {
		a.update(func() {
			if len(a.Warnings) < most {
				a.Warnings = append(a.Warnings, fmt.Sprintf("%s may have matched in version %d, but %s", r.View.Dataset.Data.URL(name), a.Version, how))
			} else if len(a.Warnings) == most {
				a.Warnings = append(a.Warnings, "more files have changed or gone; run `chunkdex refresh`")
			}
		})
	}
}
