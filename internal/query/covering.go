package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/manifest"
)

// A covering index that has a query's columns is read in place of the data,
// unless it costs more than cheap, and more than clearlyDearer times as much.
const (
	cheap         = 4 << 20
	clearlyDearer = 3
)

func costOf(a Amount) int64 { return a.Bytes + wire.JoinGap*a.Requests }

// A cover is what a covering index would read for one segment.
type cover struct {
	index   *manifest.Index
	section *covering.Section
	groups  []*covering.Group
	amount  Amount
	rows    int64
}

// whyNotCovering returns why a covering index cannot serve a segment, or "".
func (p *Plan) whyNotCovering(s *SegmentPlan, index *manifest.Index, d *covering.Definition) string {
	if p.SearchesAll() {
		return "the query searches every column"
	}
	if p.Columns == nil {
		return advice.Tag("the query asks for every column", advice.SelectColumns)
	}
	if lacking := slices.DeleteFunc(p.paths(), d.Has); len(lacking) > 0 {
		slices.Sort(lacking)
		return "it does not hold " + strings.Join(slices.Compact(lacking), ", ")
	}
	if !p.State.Covers(s.Segment, index.Number) {
		return notCovering
	}
	return ""
}

// findCovers asks each covering index that has the query's columns what it would read.
func (p *Plan) findCovers(ctx context.Context, s *SegmentPlan) ([]*cover, error) {
	var covers []*cover
	g, ctx := errgroup.WithContext(ctx)
	for _, index := range kinds.Active(p.State.Manifest) {
		if index.Kind != kinds.Covering {
			continue
		}
		d, err := covering.Of(index)
		if err != nil {
			s.passOver(index, err.Error())
		} else if reason := p.whyNotCovering(s, index, d); reason != "" {
			s.passOver(index, reason)
		} else {
			c := &cover{index: index}
			covers = append(covers, c)
			g.Go(func() error { return p.planCover(ctx, s, c, d) })
		}
	}
	return covers, g.Wait()
}

func (p *Plan) planCover(ctx context.Context, s *SegmentPlan, c *cover, d *covering.Definition) (err error) {
	type sectionKey struct {
		segment string
		index   int
	}
	holder := cmp.Or(s.Sections[c.index.Number].Supplement, s.Segment) // its ID tells one writing of the section from another
	c.section, err = cache.Load(ctx, p.State.Dataset.Cache, sectionKey{holder.ID, c.index.Number}, func() (*covering.Section, int, error) {
		section, err := covering.Open(ctx, s.Reader, c.index.Number, d)
		if err != nil {
			return nil, 0, err
		}
		return section, section.Size(), nil
	})
	if err != nil {
		return err
	}
	columns := c.section.Project(columnsOf(p.paths()), false)
	if c.groups, err = c.section.Choose(ctx, s.Reader, p.tree, columns); err != nil {
		return err
	}
	for task := range columns.Tasks(c.groups) {
		bytes, requests := measure(columns.Ranges(task))
		c.amount.Bytes, c.amount.Requests = c.amount.Bytes+bytes, c.amount.Requests+requests
	}
	for _, group := range c.groups {
		c.rows += int64(group.Rows())
	}
	return nil
}

// chooseCover picks between the chunks that the other indexes left and the best of the covers.
func (p *Plan) chooseCover(ctx context.Context, s *SegmentPlan, covers []*cover) error {
	if len(covers) == 0 || s.Chunks.IsEmpty() {
		return nil
	}
	best := covers[0]
	asked := func(c *cover) bool { return slices.EqualFunc(c.section.Keys(), p.BucketedBy, value.SameName) }
	for _, c := range covers {
		if asked(c) && !asked(best) || asked(c) == asked(best) && costOf(c.amount) < costOf(best.amount) {
			best = c
		}
	}
	var reason string
	if cost := costOf(best.amount); cost > cheap && !asked(best) {
		data, err := p.measureUpTo(ctx, s, cost/clearlyDearer)
		if err != nil {
			return err
		}
		if costOf(data) < cost/clearlyDearer {
			reason = fmt.Sprintf("it would not pay: it would read %d bytes in %d requests, and the data takes %d in %d",
				best.amount.Bytes, best.amount.Requests, data.Bytes, data.Requests)
		}
	}
	if reason == "" {
		s.cover, reason = best, best.index.Name+" serves the query at no more cost"
	}
	for _, c := range covers {
		if c != s.cover {
			s.passOver(c.index, reason)
		}
	}
	return nil
}

