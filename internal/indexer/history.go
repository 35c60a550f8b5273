package indexer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	day = 24 * time.Hour
	// A thinned history keeps every version of the last wholeHistory, or of a quarter of the grace
	// period if that is less. The fence goes no higher, so no writer that takes less time is overtaken.
	wholeHistory = 6 * time.Hour
	// It keeps the last version of each day for dailyHistory, and of every second day after that.
	dailyHistory = 3 * day
)

// WholeVersions is how many of the newest versions are never thinned. The simulation lowers it.
var WholeVersions int64 = 500

// An Expiry decides which versions a vacuum keeps. It decides once, since that may take
// longer than other writers leave between their commits.
type Expiry struct {
	Grace time.Duration // none if negative
	Thin  bool

	decidedFrom *manifest.Manifest
	cutoff      time.Time
	oldest      int64
	checkpoints []upkeep.Checkpoint
}

// Apply expires versions in next, a child of parent, and raises its fence.
func (e *Expiry) Apply(ctx context.Context, d *dataset.Dataset, parent, next *manifest.Manifest) error {
	next.Oldest, next.Thinned = next.Version, upkeep.Thinned{}
	if e.Grace > 0 {
		if e.decidedFrom == nil || e.decidedFrom.Seed != parent.Seed || e.decidedFrom.Oldest != parent.Oldest {
			if err := e.decide(ctx, d, parent); err != nil {
				return err
			}
		}
		next.Oldest = e.oldest
		kept := slices.DeleteFunc(slices.Concat(parent.Thinned.Kept, e.checkpoints), func(c upkeep.Checkpoint) bool {
			oddDay := c.Until.Unix()/int64(day.Seconds())%2 == 1
			return !c.Until.After(e.cutoff) || e.Thin && !c.Change && oddDay && time.Since(c.Until) > dailyHistory
		})
		next.Thinned = upkeep.Thinned{Oldest: next.Oldest, Kept: kept}
	}
	next.Fence = max(next.Fence, next.Oldest)
	return nil
}

func (e *Expiry) decide(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest) (err error) {
	e.decidedFrom, e.cutoff, e.checkpoints = nil, time.Now().Add(-e.Grace), nil
	if e.oldest, err = d.Log.CurrentAt(ctx, m, e.cutoff); err != nil {
		return err
	}
	if e.Thin && m.Version-WholeVersions > e.oldest {
		if err := e.thin(ctx, d, m); err != nil {
			return err
		}
	}
	e.decidedFrom = m
	return nil
}

// thin raises oldest further, and chooses checkpoints among the versions that it passes.
func (e *Expiry) thin(ctx context.Context, d *dataset.Dataset, m *manifest.Manifest) error {
	whole, err := d.Log.CurrentAt(ctx, m, time.Now().Add(-min(wholeHistory, e.Grace/4)))
	if err != nil {
		return err
	}
	whole = min(whole, m.Version-WholeVersions)
	for _, job := range m.Jobs {
		whole = min(whole, job.Base())
	}
	var after *manifest.Manifest
	for version, err := range d.Log.History(ctx, m, whole, e.oldest) {
		if errors.Is(err, invindex.ErrMissing) {
			// If another vacuum has taken it, a commit from m will be lost, and this is decided again.
			if latest, _ := d.Log.Latest(ctx); latest != nil && latest.Oldest > m.Oldest {
				e.checkpoints = nil
				return nil
			}
		}
		if err != nil {
			return err
		}
		if after != nil && (changes(version, after) || !version.Time.Truncate(day).Equal(after.Time.Truncate(day))) {
			e.checkpoints = append(e.checkpoints, upkeep.Checkpoint{
				Version: version.Version, Commit: version.Commit, Until: after.Time, Change: changes(version, after),
			})
		}
		after = version
	}
	slices.Reverse(e.checkpoints)
	e.oldest = max(e.oldest, whole)
	return nil
}

// changes reports whether next did something to m that someone might want to roll back.
func changes(m, next *manifest.Manifest) bool {
	return m.Settings.Rules != next.Settings.Rules || slices.Contains([]string{"create", "delete", "restore", "rollback"}, next.Operation)
}

// Revive returns a child of parent that has an earlier version's indexes and files. The objects of a
// checkpoint may be deleted at any moment, so those that parent lacks are written anew.
func Revive(ctx context.Context, d *dataset.Dataset, parent, old *manifest.Manifest) (*manifest.Manifest, error) {
	next := parent.Revive(old, "rollback")
	if old.Version >= parent.Oldest {
		return next, nil
	}
	present := parent.Objects()
	for i := range next.Segments {
		segment := &next.Segments[i]
		if !slices.ContainsFunc(segment.Objects(), func(name string) bool { return !present[name] }) {
			continue
		}
		if !canMerge(next, segment) {
			return nil, fmt.Errorf("%w to roll back to version %d", manifest.ErrTooNew, old.Version)
		}
		x, err := merge(ctx, d, next, parent.Version, []*invindex.Segment{segment})
		if err != nil {
			return nil, err
		}
		*segment = x.segment
	}
	for i := range next.Indexes {
		if slices.ContainsFunc(next.Indexes[i].Objects, func(o manifest.NamedObject) bool { return !present[o.Name] }) {
			next.Indexes[i].Objects = nil // a view, which SQL can build again
		}
	}
	return next, nil
}
