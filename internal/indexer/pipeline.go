package indexer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	// fastestScan, in bytes a second, is more than any scan reaches.
	fastestScan = 1 << 30
	// A smaller file that runs out of time has met a slow store, and is not too large.
	leastTooLarge = 1 << 20
)

// Why scanning ends early. What has been scanned is still stored.
var (
	errOutOfTime = errors.New("there was no time left for it")
	errStopped   = errors.New("the work was stopped")
)

func endedEarly(err error) bool { return errors.Is(err, errOutOfTime) || errors.Is(err, errStopped) }

// A task is a file for the pipeline.
type task struct {
	object blobstore.Object
	scan   bool  // otherwise it is gone, or recorded already
	again  bool  // it has been too large once, and now has the time to itself
	err    error // if set, the file could not be looked at
}

// A pipeline scans files on every core, and stores them in batches.
type pipeline struct {
	d    *dataset.Dataset
	base *manifest.Manifest // read before the tasks' files were looked at
	stop <-chan struct{}
	// awaitBase, if set, waits until base has been committed. Nothing is stored before that.
	awaitBase func() error
	// deferFailures records a file that cannot be read, where otherwise its failure is only reported.
	deferFailures bool
	upgrade       bool     // read by the newest rules, whatever the dataset's are
	lacking       *lacking // may be nil
	costly        *costly  // may be nil

	meter                      blobstore.Meter // counts the scans' reads
	scannedFiles, scannedBytes atomic.Int64
	started                    time.Time
	budget                     time.Duration // for scanning; zero is no limit
}

// scanTime returns how much of the time before ctx's deadline may go to
// scanning, leaving enough to write and commit.
func scanTime(ctx context.Context) time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return 0
	}
	left := time.Until(deadline)
	return max(left-min(max(left/4, 3*time.Second), left/2, time.Minute), time.Nanosecond)
}

// limit returns a context for scans, which ends early if time runs out or the pipeline is told to stop.
func (p *pipeline) limit(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	scanCtx, endScans := context.WithCancelCause(ctx)
	var outOfTime <-chan time.Time
	if budget := scanTime(ctx); budget > 0 {
		outOfTime = time.After(budget)
	}
	go func() {
		select {
		case <-outOfTime:
			endScans(errOutOfTime)
		case <-p.stop:
			endScans(errStopped)
		case <-scanCtx.Done():
		}
	}()
	return scanCtx, endScans
}

// run yields the change that each batch makes, and scans the next batch while the caller
// commits it. If time runs out or it is told to stop, it yields what it has, and then why.
func (p *pipeline) run(ctx context.Context, tasks func(context.Context) iter.Seq2[task, error]) iter.Seq2[*change, error] {
	return func(yield func(*change, error) bool) {
		p.started, p.budget = time.Now(), scanTime(ctx)
		scanCtx, endScans := p.limit(ctx)
		sealed := make(chan *batch)
		go p.dispatch(scanCtx, tasks, sealed, endScans)
		var closing sync.WaitGroup // deleting a large temporary file takes as long as a request
		defer func() {
			endScans(nil)
			for b := range sealed {
				b.close()
			}
			closing.Wait()
		}()
		store := func(b *batch) (*change, error) {
			defer closing.Go(b.close)
			if err := p.baseCommitted(); err != nil {
				return nil, err
			}
			b.scans.Wait()
			if cause := context.Cause(scanCtx); cause != nil && !endedEarly(cause) {
				return nil, cause
			}
			return b.write(ctx)
		}
		for b := range sealed {
			if c, err := store(b); !yield(c, err) || err != nil {
				return
			}
		}
		if cause := context.Cause(scanCtx); cause != nil {
			yield(nil, cause)
		}
	}
}

// dispatch starts the tasks' scans, and sends each batch on once it takes no more files.
func (p *pipeline) dispatch(ctx context.Context, tasks func(context.Context) iter.Seq2[task, error], sealed chan<- *batch, abort func(error)) {
	defer close(sealed)
	gate := datafile.NewGate(p.d.Data, p.d.Concurrency)
	b, err := p.newBatch(p.base)
	if err != nil {
		abort(err)
		return
	}
	for t, err := range tasks(ctx) {
		leave := func() {}
		if err == nil && t.scan {
			leave, err = gate.Enter(ctx, t.object.Size)
		}
		if err == nil && b.full() {
			sealed <- b
			b, err = p.nextBatch(ctx)
		}
		if err != nil {
			abort(err) // before the batch is sealed, so that it is not stored
			break
		}
		switch into := b; {
		case t.err != nil:
			b.fail(t.object.Name, t.err)
		case !t.scan:
			b.observe(t.object, p.base.Version)
		default:
			b.scans.Go(func() {
				defer leave()
				if err := p.scan(ctx, into, gate, t); errors.As(err, new(builderError)) {
					abort(err)
				} else if err != nil {
					into.fail(t.object.Name, err)
				} else {
					p.scannedFiles.Add(1)
					p.scannedBytes.Add(t.object.Size)
				}
			})
		}
	}
	if b != nil {
		sealed <- b
	}
}

func (p *pipeline) baseCommitted() error {
	if p.awaitBase == nil {
		return nil
	}
	return p.awaitBase()
}

func (p *pipeline) nextBatch(ctx context.Context) (*batch, error) {
	if err := p.baseCommitted(); err != nil {
		return nil, err
	}
	base, err := p.d.Log.Latest(ctx)
	if err != nil {
		return nil, err
	}
	if base.Seed != p.base.Seed { // the index has been made anew
		return nil, manifest.ErrFenced
	}
	return p.newBatch(base)
}

// scan adds a file to the batch, following it if it changes meanwhile.
func (p *pipeline) scan(ctx context.Context, b *batch, gate *datafile.Gate, t task) error {
	object, early := t.object, time.Since(p.started) < p.budget/4
	if p.budget > 0 && object.Size >= leastTooLarge && float64(object.Size)/fastestScan > p.budget.Seconds() {
		b.deferFile(object, p.tooLarge(), p.budget)
		return nil
	}
	err := b.scan(blobstore.WithMeter(ctx, &p.meter), gate, object)
	for tries := 1; datafile.Moved(err) && tries < dataset.MaxAttempts; tries++ {
		now, statErr := p.d.Stat(ctx, b.base, object.Name)
		if statErr != nil {
			err = statErr
			break
		}
		if object = now; object.Version == "" {
			b.observe(object, b.base.Version)
			return nil
		}
		err = b.scan(ctx, gate, object)
	}
	switch cause := context.Cause(ctx); {
	case err == nil, errors.As(err, new(builderError)):
		return err
	case errors.Is(cause, errOutOfTime) && early && object.Size >= leastTooLarge:
		var tried time.Duration // none, unless the file had the time to itself
		if t.again {
			tried = p.budget
		}
		b.deferFile(object, p.tooLarge(), tried)
	case cause != nil:
		return cause
	case datafile.Moved(err): // no record of it would be true for long
		return err
	case p.deferFailures, errors.Is(err, blobstore.ErrArchived):
		b.deferFile(object, err, 0)
	default:
		return err
	}
	return nil
}

func (p *pipeline) tooLarge() error {
	return advice.With(advice.TooLarge, fmt.Errorf("%s%v", dataset.TooLargePrefix, p.budget.Round(100*time.Millisecond)))
}

func isTooLarge(f invindex.File) bool {
	return f.State == invindex.Deferred && dataset.StoredProblem(&f).Code == advice.TooLarge
}
