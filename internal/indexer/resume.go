package indexer

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/manifest"
)

// sweepFrom is the number of files at which ranges of names are too large to compare many at once.
const sweepFrom = 500_000

// A cursor follows a refresh through the ranges of names. If the deadline comes first, the next
// refresh that has a deadline begins where this one stopped, and goes round. Otherwise the
// end of a large folder would never be reached. A nil cursor is for a refresh that needs none.
type cursor struct {
	m       *manifest.Manifest
	hurried bool
	first   int

	mu    sync.Mutex
	ended int         // how many ranges have been listed
	open  map[int]int // by range, the files that were found to need work which is not done
}

func newCursor(ctx context.Context, m *manifest.Manifest, opts RefreshOptions) *cursor {
	_, hurried := ctx.Deadline()
	c := &cursor{m: m, hurried: hurried && !opts.Full, open: map[int]int{}}
	if m.Source != sources.Folder || !c.hurried && m.Live().Files < sweepFrom {
		return nil
	}
	if c.hurried && m.Resume != 0 { // if the range has been joined to another, it begins at the beginning
		c.first = max(slices.IndexFunc(m.Ranges, func(r manifest.NameRange) bool { return markOf(r) == m.Resume }), 0)
	}
	return c
}

// markOf identifies a range, and keeps no name. It is 0 for the first.
func markOf(r manifest.NameRange) uint32 {
	if len(r.From) == 0 {
		return 0
	}
	return uint32(xxh3.Hash(r.From)) | 1
}

func (c *cursor) compare(ctx context.Context, d *dataset.Dataset, comparison dataset.Comparison) iter.Seq2[dataset.Difference, error] {
	if c == nil {
		return d.Compare(ctx, comparison)
	}
	return d.Sweep(ctx, comparison, c.first, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ended++
	})
}

// count adds to the open work of a file's range.
func (c *cursor) count(name string, n int) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.open[c.m.RangeOf(name)] += n
	}
}

// finish takes a change's files off the open work, but for those that there was no time for.
func (c *cursor) finish(done *change) {
	for _, o := range done.observations {
		c.count(o.name, -1)
	}
	for name, err := range done.failures {
		if !endedEarly(err) {
			c.count(name, -1)
		}
	}
}

// save records where the next refresh should begin.
func (c *cursor) save(ctx context.Context, d *dataset.Dataset, unfinished bool) error {
	if c == nil || !c.hurried {
		return nil
	}
	var mark uint32
	if unfinished {
		c.mu.Lock()
		at := c.first
		for turns := 0; c.open[at] == 0 && turns < c.ended; turns++ {
			at = (at + 1) % len(c.m.Ranges)
		}
		c.mu.Unlock()
		mark = markOf(c.m.Ranges[at])
	}
	if mark == c.m.Resume {
		return nil
	}
	_, err := Update(ctx, d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("refresh")
		next.Resume, next.Detail = mark, "where to resume"
		return next, nil
	})
	return err
}
