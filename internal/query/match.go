package query

import (
	"cmp"
	"slices"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/ids"
)

// A Match is a batch in which some rows match. It is valid only during the
// call that it is passed to.
type Match struct {
	File  blobstore.Object // zero if the batch mixes files, as a covering index does
	Batch *value.Batch
	Keep  []bool // one for each row

	hits   []hit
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

type hit struct{ row, value int }

// Values calls visit once for each kept row and each of the query's values that it holds.
func (m *Match) Values(visit func(row, value int)) {
	slices.SortFunc(m.hits, func(a, b hit) int { return cmp.Or(a.row-b.row, a.value-b.value) })
	for _, h := range slices.Compact(m.hits) {
		if m.Keep[h.row] {
			visit(h.row, h.value)
		}
	}
}

// A checker is the final check of rows, for one goroutine.
type checker struct {
	searching bool
	matchers  []*ids.Matcher
	filter    *predicate.Filter
	match     Match

	among    []bool // the only rows to look at, if it is not nil
	bucketer *covering.Bucketer
	bucket   int
	inBucket bool // among already leaves out the other buckets
}

func (p *Plan) newChecker() *checker {
	c := &checker{searching: p.Values != nil}
	for _, s := range p.searches {
		c.matchers = append(c.matchers, p.Values.NewMatcher(s.column, s.tokens))
	}
	if p.Where != nil {
		c.filter = predicate.NewFilter(p.Where)
	}
	if b := p.bucketing; b != nil {
		c.bucketer, c.bucket = covering.NewBucketer(b.Columns, b.Buckets), p.bucket
	}
	return c
}

// check returns the batch's match, or nil if no row matches.
func (c *checker) check(file blobstore.Object, b *value.Batch) (*Match, error) {
	m := &c.match
	m.File, m.Batch, m.hits = file, b, m.hits[:0]
	m.Keep = slices.Grow(m.Keep[:0], b.Rows)[:b.Rows]
	for i := range m.Keep {
		m.Keep[i] = !c.searching
	}
	for _, matcher := range c.matchers {
		matcher.Match(b, func(row, value int) { m.Keep[row], m.hits = true, append(m.hits, hit{row, value}) })
	}
	for i, among := range c.among {
		m.Keep[i] = m.Keep[i] && among
	}
	if c.bucketer != nil && !c.inBucket {
		c.bucketer.Keep(b, c.bucket, m.Keep)
	}
	if c.filter != nil && slices.Contains(m.Keep, true) {
		if err := c.filter.Apply(b, m.Keep); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(m.Keep, true) {
		return nil, nil
	}
	return m, nil
}
