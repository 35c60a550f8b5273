// Package query answers lookups. It plans which chunks may hold a match, reads
// them with the files that no index covers, and checks every row.
//
// A plan may keep too much and never keeps too little. Whatever cannot be read
// is named in an *IncompleteError.
package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
	"github.com/chunkdex/chunkdex/manifest"
)

// An Engine runs queries on one dataset. It is safe for concurrent use.
type Engine struct {
	*dataset.Dataset
	// MaxStaleness is how long a manifest and a listing may be used again.
	MaxStaleness time.Duration

	used   atomic.Bool
	shared [4]atomic.Pointer[ReadState] // with no listing, and with one for each mode
}

// Freshness says which state of the dataset a query is answered from. The zero
// value is the folder as it is now.
type Freshness struct {
	IndexedOnly bool  // the last commit, with no listing
	At          int64 // an earlier version; implies IndexedOnly
	Only        source.Globs
	// Mode is Full or Recent. If it is empty, the dataset's setting counts.
	Mode string
	// Where, if not nil, is true of every row that is wanted, so folders that it rules out need no listing.
	Where *predicate.Expr
	// File, if it has a name, is the one file to read. No index is used, and nothing is listed.
	File blobstore.Object
	// WithoutIndex takes a folder that has no index for one with nothing indexed.
	WithoutIndex bool
	// NoIndexes reads no segment, so every file is scanned. The stored settings still apply.
	NoIndexes bool
}

// How much of a folder a query lists.
const (
	Full   = "full"
	Recent = "recent"
)

// CheckMode reports a Freshness.Mode that means nothing.
func CheckMode(mode string) error {
	if mode != "" && mode != Full && mode != Recent {
		return advice.BadSetting("freshness", "must be %s or %s, not %q", Full, Recent, mode)
	}
	return nil
}

func (f Freshness) lists() bool { return !f.IndexedOnly && f.At == 0 }

// Changes are how the folder differs from a version.
type Changes struct {
	Differences []dataset.Difference
	Warnings    []string
	// Partial says that only some folders were listed: the active ones, or those that the condition does not rule
	// out. ListedInFull is when all last were, if that is known. It is set if Partial is, or the mode is Recent.
	Partial      bool
	ListedInFull time.Time
	filtered     bool            // the listing serves only this condition
	stale        map[string]bool // recorded files that have changed or gone
	archived     []string        // in order
}

// Stale reports whether a file's record is not of the file as it is now.
func (c *Changes) Stale(name string) bool { return c.stale[name] }

// A ReadState is one version together with the listing's changes.
type ReadState struct {
	*dataset.Snapshot
	Dataset   *dataset.Dataset
	Freshness Freshness

	began   time.Time
	warm    bool // the handle has answered before, so caching ahead is likely to pay
	changes func() (*Changes, error)
}

// Changes waits for the listing. Nothing read through a state may be given out
// before it has returned: until then the state's version may prove to be old.
func (state *ReadState) Changes() (*Changes, error) { return state.changes() }

var errOldVersion = errors.New("a newer version has been committed")

// State returns a state whose listing has finished.
func (e *Engine) State(ctx context.Context, f Freshness) (state *ReadState, err error) {
	err = e.With(ctx, f, func(_ context.Context, attempted *ReadState) error {
		state = attempted
		_, err := state.Changes()
		return err
	})
	return state, err
}

// With calls work as soon as there is a version to start on, while the listing
// and the check for a newer version go on. It calls work again, with another
// state, if that version proves old or a vacuum removes its objects.
func (e *Engine) With(ctx context.Context, f Freshness, work func(context.Context, *ReadState) error) (err error) {
	if err := cmp.Or(f.Only.Check(), CheckMode(f.Mode)); err != nil {
		return err
	}
	warm := e.used.Swap(true)
	shared := e.sharedState(f)
	return e.Restart(ctx, func() (_ *manifest.Manifest, err error) {
		state := shared
		shared = nil // it may be what has expired
		if state != nil {
			err = work(ctx, state)
		} else {
			state, err = e.attempt(ctx, f, warm, work)
		}
		if state == nil {
			return nil, err
		}
		return state.Manifest, err
	})
}

func (e *Engine) slot(f Freshness) *atomic.Pointer[ReadState] {
	switch {
	case e.MaxStaleness <= 0 || f.At != 0 || len(f.Only) > 0 || f.NoIndexes || f.File.Name != "":
		return nil
	case f.IndexedOnly:
		return &e.shared[0]
	}
	return &e.shared[1+slices.Index([]string{"", Full, Recent}, f.Mode)]
}

