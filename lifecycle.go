package chunkdex

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/manifest"
)

// findIndex resolves an index's name, or a column's that only one index is on.
func findIndex(m *manifest.Manifest, name string) (*manifest.Index, error) {
	tests := []func(*manifest.Index) bool{
		func(x *manifest.Index) bool { return x.Name == name },
		func(x *manifest.Index) bool { return value.SameName(x.Name, name) },
		func(x *manifest.Index) bool {
			return kinds.Searchable(x) && len(x.Columns) > 0 && value.SameName(x.Columns[0], name)
		},
		func(x *manifest.Index) bool { return len(x.Columns) == 1 && value.SameName(x.Columns[0], name) },
	}
	var all []string
	for _, matches := range tests {
		var found *manifest.Index
		var names []string
		all = nil
		for i := range m.Indexes {
			if all = append(all, m.Indexes[i].Name); matches(&m.Indexes[i]) {
				found, names = &m.Indexes[i], append(names, m.Indexes[i].Name)
			}
		}
		if len(names) > 1 {
			return nil, fmt.Errorf("%q could mean %s; give the whole name", name, strings.Join(names, " or "))
		}
		if found != nil {
			return found, nil
		}
	}
	if slices.ContainsFunc(m.Retired, func(retired string) bool { return retired == name || strings.HasSuffix(retired, ":"+name) }) {
		return nil, advice.With(advice.CreateAgain, fmt.Errorf("%w named %q any more, since vacuum has removed it", ErrNoIndex, name))
	}
	return nil, fmt.Errorf("%w named %q; the dataset has %s", ErrNoIndex, name, strings.Join(all, ", "))
}

// refreshable returns the number of the named index, if a refresh can build it.
func refreshable(m *manifest.Manifest, name string) (int, error) {
	index, err := findIndex(m, name)
	if err != nil {
		return 0, err
	}
	switch _, known := kinds.Of(index); {
	case index.Kind == kinds.View:
		return 0, advice.With(advice.RefreshView, fmt.Errorf("%q is a view", index.Name))
	case !known:
		return 0, fmt.Errorf("%w to refresh %q", ErrTooNew, index.Name)
	case index.Deleted != 0:
		return 0, advice.With(advice.Restore, fmt.Errorf("the index %q is deleted", index.Name))
	}
	return index.Number, nil
}

// removeIndex drops a definition, and its sections, from a draft.
func removeIndex(next *manifest.Manifest, number int) {
	next.Indexes = slices.DeleteFunc(next.Indexes, func(x manifest.Index) bool { return x.Number == number })
	for i := range next.Segments {
		indexer.DropSections(next, &next.Segments[i])
	}
}

// update commits a change to an index that exists, and returns the version that holds it.
func (ds *Dataset) update(ctx context.Context, change func(parent *manifest.Manifest) (*manifest.Manifest, error)) (int64, error) {
	m, err := indexer.Update(ctx, ds.d, change)
	if err != nil {
		return 0, err
	}
	return m.Version, nil
}

// Delete stops using and extending an index, and returns the new version.
// [Dataset.Restore] undoes it until a vacuum has passed. A column's name
// serves for an index's where only one index is on that column.
func (ds *Dataset) Delete(ctx context.Context, name string) (version int64, err error) {
	return ds.setDeleted(ctx, "delete", name, true)
}

// Restore brings a deleted index back, and returns the new version. The files
// that it has missed are scanned by lookups until a refresh has covered them.
func (ds *Dataset) Restore(ctx context.Context, name string) (version int64, err error) {
	return ds.setDeleted(ctx, "restore", name, false)
}

func (ds *Dataset) setDeleted(ctx context.Context, operation, name string, deleted bool) (int64, error) {
	return ds.update(ctx, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next(operation)
		index, err := findIndex(next, name)
		if err != nil || deleted == (index.Deleted != 0) {
			return nil, err
		}
		if next.Detail, index.Deleted = index.Name, 0; deleted {
			index.Deleted = next.Version
		}
		return next, nil
	})
}

