package indexer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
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

// Why scanning ends early. What has been scanned is still committed.
var (
	errOutOfTime = errors.New("there was no time left for it")
	errStopped   = errors.New("the work was stopped")
)

// A task is a file for the pipeline.
type task struct {
	object blobstore.Object
	scan   bool // otherwise it is gone, or recorded already
	again  bool // it has been too large once, and now has the time to itself
}

// A pipeline scans files on every core and commits them in batches. When time
// runs out, or it is told to stop, it commits what it has.
type pipeline struct {
	d    *dataset.Dataset
	base *manifest.Manifest // read before the tasks' files were looked at
	stop <-chan struct{}
	// deferFailures records a file that cannot be read, where otherwise its failure is only reported.
	deferFailures bool
	lacking       *lacking // may be nil

	commit func(context.Context, *change) error
	// done is told each file's outcome before its batch is committed, from any
	// goroutine. The record's Version is empty if the file is gone.
	done func(record invindex.File, scanned bool, err error)

	meter   blobstore.Meter // counts the scans' reads
	started time.Time
	budget  time.Duration // for scanning; zero is no limit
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

// run reports whether it reached the end of the tasks.
func (p *pipeline) run(ctx context.Context, tasks func(context.Context) iter.Seq2[task, error]) (finished bool, err error) {
	var g errgroup.Group
	g.SetLimit(1) // one batch is written while the next is scanned
	scanCtx, endScans := context.WithCancelCause(ctx)
	defer endScans(nil)
	if p.started, p.budget = time.Now(), scanTime(ctx); p.budget > 0 {
		defer time.AfterFunc(p.budget, func() { endScans(errOutOfTime) }).Stop()
	}
	go func() {
		select {
		case <-p.stop:
			endScans(errStopped)
		case <-scanCtx.Done():
		}
	}()
	fatal := func() error {
		if cause := context.Cause(scanCtx); !errors.Is(cause, errOutOfTime) && !errors.Is(cause, errStopped) {
			return cause
		}
		return nil
	}
	seal := func(b *batch) {
		g.Go(func() error {
			defer b.close()
			if b.scans.Wait(); fatal() != nil {
				return fatal()
			}
			c, err := b.write(ctx)
			if err == nil && len(c.looks) > 0 {
				err = p.commit(ctx, c)
			}
			if err != nil {
				endScans(err)
			}
			return err
		})
	}
	if err := p.dispatch(scanCtx, tasks(scanCtx), seal, endScans); err != nil {
		endScans(err)
	}
	if err := g.Wait(); err != nil {
		return false, err
	}
	return scanCtx.Err() == nil, fatal()
}

func (p *pipeline) dispatch(ctx context.Context, tasks iter.Seq2[task, error], seal func(*batch), abort func(error)) error {
	gate := datafile.NewGate(p.d.Concurrency)
	b, err := p.newBatch(p.base)
	if err != nil {
		return err
	}
	defer func() {
		if b != nil {
			seal(b)
		}
	}()
	for t, err := range tasks {
		leave := func() {}
		if err == nil && t.scan {
			leave, err = gate.Enter(ctx, t.object.Size)
		}
		if err == nil && b.full() {
			seal(b)
			b, err = p.nextBatch(ctx)
		}
		if err != nil {
			abort(err) // before the batch is sealed, so that it is not committed
			return err
		}
		if !t.scan {
			b.note(t.object, p.base.Version)
			p.done(recordOf(t.object), false, nil)
			continue
		}
		into := b
		into.scans.Go(func() {
			defer leave()
			record, err := p.scan(ctx, into, gate, t)
			if errors.As(err, new(builderError)) {
				abort(err)
			}
			record.Name = t.object.Name
			p.done(record, true, err)
		})
	}
	return nil
}

func (p *pipeline) nextBatch(ctx context.Context) (*batch, error) {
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
func (p *pipeline) scan(ctx context.Context, b *batch, gate *datafile.Gate, t task) (invindex.File, error) {
	object, early := t.object, time.Since(p.started) < p.budget/4
	if p.budget > 0 && object.Size >= leastTooLarge && float64(object.Size)/fastestScan > p.budget.Seconds() {
		return b.deferFile(object, tooLarge(p.budget), p.budget), nil
	}
	record, err := b.scan(blobstore.WithMeter(ctx, &p.meter), gate, object)
	for tries := 1; datafile.Moved(err) && tries < dataset.MaxAttempts; tries++ {
		now, lookErr := p.d.Stat(ctx, b.base, object.Name)
		if lookErr != nil {
			err = lookErr
			break
		}
		if object = now; object.Version == "" {
			b.note(object, b.base.Version)
			return invindex.File{}, nil
		}
		record, err = b.scan(ctx, gate, object)
	}
	switch cause := context.Cause(ctx); {
	case err == nil, errors.As(err, new(builderError)):
		return record, err
	case errors.Is(cause, errOutOfTime) && early && object.Size >= leastTooLarge:
		if t.again {
			return b.deferFile(object, tooLarge(p.budget), p.budget), nil
		}
		return b.deferFile(object, tooLarge(p.budget), 0), nil
	case cause != nil:
		return record, cause
	case p.deferFailures, errors.Is(err, blobstore.ErrArchived):
		return b.deferFile(object, err.Error(), 0), nil
	}
	return record, err
}

const tooLargePrefix = "too large to index in "

func tooLarge(budget time.Duration) string {
	return fmt.Sprintf("%s%v; it is scanned by lookups until `chunkdex refresh` indexes it", tooLargePrefix, budget.Round(100*time.Millisecond))
}

func isTooLarge(f invindex.File) bool {
	return f.State == invindex.Deferred && strings.HasPrefix(f.Reason, tooLargePrefix)
}