// measureUpTo adds up the reading of a segment's chunks until it costs limit.
func (p *Plan) measureUpTo(ctx context.Context, s *SegmentPlan, limit int64) (data Amount, err error) {
	columns := columnsOf(p.paths())
	for part, err := range p.Parts(ctx, s) {
		if err != nil {
			return data, err
		}
		ranges, _, err := part.Ranges(columns)
		bytes, requests := measure(slices.Concat(ranges...))
		if data.Bytes, data.Requests = data.Bytes+bytes, data.Requests+requests; err != nil || costOf(data) >= limit {
			return data, err
		}
	}
	return data, nil
}

// uncovered returns the plan without the segments that covering indexes serve.
func (p *Plan) uncovered() *Plan {
	rest := *p
	rest.Segments = slices.DeleteFunc(slices.Clone(p.Segments), func(s *SegmentPlan) bool { return s.cover != nil })
	return &rest
}

// explainCovers credits each covering index with the chunks that it stands in for.
func (p *Plan) explainCovers(e *Explanation) {
	for _, index := range kinds.Active(p.State.Manifest) {
		var read Amount
		var groups, all int
		for _, s := range p.Segments {
			if c := s.cover; c != nil && c.index.Number == index.Number {
				read.Chunks, read.Bytes, read.Requests = read.Chunks+int64(s.Chunks.GetCardinality()), read.Bytes+c.amount.Bytes, read.Requests+c.amount.Requests
				groups, all = groups+len(c.groups), all+c.section.Groups()
			}
		}
		if read.Chunks > 0 {
			e.Read.Bytes, e.Read.Requests = e.Read.Bytes+read.Bytes, e.Read.Requests+read.Requests
			e.addStep(step{[]string{index.Name}, read.Chunks, fmt.Sprintf("in place of the data, it reads %d of its %d row groups: %d bytes in %d requests", groups, all, read.Bytes, read.Requests)})
		}
	}
}

// A Bucketing divides rows by a hash of some columns. It is the same in every
// dataset, so two plans with as many columns and buckets can be joined bucket
// by bucket. Equal text, and equal integers, decimals, dates or timestamps of
// any width or scale, share a bucket; so do NULLs. Cells are hashed as the
// text that they are, so 7 lies with the integer 7, but 7.0 and 007 do not.
type Bucketing struct {
	Index   string
	Columns []string
	Buckets int
}

// Bucketing reports whether the plan is worth reading by bucket, which it is
// when one covering index serves all its indexed rows. Query.BucketedBy asks for that.
func (p *Plan) Bucketing() (b Bucketing, ok bool) {
	for _, s := range p.Segments {
		if s.Chunks.IsEmpty() {
			continue
		}
		if s.cover == nil || ok && b.Index != s.cover.index.Name {
			return Bucketing{}, false
		}
		b, ok = Bucketing{s.cover.index.Name, s.cover.section.Keys(), s.cover.section.Buckets}, true
	}
	return b, ok
}

// RunBucket is Run for the rows of one bucket, from 0. Every row is in exactly
// one. It is right for any plan and any bucketing, but whatever is not stored
// in those buckets, such as a file that is not indexed yet, is read whole for each.
func (p *Plan) RunBucket(ctx context.Context, b Bucketing, bucket int, newVisitor func() Visitor) error {
	if bucket < 0 || bucket >= b.Buckets {
		return fmt.Errorf("there is no bucket %d of %d", bucket, b.Buckets)
	}
	one := *p
	if one.bucketing, one.bucket = &b, bucket; p.Columns != nil {
		one.Columns = slices.Concat(p.Columns, b.Columns)
	}
	one.Segments = nil
	for _, s := range p.Segments {
		if s.cover != nil && slices.ContainsFunc(b.Columns, func(column string) bool { return !s.cover.section.Has(column) }) {
			s = &SegmentPlan{Reader: s.Reader, Chunks: s.Chunks, FullScan: s.FullScan}
		}
		one.Segments = append(one.Segments, s)
	}
	return one.Run(ctx, newVisitor)
}
