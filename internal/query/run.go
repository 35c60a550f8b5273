package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// taskBytes is about how much of one file's chunks one goroutine reads.
const taskBytes = 8 << 20

// ErrStop, returned by a visitor, ends a run without failing it.
var ErrStop = errors.New("no more rows are wanted")

var (
	errChangedWhileRead = errors.New("it changed while it was being read; ask again")
	errPastScanLimit    = advice.With(advice.RaiseScanLimit, errors.New("no index narrows it down, and reading it would pass the limit on scanning"))
	errSuperseded       = errors.New("the file has changed, and is read afresh")
)

// A Visitor takes the matches of one stretch of one file, in order, or of a covering index.
type Visitor func(*Match) error

// Run gives the matching rows to visitors, on many goroutines.
func (p *Plan) Run(ctx context.Context, newVisitor func() Visitor) error {
	return p.readRows(ctx, &Execution{once: true}, newVisitor)
}

// readRows is Run, leaving out the files that an earlier attempt answered for.
func (p *Plan) readRows(ctx context.Context, x *Execution, newVisitor func() Visitor) error {
	r := p.newRowRun(ctx, x, newVisitor)
	return r.execute(r.readPart, r.scanRows)
}

func (p *Plan) newRowRun(ctx context.Context, x *Execution, newVisitor func() Visitor) *run {
	r := p.uncovered().newRun(ctx, x)
	r.covered = slices.DeleteFunc(slices.Clone(p.Segments), func(s *SegmentPlan) bool { return s.cover == nil })
	r.columns, r.newVisitor = columnsOf(p.paths()), newVisitor
	return r
}

// A run is one attempt at an answer.
type run struct {
	*Plan
	execution  *Execution
	earlier    map[string]bool // files that earlier attempts answered for
	covered    []*SegmentPlan  // read through covering indexes, beside the plan's own
	columns    chunks.Columns
	newVisitor func() Visitor
	// eachPart gives the parts to read. It may wait for the reading of those that it has given.
	eachPart func(visit func(*Part) error, wait func()) error

	ctx       context.Context
	abort     context.CancelCauseFunc
	gate      *datafile.Gate
	tasks     sync.WaitGroup
	unindexed func() (*Unindexed, error)
	doubts    map[string]bool // guarded by the execution's lock
}

func (p *Plan) newRun(ctx context.Context, x *Execution) *run {
	r := &run{Plan: p, execution: x, doubts: map[string]bool{}, gate: datafile.GateOf(ctx, p.State.Dataset.Data, p.State.Dataset.Concurrency)}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.eachPart = func(visit func(*Part) error, _ func()) error { return p.EachPart(r.ctx, visit) }
	r.unindexed = syncx.Once(func() (*Unindexed, error) { return p.State.Unindexed(r.ctx) })
	if x.delivered == nil {
		x.delivered, x.problems = map[string]bool{}, map[string]dataset.Problem{}
	}
	// The other files' problems are met afresh, if they still have them.
	maps.DeleteFunc(x.problems, func(name string, _ dataset.Problem) bool { return !x.delivered[name] })
	r.earlier, x.scanBytes = maps.Clone(x.delivered), 0
	return r
}

