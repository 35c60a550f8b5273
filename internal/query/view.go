// Package query answers lookups. It plans which chunks may hold a match, reads
// them with the files that no index covers, and checks every row.
//
// A plan may keep too much and never keeps too little. Whatever cannot be read
// is named in an *IncompleteError.
package query

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/manifest"
)

// An Engine runs queries on one dataset. It is safe for concurrent use.
type Engine struct {
	*dataset.Dataset
	// MaxStaleness is how long a manifest and a listing may be used again.
	MaxStaleness time.Duration

	used   atomic.Bool
	shared [2]atomic.Pointer[View] // with a listing, and without
}

// Freshness says which state of the dataset a query is answered from. The zero
// value is the folder as it is now.
type Freshness struct {
	IndexedOnly bool  // the last commit, with no listing
	At          int64 // an earlier version; implies IndexedOnly
	Only        datafile.Globs
	// WithoutIndex takes a folder that has no index for one with nothing indexed.
	WithoutIndex bool
	// NoIndexes reads no segment, so every file is scanned. The stored settings still apply.
	NoIndexes bool
}

func (f Freshness) lists() bool { return !f.IndexedOnly && f.At == 0 }

// Changes are how the folder differs from a version.
type Changes struct {
	Differences []dataset.Difference
	Warnings    []string
	stale       map[string]bool // recorded files that have changed or gone
}

// Stale reports whether a file's record is not of the file as it is now.
func (c *Changes) Stale(name string) bool { return c.stale[name] }

// A View is one version together with the listing's changes.
type View struct {
	*dataset.Snapshot
	Dataset   *dataset.Dataset
	Freshness Freshness

	began   time.Time
	warm    bool // the handle has answered before, so caching ahead is likely to pay
	changes func() (*Changes, error)
}

// Changes waits for the listing. Nothing read through a view may be given out
// before it has returned: until then the view's version may prove to be old.
func (v *View) Changes() (*Changes, error) { return v.changes() }

var errOldVersion = errors.New("a newer version has been committed")

// View returns a view whose listing has finished.
func (e *Engine) View(ctx context.Context, f Freshness) (view *View, err error) {
	err = e.With(ctx, f, func(_ context.Context, v *View) error {
		view = v
		_, err := v.Changes()
		return err
	})
	return view, err
}

// With calls work as soon as there is a version to start on, while the listing
// and the check for a newer version go on. It calls work again, with another
// view, if that version proves old or a vacuum removes its objects.
func (e *Engine) With(ctx context.Context, f Freshness, work func(context.Context, *View) error) (err error) {
	if err := f.Only.Check(); err != nil {
		return err
	}
	warm := e.used.Swap(true)
	for attempt := range dataset.MaxAttempts {
		view := e.sharedView(f)
		if view != nil && attempt == 0 {
			err = work(ctx, view)
		} else {
			view, err = e.attempt(ctx, f, warm, work)
		}
		if view == nil || !e.SnapshotExpired(ctx, view.Manifest, err) {
			break
		}
	}
	return err
}

func (e *Engine) slot(f Freshness) *atomic.Pointer[View] {
	switch {
	case e.MaxStaleness <= 0 || f.At != 0 || len(f.Only) > 0 || f.NoIndexes:
		return nil
	case f.IndexedOnly:
		return &e.shared[1]
	}
	return &e.shared[0]
}

func (e *Engine) sharedView(f Freshness) *View {
	if slot := e.slot(f); slot != nil {
		if v := slot.Load(); v != nil && time.Since(v.began) <= e.MaxStaleness && v.Manifest == e.Log.Last() {
			return v
		}
	}
	return nil
}

func (e *Engine) attempt(ctx context.Context, f Freshness, warm bool, work func(context.Context, *View) error) (*View, error) {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	began, guess := time.Now(), e.Log.Last()
	current := syncx.Once(func() (*dataset.Snapshot, error) { return e.snapshot(ctx, f) })
	changes := syncx.Once(func() (*Changes, error) { return e.list(ctx, f, current) })
	background.Go(func() { _, _ = changes() })
	newView := func(s *dataset.Snapshot) *View {
		return &View{Snapshot: s, Dataset: e.Dataset, Freshness: f, began: began, warm: warm, changes: func() (*Changes, error) {
			if now, err := current(); err == nil && now.Manifest != s.Manifest {
				return nil, errOldVersion
			}
			return changes()
		}}
	}

	var view *View
	var err error
	if guess != nil && f.At == 0 && !f.NoIndexes {
		guessCtx, abandon := context.WithCancel(ctx)
		defer abandon()
		background.Go(func() {
			if now, err := current(); err != nil || now.Manifest != guess {
				abandon()
			}
		})
		view = newView(e.At(guess))
		err = work(guessCtx, view)
	}
	now, currentErr := current()
	if currentErr != nil {
		return nil, currentErr
	}
	if view == nil || view.Manifest != now.Manifest {
		view = newView(now)
		err = work(ctx, view)
	}
	if slot := e.slot(f); slot != nil && err == nil {
		if _, err := changes(); err == nil {
			shared := newView(now)
			shared.warm = true
			slot.Store(shared)
		}
	}
	return view, err
}

func (e *Engine) snapshot(ctx context.Context, f Freshness) (*dataset.Snapshot, error) {
	m, err := e.Log.Latest(ctx)
	if errors.Is(err, manifest.ErrNoIndex) && f.WithoutIndex {
		m, err = manifest.First(), nil
	}
	if err == nil && f.At != 0 {
		m, err = e.Log.At(ctx, m, f.At)
	}
	if err != nil {
		return nil, e.WrapNoIndex(ctx, err)
	}
	if f.NoIndexes {
		bare := *m
		bare.Segments, bare.Ranges = nil, manifest.First().Ranges
		m = &bare
	}
	return e.At(m), nil
}

func (e *Engine) list(ctx context.Context, f Freshness, current func() (*dataset.Snapshot, error)) (*Changes, error) {
	changes := &Changes{stale: map[string]bool{}}
	if !f.lists() {
		_, err := current()
		return changes, err
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() { _, _ = current() })
	var notices datafile.Notices
	if len(f.Only) > 0 {
		notices.PassedOver("", datafile.NotSelected)
	}
	for d, err := range e.Compare(ctx, dataset.Comparison{Snapshot: current, Only: f.Only, PassedOver: notices.PassedOver, Chosen: notices.Chosen}) {
		if err != nil {
			return nil, err
		}
		if changes.Differences = append(changes.Differences, d); d.Record != nil {
			changes.stale[d.Now.Name] = true
		}
	}
	changes.Warnings = notices.Warnings()
	return changes, nil
}

// includes reports whether a recorded file is one that the view is asked about.
func (v *View) includes(name string) bool {
	return v.Freshness.Only.Allows(name) && dataset.PassedOver(&v.Settings, name) == ""
}

// Digest changes whenever a file is added, changed or removed, or the reading options change.
func (v *View) Digest() (string, error) {
	changes, err := v.Changes()
	if err != nil {
		return "", err
	}
	return dataset.Digest(v.Manifest, changes.Differences), nil
}