func (e *Engine) sharedState(f Freshness) *ReadState {
	if slot := e.slot(f); slot != nil {
		if state := slot.Load(); state != nil && time.Since(state.began) <= e.MaxStaleness && state.Manifest == e.Log.Last() {
			return state
		}
	}
	return nil
}

func (e *Engine) attempt(ctx context.Context, f Freshness, warm bool, work func(context.Context, *ReadState) error) (*ReadState, error) {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	began, guess := time.Now(), e.Log.Last()
	var guessed *dataset.Snapshot
	if guess != nil && f.At == 0 && !f.NoIndexes && f.File.Name == "" {
		guessed = e.At(guess)
	}
	current, changes := e.startListing(ctx, f, guessed, &background)
	newState := func(s *dataset.Snapshot) *ReadState {
		return &ReadState{Snapshot: s, Dataset: e.Dataset, Freshness: f, began: began, warm: warm, changes: func() (*Changes, error) {
			if now, err := current(); err == nil && now.Manifest != s.Manifest {
				return nil, errOldVersion
			}
			return changes()
		}}
	}

	var state *ReadState
	var err error
	if guessed != nil {
		guessCtx, abandon := context.WithCancel(ctx)
		defer abandon()
		background.Go(func() {
			if now, err := current(); err != nil || now.Manifest != guess {
				abandon()
			}
		})
		state = newState(guessed)
		err = work(guessCtx, state)
	}
	now, currentErr := current()
	if currentErr != nil {
		return nil, currentErr
	}
	if state == nil || state.Manifest != now.Manifest {
		state = newState(now)
		err = work(ctx, state)
	}
	if slot := e.slot(f); slot != nil && err == nil {
		if found, err := changes(); err == nil && !found.filtered {
			shared := newState(now)
			shared.warm = true
			slot.Store(shared)
		}
	}
	return state, err
}

func (e *Engine) snapshot(ctx context.Context, f Freshness) (*dataset.Snapshot, error) {
	if f.File.Name != "" {
		return e.At(manifest.First()), nil
	}
	m, err := e.Log.Latest(ctx)
	if errors.Is(err, manifest.ErrNoIndex) && f.WithoutIndex {
		m = manifest.First()
		_, err = e.ChooseSource(ctx, m, "")
	}
	if err == nil {
		if err = e.CheckPlace(ctx, m); e.SnapshotExpired(ctx, m, err) {
			err = dataset.ErrStartOver
		}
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
	if f.File.Name != "" {
		changes.Differences = []dataset.Difference{{Now: f.File}}
		return changes, nil
	}
	if !f.lists() {
		s, err := current()
		if err == nil && s.Table != nil {
			err = e.rereadByNewSchema(ctx, s, f, changes)
		}
		return changes, err
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() { _, _ = current() })
	var notices source.Notices
	if len(f.Only) > 0 {
		notices.PassedOver("", source.NotSelected)
	}
	comparison := dataset.Comparison{Snapshot: current, Only: f.Only, PassedOver: notices.PassedOver, Chosen: notices.Chosen}
	comparison.Archived = func(name string) { changes.archived = append(changes.archived, name) }
	began := time.Now()
	spans := syncx.Once(func() ([]layout.Span, error) { return e.spansToList(ctx, f, current, changes) })
	comparison.Spans, comparison.AwaitSpans = spans, e.likelyPartial(f)
	for d, err := range e.Compare(ctx, comparison) {
		if err != nil {
			return nil, err
		}
		if changes.Differences = append(changes.Differences, d); d.Record != nil {
			changes.stale[d.Now.Name] = true
		}
	}
	s, err := current()
	if err != nil {
		return nil, err
	}
	if changes.Partial {
		changes.ListedInFull = s.Listed.Began
		notices.Chosen() // that part of the folder is empty shows nothing
	} else if f.isRecent(s.Manifest) {
		changes.ListedInFull = began
	}
	if !notices.AnyChosen() && len(f.Only) == 0 {
		if err := e.NoFiles(s.Manifest); err != nil {
			return nil, err
		}
	}
	changes.Warnings, err = s.TableWarnings(ctx)
	changes.Warnings = append(notices.Warnings(), changes.Warnings...)
	return changes, err
}

// includes reports whether a recorded file is one that the state is asked about.
func (state *ReadState) includes(name string) bool {
	return state.Freshness.Only.Allows(name) && state.PassedOver(name) == ""
}

// Digest changes whenever a file is added, changed or removed, or the reading options change.
// It takes a state whose Mode is Full, and that has no Where.
func (state *ReadState) Digest(ctx context.Context) (string, error) {
	changes, err := state.Changes()
	if err != nil {
		return "", err
	}
	if changes.Partial {
		return "", errors.New("the files cannot be identified from part of a listing")
	}
	return state.Snapshot.Digest(ctx, changes.Differences)
}