// execute starts work on the indexed parts at once, and on the unindexed files
// as soon as the listing tells of them. A failure to read the index lets the
// files that were begun finish, so that another attempt can leave them out.
func (r *run) execute(readPart func(*Part) error, scan func(*reading) error) error {
	defer r.abort(nil)
	var unindexed *Unindexed
	var listingErr error
	var listing sync.WaitGroup
	listing.Go(func() {
		if unindexed, listingErr = r.unindexed(); listingErr != nil {
			r.abort(listingErr) // nothing can have been given out
			return
		}
		for _, damaged := range unindexed.Damaged {
			r.report(damaged)
		}
		for _, object := range unindexed.Scans {
			if !r.earlier[object.Name] && (object.Archived || r.mayScan(object.Name, object.Size)) {
				f := &reading{object: object}
				r.start(object.Size, func() error { return r.settle(f, scan(f), 0, scan) })
			}
		}
	})
	var coverErr error
	listing.Go(func() {
		r.readCovers(func(err error) { r.execution.update(func() { coverErr = cmp.Or(coverErr, err) }) })
	})
	wait := func() {
		listing.Wait()
		r.tasks.Wait()
	}
	err := r.eachPart(func(part *Part) error {
		if r.earlier[part.File.Name] {
			return nil
		}
		return readPart(part)
	}, wait)
	wait()
	err = cmp.Or(context.Cause(r.ctx), err, coverErr)
	if err != nil && !errors.Is(err, ErrStop) {
		return err
	}
	warnings := slices.Collect(maps.Keys(r.doubts))
	for _, s := range r.Segments {
		warnings = append(warnings, s.warnings...)
	}
	slices.Sort(warnings)
	r.execution.Warnings = slices.Concat(r.execution.Warnings, unindexed.Warnings, slices.Compact(warnings))
	return r.execution.incomplete()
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

func (r *run) report(p dataset.Problem) {
	r.execution.update(func() { r.execution.problems[p.Name] = p })
}

func (x *Execution) incomplete() error {
	if len(x.problems) == 0 {
		return nil
	}
	byName := func(a, b dataset.Problem) int { return strings.Compare(a.Name, b.Name) }
	return &IncompleteError{slices.SortedFunc(maps.Values(x.problems), byName)}
}

// mayScan counts unindexed reading against the cap, and names a file that would pass it.
func (r *run) mayScan(name string, size int64) (allowed bool) {
	x := r.execution
	x.update(func() {
		if allowed = r.MaxScan == nil || x.scanBytes+size <= *r.MaxScan; allowed {
			x.scanBytes, x.Scanned = x.scanBytes+size, x.Scanned+1
		} else {
			x.problems[name] = dataset.NewProblem(name, errPastScanLimit)
		}
	})
	return allowed
}

// A reading is one version of one file, which several tasks may share.
type reading struct {
	object  blobstore.Object
	indexed bool
	moved   bool // guarded by the execution's lock
}

// A haltError is a failure of the query itself, and not of the file that was being read.
type haltError struct{ error }

// visit returns what checks a file's batches and gives out the matches.
func (r *run) visit(f *reading, file *datafile.File, visitor Visitor) func(*value.Batch) error {
	checker := r.newChecker()
	batches := 0
	return func(b *value.Batch) error {
		if batches += min(b.Rows, 1); b.Rows > 0 && (batches == 1 || !f.indexed && batches&(batches-1) == 0) {
			r.doubt(b)
		}
		match, checkErr := checker.check(file, b)
		if checkErr == nil && match == nil {
			return r.ctx.Err()
		}
		unindexed, err := r.unindexed()
		if err != nil {
			return haltError{err}
		}
		superseded := f.indexed && unindexed.Stale(f.object.Name)
		r.execution.update(func() {
			if superseded = superseded || f.moved; !superseded {
				if r.execution.delivered[f.object.Name] = true; match != nil {
					r.execution.dropDelivered(match)
				}
			}
		})
		if superseded {
			return errSuperseded
		}
		if checkErr != nil {
			return haltError{fmt.Errorf("%s: %w", r.State.Dataset.Data.URL(f.object.Name), checkErr)}
		}
		if err := visitor(match); err != nil {
			return haltError{err}
		}
		return nil
	}
}

// doubt warns of comparisons that do not suit a batch's values, as zone maps do for the columns and files that they cover.
func (r *run) doubt(b *value.Batch) {
	const mostLeaves = 16
	leaves := r.Where.Plan().Leaves()
	for _, leaf := range leaves[:min(len(leaves), mostLeaves)] {
		if doubt := zone.Doubt(leaf, zone.FactOf(value.NewPath(leaf.Column()), b)); doubt != "" {
			r.execution.update(func() { r.doubts[doubt] = true })
		}
	}
}

// readPart starts the tasks that read one file's chunks.
func (r *run) readPart(part *Part) error {
	ranges, alone, err := part.Ranges(r.columns)
	if err != nil {
		return err
	}
	if part.Segment.FullScan && r.MaxScan != nil {
		if unindexed, err := r.unindexed(); err != nil || unindexed.Stale(part.File.Name) {
			return err
		}
	}
	if total, _ := measure(slices.Concat(ranges...)); part.Segment.FullScan && !r.mayScan(part.File.Name, total) {
		return nil
	}
	var ctx context.Context
	r.execution.update(func() {
		r.execution.Files, r.execution.Chunks = r.execution.Files+1, r.execution.Chunks+int64(len(part.Chunks))
		// The first chunk is usually the only one, and so all that the caller waits for.
		ctx = wire.WithUrgency(r.ctx, r.execution.Chunks == 1)
	})
	f := &reading{object: dataset.Object(&part.File), indexed: true}
	// Chunks of compressed text may share a point to resume from, so they stay together.
	resuming, is := part.Format.(interface{ SharesResumePoints() bool })
	divisible := alone || !is || !resuming.SharesResumePoints()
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
			file, err := r.State.File(r.ctx, f.object)
			if err == nil {
				err = file.Read(ctx, part.Format, wanted, r.columns, r.visit(f, file, r.newVisitor()))
			}
			return r.settle(f, err, 0, r.scanRows)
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

func (r *run) scanRows(f *reading) error {
	r.execution.update(func() { r.execution.Files++ })
	file, err := r.State.File(r.ctx, f.object)
	if err != nil {
		return err
	}
	return file.Scan(r.ctx, datafile.Scan{Columns: r.columns, Growing: true, Batch: r.visit(f, file, r.newVisitor())})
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
	unindexed, listingErr := r.unindexed()
	if listingErr != nil || f.indexed && unindexed.Stale(name) {
		return listingErr
	}
	if !datafile.Moved(err) {
		r.report(dataset.NewProblem(name, err))
		return nil
	}
	var first, given bool
	r.execution.update(func() { first, given, f.moved = !f.moved, r.execution.delivered[name], true })
	if !first {
		return nil
	}
	if given || tries == dataset.MaxAttempts {
		r.report(dataset.NewProblem(name, errChangedWhileRead))
		return nil
	}
	now, err := r.State.Dataset.Stat(r.ctx, r.State.Manifest, name)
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
	if x := r.execution; !r.State.Freshness.lists() {
		x.update(func() {
			if len(x.Warnings) < advice.MostNamed {
				x.Warnings = append(x.Warnings, fmt.Sprintf("%s may have matched in version %d, but %s", r.State.Dataset.Data.URL(name), r.State.Version, how))
			} else if len(x.Warnings) == advice.MostNamed {
				x.Warnings = append(x.Warnings, advice.Tag("more files have changed or gone", advice.Refresh))
			}
		})
	}
}
