package indexer

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A draft is the next version while changes are taken into it.
type draft struct {
	d      *dataset.Dataset
	parent *dataset.Snapshot
	next   *manifest.Manifest

	records map[string]dataset.Record  // the live record of each name in question
	now     map[string]string          // the versions of files that were looked at again
	killed  map[string][]invindex.File // by segment
}

// apply takes changes into next, a child of parent. It reports for each whether
// the result covers all its files as they were seen, or as they have been seen
// since; if not, its writer must look again.
//
// Every observation is committed, even one that changes no record. That is what
// makes a slower writer, with an older observation of the same name, observe it again.
func apply(ctx context.Context, d *dataset.Dataset, parent *dataset.Snapshot, next *manifest.Manifest, changes []*change) (covered []bool, err error) {
	t := &draft{d: d, parent: parent, next: next, killed: map[string][]invindex.File{}}
	names, doubtful := t.names(changes)
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		t.records, err = parent.Find(gctx, names)
		return err
	})
	g.Go(func() error { return t.observeAgain(gctx, doubtful) })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	for _, c := range changes {
		t.take(c)
	}
	for _, c := range changes {
		covered = append(covered, !slices.ContainsFunc(c.observations, func(o observation) bool { return t.records[o.name].Version != t.version(o) }))
	}
	next.Recent.Touch(next.Version, names)
	t.announce(names)
	if err := t.writeTombstones(ctx); err != nil {
		return nil, err
	}
	return covered, Rebalance(ctx, d, next, false)
}

// names returns the names that changes mention, sorted, and those of them of
// which another observation may be newer.
func (t *draft) names(changes []*change) (names, doubtful []string) {
	touched, inDoubt := t.parent.Recent.Touched(), map[string]bool{}
	for _, c := range changes {
		for _, o := range c.observations {
			_, repeated := inDoubt[o.name]
			inDoubt[o.name] = repeated || c.seed != t.parent.Seed || touched(o.name, o.base)
		}
	}
	names = slices.Sorted(maps.Keys(inDoubt))
	return names, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !inDoubt[name] })
}

func (t *draft) observeAgain(ctx context.Context, names []string) error {
	t.now = make(map[string]string, len(names))
	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(t.d.Concurrency)
	for _, name := range names {
		g.Go(func() error {
			object, err := t.d.Stat(ctx, t.parent.Manifest, name)
			mu.Lock()
			defer mu.Unlock()
			t.now[name] = object.Version
			return err
		})
	}
	return g.Wait()
}

// version returns the newest known version of an observation's file.
func (t *draft) version(o observation) string {
	if version, again := t.now[o.name]; again {
		return version
	}
	return o.version
}

func (t *draft) take(c *change) {
	var segment *invindex.Reader
	if c.segment != nil && c.seed == t.parent.Seed && t.parent.Admits(c.base) && t.next.Segment(c.segment.ID) < 0 {
		added := *c.segment
		added.Sections = maps.Clone(added.Sections)
		DropSections(t.next, &added)
		t.next.Segments, segment = append(t.next.Segments, added), t.d.Segments.Open(&added)
	}
	for _, o := range c.observations {
		version := t.version(o)
		old, recorded := t.records[o.name]
		offered := segment != nil && o.record != nil
		keep := offered && o.version == version && (old.Version != version || t.improves(dataset.Record{File: *o.record, Segment: segment}, old, c.replace))
		if recorded && (keep || version == "") {
			t.kill(old)
			t.next.Ranges[t.next.RangeOf(o.name)].Add(-1, o.name, old.Version)
			delete(t.records, o.name)
		}
		if keep {
			t.next.Ranges[t.next.RangeOf(o.name)].Add(1, o.name, version)
			t.records[o.name] = dataset.Record{File: *o.record, Segment: segment}
		} else if offered {
			t.kill(dataset.Record{File: *o.record, Segment: segment})
		}
	}
}

// improves reports whether a record should take the place of an old one of the same version.
func (t *draft) improves(offered, old dataset.Record, replace bool) bool {
	switch {
	case old.State == invindex.Deferred:
		return true
	case offered.State == invindex.Deferred:
		return false
	case replace:
		return true
	}
	return !Complete(t.parent, old.Segment.Segment) && t.parent.Usable(offered.Segment.Segment)
}

// Complete reports whether every active index covers a segment's files.
func Complete(s *dataset.Snapshot, segment *invindex.Segment) bool {
	return s.Usable(segment) && !slices.ContainsFunc(kinds.Active(s.Manifest), func(index *manifest.Index) bool {
		return !s.Covers(segment, index.Number)
	})
}

func (t *draft) kill(r dataset.Record) {
	t.killed[r.Segment.ID] = append(t.killed[r.Segment.ID], r.File)
}

// writeTombstones marks the killed files dead, and drops the segments that have no others.
func (t *draft) writeTombstones(ctx context.Context) error {
	var kept []invindex.Segment
	for _, segment := range t.next.Segments {
		killed := t.killed[segment.ID]
		if int64(len(killed)) == segment.Live().Files {
			continue
		}
		if len(killed) > 0 {
			var err error
			if segment, err = t.d.Segments.Open(&segment).Kill(ctx, t.parent.Version, killed); err != nil {
				return err
			}
		}
		kept = append(kept, segment)
	}
	t.next.Segments = kept
	return nil
}

// DropSections removes from a segment the sections of indexes that m does not have.
func DropSections(m *manifest.Manifest, segment *invindex.Segment) {
	for number := range segment.Sections {
		if m.Index(number) == nil {
			delete(segment.Sections, number)
			segment.Leftovers = true
		}
	}
}
