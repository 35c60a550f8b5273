package query

import (
	"cmp"
	"slices"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Match is a batch in which some rows match. It is valid only during the
// call that it is passed to.
type Match struct {
	File  blobstore.Object // zero if the batch mixes files, as a covering index does
	Batch *value.Batch
	Keep  []bool // one for each row

	hits   []predicate.Hit
	origin func(i int) (blobstore.Object, int64)
}

// Origin returns the file of a kept row, and its number there. Under Plan.Run,
// which reads no row numbers from a covering index, that may be -1.
func (m *Match) Origin(i int) (file blobstore.Object, row int64) {
	if m.origin != nil {
		return m.origin(i)
	}
	return m.File, m.Batch.FirstRow + int64(i)
}

// Values calls visit once for each kept row and each of the query's values that it holds.
func (m *Match) Values(visit func(row, value int)) {
	slices.SortFunc(m.hits, func(a, b predicate.Hit) int { return cmp.Or(a.Row-b.Row, a.Value-b.Value) })
	for _, h := range slices.Compact(m.hits) {
		if m.Keep[h.Row] {
			visit(h.Row, h.Value)
		}
	}
}

// A checker is the final check of rows, for one goroutine.
type checker struct {
	filter *predicate.Filter
	match  Match

	everyRow []bool // all true
	among    []bool // the only rows to look at, if it is not nil
	bucketer *covering.Bucketer
	bucket   int
	inBucket bool // among already leaves out the other buckets
}

func (p *Plan) newChecker() *checker {
	c := &checker{filter: predicate.NewFilter(p.condition)}
	if b := p.bucketing; b != nil {
		c.bucketer, c.bucket = covering.NewBucketer(b.Columns, b.Buckets), p.bucket
	}
	return c
}

// check returns the batch's match, or nil if no row matches.
func (c *checker) check(file *datafile.File, b *value.Batch) (*Match, error) {
	m := &c.match
	m.File, m.Batch = file.Object, b
	m.Keep = slices.Grow(m.Keep[:0], b.Rows)[:b.Rows]
	for len(c.everyRow) < b.Rows {
		c.everyRow = append(c.everyRow, true)
	}
	if c.among != nil {
		copy(m.Keep, c.among)
	} else {
		copy(m.Keep, c.everyRow)
	}
	if file.Deleted != nil {
		for i, keep := range m.Keep {
			m.Keep[i] = keep && !file.Deletes(b.FirstRow+int64(i))
		}
	}
	if c.bucketer != nil && !c.inBucket {
		c.bucketer.Keep(b, c.bucket, m.Keep)
	}
	if err := c.filter.Apply(b, m.Keep); err != nil || !slices.Contains(m.Keep, true) {
		return nil, err
	}
	m.hits = c.filter.Hits()
	return m, nil
}
