package indexer

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

var errOvertaken = errors.New("it kept changing, or a vacuum kept overtaking the commit")

// An Outcome is what became of one name.
type Outcome struct {
	Record  invindex.File // its Version is empty if the file is gone
	Scanned bool
	Err     error // if set, no version is known to cover the file
}

// Ingested is what Ingest did.
type Ingested struct {
	Version   int64
	Outcomes  map[string]Outcome
	Conflicts int
}

type ingest struct {
	d *dataset.Dataset

	mu      sync.Mutex
	result  Ingested
	waiting map[string]Outcome // for their batch to be committed
}

// Ingest makes the index cover the named files as they are now, whether they
// are new, changed or gone. An event only says "look at this key", so
// duplicates and events out of order do no harm.
func Ingest(ctx context.Context, d *dataset.Dataset, names []string) (*Ingested, error) {
	x := &ingest{d: d, result: Ingested{Outcomes: map[string]Outcome{}}, waiting: map[string]Outcome{}}
	for _, name := range names {
		x.result.Outcomes[name] = Outcome{Err: errOvertaken}
	}
	for range dataset.MaxAttempts {
		pending := slices.DeleteFunc(slices.Sorted(maps.Keys(x.result.Outcomes)), func(name string) bool {
			return !errors.Is(x.result.Outcomes[name].Err, errOvertaken)
		})
		if len(pending) == 0 {
			break
		}
		s, err := d.Latest(ctx)
		if err == nil {
			err = x.pass(ctx, s, pending)
		}
		if err == nil || errors.Is(err, manifest.ErrFenced) || s != nil && d.SnapshotExpired(ctx, s.Manifest, err) {
			continue
		}
		if x.result.Version == 0 && !errors.Is(err, errOutOfTime) {
			return nil, err
		}
		for _, name := range pending {
			if errors.Is(x.result.Outcomes[name].Err, errOvertaken) {
				x.result.Outcomes[name] = Outcome{Err: err}
			}
		}
	}
	return &x.result, nil
}

func (x *ingest) pass(ctx context.Context, s *dataset.Snapshot, names []string) error {
	records := syncx.Once(func() (map[string]dataset.Record, error) { return s.Find(ctx, names) })
	var finding sync.WaitGroup
	defer finding.Wait()
	finding.Go(func() { _, _ = records() }) // beside the first looks

	lookAt := func(ctx context.Context, name string) (*task, error) {
		object, err := x.d.Stat(ctx, s.Manifest, name)
		if err != nil && ctx.Err() == nil {
			x.done(invindex.File{Name: name}, false, err)
			return nil, nil
		}
		found, findErr := records()
		record, recorded := found[name]
		current := recorded && record.Version == object.Version && (Complete(s, record.Segment.Segment) && record.State != invindex.Deferred || isTooLarge(record.File))
		return &task{object: object, scan: object.Version != "" && !current}, errors.Join(err, findErr)
	}
	p := &pipeline{d: x.d, base: s.Manifest, done: x.done}
	p.commit = func(ctx context.Context, c *change) error { return x.commit(ctx, max(c.base, s.Version), c) }
	finished, err := p.run(ctx, func(ctx context.Context) iter.Seq2[task, error] {
		all := func(context.Context) iter.Seq2[string, error] { return syncx.Values(names) }
		return func(yield func(task, error) bool) {
			for t, err := range syncx.MapInOrder(ctx, x.d.Concurrency, all, lookAt) {
				if err != nil {
					yield(task{}, err)
					return
				}
				if t != nil && !yield(*t, nil) {
					return
				}
			}
		}
	})
	if err == nil && !finished {
		return errOutOfTime
	}
	return err
}

func (x *ingest) done(record invindex.File, scanned bool, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	earlier := x.waiting[record.Name]
	switch {
	case errors.Is(err, context.Canceled): // the pass's own error says why
	case err != nil:
		x.result.Outcomes[record.Name] = Outcome{Err: err}
	case scanned || !earlier.Scanned || earlier.Record.Version != record.Version:
		x.waiting[record.Name] = Outcome{Record: record, Scanned: scanned}
	}
}

func (x *ingest) commit(ctx context.Context, base int64, c *change) error {
	s := &submission{d: x.d, change: c}
	m, covered, err := s.submit(ctx, base)
	x.mu.Lock()
	x.result.Conflicts += s.lost
	if covered {
		x.result.Version = m.Version
		for _, l := range c.looks {
			x.result.Outcomes[l.name] = x.waiting[l.name]
		}
	}
	x.mu.Unlock()
	if err != nil {
		return err
	}
	if err := s.mergeLarger(ctx); err != nil {
		x.d.Logger.WarnContext(ctx, "segments were left unmerged", "error", err)
	}
	return nil
}
