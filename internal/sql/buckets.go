//go:build cgo

package sql

import (
	"context"
	"fmt"
	"slices"

	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	// mostBuckets bounds the joins in one statement.
	mostBuckets = 64
	// bucketsAhead is about how many bytes of later buckets are fetched while one is joined.
	bucketsAhead = 32 << 20
)

// A bucket is the part of a scan that one join takes.
type bucket struct {
	query.Bucketing
	number int
	// later are the scans to start when this one is opened.
	later []*scan
}

// bucketingOf returns how both scans of a pair are bucketed, if that is alike and by what they are joined on.
func bucketingOf(p *syntax.Pair, sides [2]*scan) (bucketings [2]query.Bucketing, ok bool) {
	for i, sc := range sides {
		if bucketings[i], ok = sc.plan.Bucketing(); !ok {
			return bucketings, false
		}
	}
	a, b := bucketings[0], bucketings[1]
	if a.Buckets != b.Buckets || a.Buckets < 2 || len(a.Columns) != len(b.Columns) {
		return bucketings, false
	}
	for key := range a.Columns {
		if !slices.ContainsFunc(p.Equal, func(columns [2]int) bool {
			return sides[0].table.hashedAsSeen(columns[0], a.Columns[key]) && sides[1].table.hashedAsSeen(columns[1], b.Columns[key]) &&
				joinable(sides[0].table.columns[columns[0]].Type, sides[1].table.columns[columns[1]].Type)
		}) {
			return bucketings, false
		}
	}
	return bucketings, true
}

// hashedAsSeen reports whether a column is the one named, and values that DuckDB
// finds equal share a bucket. The cells 7 and +7 do not.
func (t *table) hashedAsSeen(index int, name string) bool {
	c := t.columns[index]
	s, whyNot := t.subjectOf(index, nil)
	return whyNot == "" && !s.mixed() && value.Fold(c.stored) == value.Fold(name) && (c.Type.Kind == value.Text || c.kinds == value.KindsOf(c.Type.Kind))
}

// joinByBucket divides the joins of covering indexes that are bucketed alike.
func (s *Session) joinByBucket(ctx context.Context, analysis *syntax.Analysis, scans []*scan) error {
	for _, p := range analysis.Pairs() {
		var sides [2]*scan
		for i, mention := range p.Scans {
			sides[i] = scans[slices.Index(analysis.Scans, mention)]
		}
		bucketings, alike := bucketingOf(p, sides)
		if !alike || sides[0].parts != nil || sides[1].parts != nil {
			continue
		}
		whyNot := ""
		for _, sc := range sides {
			switch cost, err := sc.explain(ctx); {
			case err != nil:
				return err
			case sc.keys != nil || sc.looked:
				whyNot = "a lookup reads less"
			case cost.Scan.Files > 0:
				whyNot = "files that are not indexed would be scanned for every bucket"
			case bucketings[0].Buckets > mostBuckets:
				whyNot = fmt.Sprintf("there are more than %d buckets", mostBuckets)
			}
		}
		if whyNot == "" && !p.Divide(func() [][2]int { return s.divide(sides, bucketings) }) {
			whyNot = "another join of the same SELECT is"
		}
		note := fmt.Sprintf("joined with %s bucket by bucket, in %d buckets", sides[1].Alias, bucketings[0].Buckets)
		if whyNot != "" {
			note = fmt.Sprintf("not joined with %s bucket by bucket: %s", sides[1].Alias, whyNot)
		}
		sides[0].notes = append(sides[0].notes, note)
	}
	return nil
}

// divide returns the sources of each bucket's two sides.
func (s *Session) divide(sides [2]*scan, bucketings [2]query.Bucketing) [][2]int {
	sources := make([][2]int, bucketings[0].Buckets)
	for side, sc := range sides {
		sc.close()
		for number := range sources {
			part := s.newScan(sc.ctx, sc.table, sc.Scan)
			part.filter, part.plan, part.rows = sc.filter, sc.plan, sc.rows/int64(len(sources))
			part.bucket = &bucket{Bucketing: bucketings[side], number: number}
			sc.parts, sources[number][side] = append(sc.parts, part), s.db.Add(part)
		}
		ahead := 1 + int(bucketsAhead*int64(len(sources))/max(bytesOf(sc.cost), 1))
		for number, part := range sc.parts {
			part.bucket.later = sc.parts[number+1 : min(number+1+ahead, len(sources))]
		}
	}
	return sources
}
