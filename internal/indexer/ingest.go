package indexer

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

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
	// WithoutKeys counts the scanned files that have no key or token column. Warnings name some.
	WithoutKeys int64
	Warnings    []string

	lacking lacking
	commits []string // the names in a table's log, which stand for all the files that differ
}

// Ingest makes the index cover the named files as they are now, whether they
// are new, changed or gone. An event only says "look at this key", so
// duplicates and events out of order do no harm.
func Ingest(ctx context.Context, d *dataset.Dataset, names []string) (*Ingested, error) {
	x := &Ingested{Outcomes: map[string]Outcome{}}
	for _, name := range names {
		x.Outcomes[name] = Outcome{Err: dataset.ErrStartOver}
	}
	if len(names) == 0 {
		return x, nil
	}
	likely, err := access.LikelyManifest(d.Log, ctx)
	if err != nil {
		return nil, d.WrapNoIndex(ctx, err)
	}
	err = d.Restarting(ctx, likely, func(s *dataset.Snapshot) error { return x.pass(ctx, d, s) })
	if err != nil && x.Version == 0 && !endedEarly(err) && !errors.Is(err, dataset.ErrStartOver) && !errors.Is(err, manifest.ErrFenced) {
		return nil, err
	}
	for _, name := range x.pending() {
		x.Outcomes[name] = Outcome{Err: err}
	}
	x.settleCommits(ctx, d)
	x.WithoutKeys, x.Warnings = x.lacking.files, x.lacking.warnings(d)
	return x, nil
}

// pending returns the names that are neither covered nor failed, in order.
func (x *Ingested) pending() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(x.Outcomes)), func(name string) bool {
		return !errors.Is(x.Outcomes[name].Err, dataset.ErrStartOver)
	})
}

// pass takes the pending names through the pipeline once.
func (x *Ingested) pass(ctx context.Context, d *dataset.Dataset, s *dataset.Snapshot) error {
	if s.Table != nil {
		if err := x.followLog(ctx, d, s); err != nil {
			return err
		}
	}
	names := x.pending()
	records := syncx.Once(func() (map[string]dataset.Record, error) { return s.Find(ctx, names) })
	var finding sync.WaitGroup
	defer finding.Wait()
	finding.Go(func() { _, _ = records() }) // beside the first requests for the files

	observe := func(ctx context.Context, name string) (task, error) {
		object, err := d.StatIn(ctx, s, name)
		if err != nil {
			return task{object: blobstore.Object{Name: name}, err: err}, context.Cause(ctx)
		}
		found, err := records()
		record, recorded := found[name]
		current := recorded && record.Version == object.Version && (Complete(s, record.Segment.Segment) && record.State != invindex.Deferred || isTooLarge(record.File))
		return task{object: object, scan: object.Version != "" && !current}, err
	}
	tasks := func(ctx context.Context) iter.Seq2[task, error] {
		return syncx.MapInOrder(ctx, d.Concurrency, func(context.Context) iter.Seq2[string, error] { return syncx.Values(names) }, observe)
	}
	staging := staged(d)
	for c, err := range (&pipeline{d: staging, base: s.Manifest, lacking: &x.lacking}).run(ctx, tasks) {
		if err == nil {
			err = x.commit(ctx, d, s.Manifest, &pendingCommit{d: staging, change: c})
		}
		if err != nil {
			return err
		}
	}
	if len(x.pending()) > 0 {
		return dataset.ErrStartOver
	}
	return nil
}

// commit submits a change that was made from version base, and records its files' outcomes.
func (x *Ingested) commit(ctx context.Context, d *dataset.Dataset, base *manifest.Manifest, pending *pendingCommit) error {
	c := pending.change
	for name, err := range c.failures {
		x.Outcomes[name] = Outcome{Err: err}
	}
	if len(c.observations) == 0 {
		return nil
	}
	m, covered, err := pending.submit(ctx, max(c.base, base.Version))
	covered = covered && choosesSameFiles(base, m)
	x.Conflicts += pending.lost
	for _, o := range c.observations {
		outcome := x.Outcomes[o.name] // an earlier pass may have scanned this very version
		if o.record != nil || outcome.Record.Version != o.version {
			outcome.Record, outcome.Scanned = o.file(), o.record != nil
		}
		if covered {
			x.Version, outcome.Err = m.Version, nil
		}
		x.Outcomes[o.name] = outcome
	}
	if err == nil && pending.led != nil {
		// Only the writer that has just committed tries, so that two do not make the same merge.
		if segments := afterCommit.within(d).pick(ctx, pending.led); segments != nil {
			if _, err := mergeAndCommit(ctx, d, pending.led, segments); err != nil && !errors.Is(err, dataset.ErrStartOver) {
				d.Logger.WarnContext(ctx, "segments were left unmerged", "error", err)
			}
		}
	}
	return err
}

// choosesSameFiles reports whether two versions agree on which files belong to the dataset.
func choosesSameFiles(a, b *manifest.Manifest) bool {
	return a.Source == b.Source && slices.Equal(a.Settings.Only, b.Settings.Only) && slices.Equal(a.Settings.Skip, b.Settings.Skip)
}
