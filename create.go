package chunkdex

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// Create adds indexes and settings to the dataset, making its index if there is
// none, and then refreshes it. Repeating it changes nothing, and continues it
// if it was interrupted. It fails with [ErrNoColumn] if the folder has files and
// none has a column that is named. opts may be nil.
func (ds *Dataset) Create(ctx context.Context, def Definition, opts *RefreshOptions) (*RefreshResult, error) {
	var added []manifest.Index
	edit := func(parent *manifest.Manifest) (next *manifest.Manifest, err error) {
		next, added, err = def.applyTo(ctx, ds.d, parent, true)
		return next, err
	}
	checked := false
	check := func(parent, next *manifest.Manifest) (err error) {
		if checked {
			return nil
		}
		if err = ds.d.ConfirmPlace(ctx, ds.d.At(parent)); err == nil {
			err = ds.checkColumns(ctx, ds.d.At(next), added)
		}
		checked = err == nil
		return err
	}
	done, err := indexer.Create(ctx, ds.d, edit, check, orDefault(opts).inner())
	if err != nil {
		return nil, err
	}
	result, err := ds.resultOf(ctx, done)
	if err != nil {
		return nil, err
	}
	result.Warnings = append(result.Warnings, retentionWarnings(access.Retention(ds.d.Index))...)
	return result, nil
}

// retentionWarnings tells of the bucket's settings that harm an index.
func retentionWarnings(versioned, expires bool) (warnings []string) {
	if versioned {
		warnings = append(warnings, advice.Tag("the index's bucket seems to keep old versions, which will pile up and slow its listings "+
			"unless a lifecycle rule removes noncurrent versions and expired delete markers in its folder", advice.MoveIndex))
	}
	if expires {
		warnings = append(warnings, advice.Tag("a lifecycle rule of the bucket will delete the index's objects", advice.MoveIndex))
	}
	return warnings
}

// Ensure makes the index, and those of def's indexes that have never existed.
// Unlike Create it reads no file and revives no deleted index, so a function
// may call it every time that it starts.
func (ds *Dataset) Ensure(ctx context.Context, def Definition) error {
	// There is seldom anything to do, and finding that out needs no listing.
	if likely, err := access.LikelyManifest(ds.d.Log, ctx); err == nil {
		if next, _, err := def.applyTo(ctx, ds.d, likely, false); err == nil && next == nil {
			return ds.d.CheckPlace(ctx, likely)
		}
	}
	_, err := indexer.Establish(ctx, ds.d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next, _, err := def.applyTo(ctx, ds.d, parent, false)
		return next, err
	})
	return err
}

// checkColumns looks for new indexes' columns in the index, and then in as few of the
// files that it lacks as it takes. It also finds out that the folder is missing.
func (ds *Dataset) checkColumns(ctx context.Context, s *dataset.Snapshot, added []manifest.Index) error {
	var names, keys []string
	for _, index := range added {
		if names = append(names, index.Columns...); index.Kind == kinds.Key || index.Kind == kinds.Clustered {
			keys = append(keys, index.Columns...)
		}
	}
	columns, err := s.Schema(ctx)
	verdict := func() error { return cmp.Or(s.CheckColumns(columns, names), dataset.CheckKeys(columns, keys)) }
	found := func() bool { return len(columns.Columns) > 0 && verdict() == nil }
	if err != nil || found() {
		return err
	}
	all := slices.ContainsFunc(s.Segments, func(segment invindex.Segment) bool { return !s.Usable(&segment) || segment.Live().Problems > 0 })
	files := func(yield func(blobstore.Object, error) bool) {
		for d, err := range ds.d.Compare(ctx, dataset.Comparison{Snapshot: func() (*dataset.Snapshot, error) { return s, nil }, All: all}) {
			if err == nil && len(names) == 0 {
				return
			}
			known := d.Same() && d.Record.State == invindex.Indexed && s.Usable(d.Record.Segment.Segment)
			if (err != nil || !d.Gone() && !known) && !yield(d.Now, err) {
				return
			}
		}
	}
	unread, err := ds.d.Sample(ctx, s, columns, names, files, found)
	if err != nil {
		return err
	}
	return unread.Qualify(verdict())
}

// RefreshOptions say how a refresh goes.
type RefreshOptions struct {
	// Full scans every file again, which also repairs a damaged index, and upgrades the rules by which files are read.
	Full bool
	// Moved accepts that the index now belongs to this data, though none of its files is here.
	Moved bool
	// Name, if set, is the one index to catch up. New and changed files are still indexed for all.
	Name string
	// Stop, once closed, ends the refresh early but commits the files that are
	// done, as the context's deadline does. Cancelling the context commits nothing more.
	Stop <-chan struct{}
	// Progress, if set, is called a few times a second, by one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far a refresh has come. The totals grow while the folder is listed.
type Progress struct {
	Files, TotalFiles int64
	Bytes, TotalBytes int64
}

// A RefreshResult tells what a refresh did.
type RefreshResult struct {
	Version int64
	Indexed int64 // files
	Removed int64
	Rows    int64 // in the files that were indexed
	// WithoutKeys counts the indexed files that have rows, but no key or token column.
	WithoutKeys int64
	// Unreadable are all the files that the index now records as not read, or not all
	// read, and those that this refresh could not read.
	Unreadable []FileProblem
	// Unsorted are the files that the clustered index cannot serve, and zone maps do.
	Unsorted []FileProblem
	// Unfinished means that Stop or the deadline came first. Another refresh continues.
	Unfinished bool
	Warnings   []string
}

// Refresh lists the folder and indexes what is new, changed or not yet covered,
// on every core, committing about once a minute. A file that cannot be read is
// recorded and does not stop the others. opts may be nil.
func (ds *Dataset) Refresh(ctx context.Context, opts *RefreshOptions) (*RefreshResult, error) {
	done, err := indexer.Refresh(ctx, ds.d, nil, orDefault(opts).inner())
	if err != nil {
		return nil, err
	}
	return ds.resultOf(ctx, done)
}

func (o RefreshOptions) inner() indexer.RefreshOptions {
	inner := indexer.RefreshOptions{Full: o.Full, Moved: o.Moved, Stop: o.Stop}
	if o.Name != "" {
		inner.Choose = func(m *manifest.Manifest) (int, error) { return refreshable(m, o.Name) }
	}
	if o.Progress != nil {
		inner.Progress = func(p indexer.Progress) { o.Progress(Progress(p)) }
	}
	return inner
}

func (ds *Dataset) resultOf(ctx context.Context, done *indexer.Refreshed) (*RefreshResult, error) {
	result := &RefreshResult{Indexed: done.Indexed, Removed: done.Removed, Rows: done.Rows, Unfinished: done.Unfinished, Warnings: done.Warnings}
	result.WithoutKeys = done.WithoutKeys
	err := ds.d.Restarting(ctx, done.Snapshot.Manifest, func(s *dataset.Snapshot) (err error) {
		result.Version = s.Version
		if result.Unreadable, err = ds.unreadable(ctx, s); err == nil {
			result.Unsorted, err = ds.unsorted(ctx, s)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, recorded := range result.Unreadable {
		delete(done.Unread, recorded.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(done.Unread)) {
		result.Unreadable = append(result.Unreadable, ds.problem(done.Unread[name]))
	}
	return result, nil
}

// Pending returns the names of the files that a refresh would work on: new,
// changed, gone, or not yet covered. [Dataset.Ingest] takes them.
func (ds *Dataset) Pending(ctx context.Context) ([]string, error) { return indexer.Pending(ctx, ds.d) }
