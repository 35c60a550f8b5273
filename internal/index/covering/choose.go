package covering

import (
	"context"
	"slices"

	"github.com/parquet-go/parquet-go/bloom"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

const (
	// maxProbes is where working out buckets and testing filters stops paying.
	maxProbes = 1 << 14
	// Filters cost a round trip, so they are read only to spare more than this.
	worthFiltering = 128 << 10
)

// probes are hashes of which a column has one in every wanted row, if ok.
type probes struct {
	hashes []uint64
	ok     bool
}

// Choose returns the row groups that may hold a wanted row, in order.
func (s *Section) Choose(ctx context.Context, r *invindex.Reader, where *predicate.Node, columns *Projection) ([]*Group, error) {
	wanted := make([]probes, s.Indexed)
	for i := range wanted {
		wanted[i] = s.probesOf(where, i)
		wanted[i].ok = wanted[i].ok && len(wanted[i].hashes) <= maxProbes
	}
	buckets := s.bucketsOf(wanted)
	var groups []*Group
	var size, filters int64
	for _, g := range s.groups {
		if buckets != nil && !slices.ContainsFunc(g.runs, func(r run) bool { return buckets[r.bucket] }) {
			continue
		}
		if may, err := s.mayMatch(where, g); err != nil {
			return nil, r.Blame(err)
		} else if may {
			groups, size, filters = append(groups, g), size+columns.size(g), filters+g.filter.Length
		}
	}
	if len(groups) < 2 || size < filters+worthFiltering || !slices.ContainsFunc(wanted, func(p probes) bool { return p.ok }) {
		return groups, nil
	}
	return s.filter(ctx, r, groups, wanted)
}

func (s *Section) keyOf(leaf *predicate.Leaf) int {
	return slices.IndexFunc(s.Keys(), func(column string) bool { return value.SameName(column, leaf.Column()) })
}

func (s *Section) probesOf(n *predicate.Node, key int) (p probes) {
	if n.Leaf != nil && s.keyOf(n.Leaf) == key {
		p.hashes, p.ok = ids.LeafProbes(n.Leaf, s.traits[key], Seed)
	}
	for _, child := range n.And {
		if q := s.probesOf(child, key); q.ok && (!p.ok || len(q.hashes) < len(p.hashes)) {
			p = q // any operand will do, so take the one with the fewest
		}
	}
	for _, child := range n.Or {
		branch := s.probesOf(child, key)
		if !branch.ok {
			return probes{}
		}
		p = probes{append(p.hashes, branch.hashes...), true}
	}
	return p
}

// bucketsOf marks the buckets that may hold a wanted row, or is nil for all.
func (s *Section) bucketsOf(wanted []probes) []bool {
	rows := []uint64{0}
	for _, p := range wanted {
		if !p.ok || len(rows)*len(p.hashes) > maxProbes {
			return nil
		}
		var longer []uint64
		for _, row := range rows {
			for _, hash := range p.hashes {
				longer = append(longer, combine(row, hash))
			}
		}
		rows = longer
	}
	buckets := make([]bool, s.Buckets+1)
	for _, row := range rows {
		buckets[bucketOf(row, s.Buckets)], buckets[s.Buckets] = true, true
	}
	return buckets
}

// mayMatch judges a row group by its bounds.
func (s *Section) mayMatch(n *predicate.Node, g *Group) (bool, error) {
	if n.Leaf != nil {
		if key := s.keyOf(n.Leaf); key >= 0 && g.bounds[key].known {
			return zone.MayMatch(n.Leaf, g.bounds[key].fact)
		}
	}
	for _, child := range n.And {
		if may, err := s.mayMatch(child, g); !may || err != nil {
			return false, err
		}
	}
	for _, child := range n.Or {
		if may, err := s.mayMatch(child, g); may || err != nil {
			return may, err
		}
	}
	return len(n.Or) == 0, nil
}

// filter keeps the row groups whose filters pass a probe of every column that has them.
func (s *Section) filter(ctx context.Context, r *invindex.Reader, groups []*Group, wanted []probes) ([]*Group, error) {
	const atOnce = 16
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(atOnce)
	for some := range batches(groups, TaskBytes, func(g *Group) int64 { return g.filter.Length }) {
		tasks.Go(func() error {
			filters, err := s.readFilters(ctx, r, some)
			for i, filter := range filters {
				if slices.ContainsFunc(wanted, func(p probes) bool { return p.ok && !slices.ContainsFunc(p.hashes, filter.Check) }) {
					some[i] = nil
				}
			}
			return err
		})
	}
	err := tasks.Wait()
	return slices.DeleteFunc(groups, func(g *Group) bool { return g == nil }), err
}

// readFilters fetches the filters of row groups that lie in one object.
func (s *Section) readFilters(ctx context.Context, r *invindex.Reader, groups []*Group) ([]bloom.SplitBlockFilter, error) {
	ranges := make([]wire.Range, len(groups))
	for i, g := range groups {
		ranges[i] = g.filter
	}
	fetch, url := r.Object(s.index, groups[0].object)
	stored, err := fetch(ctx, ranges)
	filters := make([]bloom.SplitBlockFilter, len(stored))
	for i, data := range stored {
		if wire.Checksum(data, 0) != groups[i].filterChecksum {
			return nil, &invindex.ObjectError{URL: url, Err: wire.Corrupt("checksum mismatch at byte %d", ranges[i].Offset)}
		}
		filters[i] = make(bloom.SplitBlockFilter, len(data)/filterBlock) // aligned, as the fetched bytes may not be
		copy(filters[i].Bytes(), data)
	}
	return filters, err
}

// InBucket returns those of some row groups that may hold rows of a bucket.
func (s *Section) InBucket(groups []*Group, bucket int) []*Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g *Group) bool {
		return !slices.ContainsFunc(g.runs, func(r run) bool { return r.bucket == bucket || r.bucket == s.Buckets })
	})
}

// Among marks the rows that are in a bucket, or is nil if all are. The bucketer
// places those of the extra bucket, and so the rows must have the indexed columns.
func (k *Bucketer) Among(rows *Rows, bucket int) []bool {
	runs := rows.Group.runs
	if len(runs) == 1 && runs[0].bucket == bucket {
		return nil
	}
	among := slices.Repeat([]bool{true}, rows.Batch.Rows)
	if runs[len(runs)-1].bucket == k.buckets {
		k.Keep(&rows.Batch, bucket, among)
	}
	rest := among
	for _, r := range runs {
		for i := 0; i < r.rows && r.bucket != k.buckets; i++ {
			rest[i] = r.bucket == bucket
		}
		rest = rest[r.rows:]
	}
	return among
}

// Rows returns the number of rows.
func (g *Group) Rows() int { return g.rows }