// Rollback commits a new version with the indexes, settings and segments of an
// earlier one, and returns its number.
func (ds *Dataset) Rollback(ctx context.Context, version int64) (int64, error) {
	return ds.update(ctx, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		old, err := ds.d.Log.At(ctx, parent, version)
		if err != nil {
			return nil, ds.expiredMeanwhile(ctx, version, err)
		}
		next, err := indexer.Revive(ctx, ds.d, parent, old)
		if err != nil {
			return nil, ds.expiredMeanwhile(ctx, version, err)
		}
		next.Detail = "to version " + strconv.FormatInt(version, 10)
		return next, nil
	})
}

// expiredMeanwhile tells a version that a vacuum has just removed from one that is damaged.
func (ds *Dataset) expiredMeanwhile(ctx context.Context, version int64, err error) error {
	if latest, latestErr := ds.d.Log.Latest(ctx); latestErr == nil && version < latest.Oldest {
		if _, expired := ds.d.Log.At(ctx, latest, version); expired != nil {
			return expired
		}
	}
	return err
}

// A Commit describes one version.
type Commit struct {
	Version   int64     `json:"version"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	Detail    string    `json:"detail,omitempty"`
	Files     int64     `json:"files"`
	Rows      int64     `json:"rows"`
	Segments  int       `json:"segments"`
}

// History gives the versions that have not expired, newest first.
func (ds *Dataset) History(ctx context.Context) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		s, err := ds.d.Latest(ctx)
		if err != nil {
			yield(Commit{}, err)
			return
		}
		version := s.Version
		for m, err := range ds.d.Log.History(ctx, s.Manifest, s.Version, s.Oldest) {
			if err != nil {
				if err = ds.expiredMeanwhile(ctx, version, err); !errors.Is(err, ErrNoVersion) {
					yield(Commit{}, err)
				}
				return
			}
			if version--; !yield(commitOf(m), nil) {
				return
			}
		}
		for _, checkpoint := range slices.Backward(s.Thinned.Kept) {
			m, err := ds.d.Log.At(ctx, s.Manifest, checkpoint.Version)
			if errors.Is(err, ErrNoVersion) {
				continue
			} else if err != nil {
				yield(Commit{}, err)
				return
			}
			if !yield(commitOf(m), nil) {
				return
			}
		}
	}
}

func commitOf(m *manifest.Manifest) Commit {
	live := m.Live()
	return Commit{m.Version, m.Time, m.Operation, m.Detail, live.Files, live.Rows, len(m.Segments)}
}

// CompactOptions say how far a compaction goes.
type CompactOptions struct {
	// Routine merges only where that clearly pays, as suits a schedule.
	// Otherwise small segments become one, and every deleted file is dropped.
	Routine bool
}

// A CompactResult tells what a compaction did. The bytes are those of the
// newest version; older ones keep theirs until a vacuum.
type CompactResult struct {
	Version                       int64
	SegmentsBefore, SegmentsAfter int
	BytesBefore, BytesAfter       int64
	// Unfinished means that a merge was due, and has not been completed within the limits.
	Unfinished bool
}

// Compact merges segments by size tier and drops what was deleted, in bounded
// memory. It reads no user's file. A merge that is too large for the deadline or for
// [Options.TempBytes] is done in pieces, which later calls and other processes go on with. opts may be nil.
func (ds *Dataset) Compact(ctx context.Context, opts *CompactOptions) (*CompactResult, error) {
	policy := indexer.Thorough
	if orDefault(opts).Routine {
		policy = indexer.Routine
	}
	done, err := indexer.Compact(ctx, ds.d, nil, policy)
	if err != nil {
		return nil, err
	}
	return &CompactResult{
		Version: done.After.Version, SegmentsBefore: len(done.Before.Segments), SegmentsAfter: len(done.After.Segments),
		BytesBefore: storedBytes(done.Before), BytesAfter: storedBytes(done.After), Unfinished: done.Unfinished,
	}, nil
}

func storedBytes(m *manifest.Manifest) (bytes int64) {
	for i := range m.Segments {
		bytes += m.Segments[i].Stored()
	}
	for _, index := range m.Indexes {
		for _, object := range index.Objects {
			bytes += object.Size
		}
	}
	return bytes
}
