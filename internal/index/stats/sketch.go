package stats

import (
	"math"
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	histogramBuckets = 20
	shownFrequent    = 20
)

// A Sketch is an opened sketch. It is safe for concurrent use.
type Sketch struct {
	rows, nulls, values, distinct int64

	// counted has every value if exact is set, and otherwise the frequent ones.
	counted []weighted
	exact   bool
	// spreads has, for each order, values in that order that stand for all
	// that take part in it. The first and the last are the bounds.
	spreads [orders][]weighted
	main    order // the one that most values take part in
}

// A weighted value stands for a number of values.
type weighted struct {
	point
	value  value.Value
	weight float64
}

func weigh(p point, weight float64) weighted { return weighted{p, p.key.value(), weight} }

// Open reads what Finish or Merge returned.
func Open(data []byte) (*Sketch, error) {
	stored, err := decode(data)
	if err != nil {
		return nil, err
	}
	s := &Sketch{rows: stored.rows, nulls: stored.nulls, values: stored.values, exact: stored.rough == nil}
	var counts [orders]int64
	if s.exact {
		counts = s.openExact(&stored.exact)
	} else {
		counts = s.openRough(stored.rough)
	}
	s.main = order(slices.Index(counts[:], slices.Max(counts[:])))
	return s, nil
}

func (s *Sketch) openExact(t *tally) (counts [orders]int64) {
	s.distinct = int64(len(t.byText()))
	for _, c := range t.counters {
		s.counted = append(s.counted, weigh(point{key: c.key}, float64(c.seen)))
		for o := range orders {
			if p, ok := o.place(c.key); ok {
				s.spreads[o], counts[o] = append(s.spreads[o], weigh(p, float64(c.seen))), counts[o]+c.seen
			}
		}
	}
	for o := range orders {
		slices.SortStableFunc(s.spreads[o], func(a, b weighted) int { return o.compare(&a.point, &b.point) })
	}
	return counts
}

func (s *Sketch) openRough(r *rough) (counts [orders]int64) {
	s.distinct = max(int64(min(r.distinct.Estimate(), uint64(s.values))), 1)
	for _, c := range r.frequent.counters {
		if c.seen > r.frequent.slack { // or else values that were left out may be as frequent
			s.counted = append(s.counted, weigh(point{key: c.key}, float64(c.seen)))
		}
	}
	for o := range orders {
		counts[o], s.spreads[o] = r.ranks[o].count, r.ranks[o].spread()
	}
	return counts
}

func (r *ranks) spread() []weighted {
	if r.count == 0 {
		return nil
	}
	samples, total := r.samples(), 0.0
	for _, s := range samples {
		total += math.Ldexp(1, s.level)
	}
	spread := []weighted{weigh(r.min, 0)}
	for _, s := range samples {
		spread = append(spread, weigh(s.point, math.Ldexp(float64(r.count)/total, s.level)))
	}
	return append(spread, weigh(r.max, 0))
}

// A Summary is what a sketch tells of a column. It is exact for up to 256
// distinct values; beyond that only Rows, Nulls, Min and Max are.
type Summary struct {
	Rows, Nulls, Distinct int64
	Min, Max              value.Value // NULL if there are no values
	Histogram             []Bucket    // up to 20, of about equal depth; a value is in only one
	Frequent              []Frequent  // up to 20 values that repeat, the most frequent first
}

// A Bucket counts the rows from Low to High, both included.
type Bucket struct {
	Low, High value.Value
	Rows      int64
}

// Frequent is a value with a count that is never too high.
type Frequent struct {
	Value value.Value
	Rows  int64
}

// Summary describes the column. Cells are given as written, and are ordered as
// numbers or as times if all read so, and otherwise as text.
func (s *Sketch) Summary() Summary {
	summary := Summary{Rows: s.rows, Nulls: s.nulls, Distinct: s.distinct, Histogram: histogram(s.spreads[s.main], s.main)}
	if spread := s.spreads[s.main]; len(spread) > 0 {
		summary.Min, summary.Max = spread[0].value, spread[len(spread)-1].value
	}
	var counted tally
	for _, w := range s.counted {
		counted.add(counter{key: w.key, seen: int64(w.weight)})
	}
	for _, c := range counted.byText() {
		if c.seen > 1 && len(summary.Frequent) < shownFrequent {
			summary.Frequent = append(summary.Frequent, Frequent{c.key.value(), c.seen})
		}
	}
	return summary
}

func histogram(spread []weighted, o order) (buckets []Bucket) {
	var total, passed, closed float64
	for _, w := range spread {
		total += w.weight
	}
	low := 0
	for i := 0; i < len(spread); {
		next, weight := i, 0.0
		for ; next < len(spread) && o.compare(&spread[i].point, &spread[next].point) == 0; next++ {
			weight += spread[next].weight
		}
		// A bucket closes before the value that would take it further from its depth.
		left := histogramBuckets - len(buckets)
		if depth := (total - closed) / float64(left); left > 1 && passed > closed && weight > 0 && passed-closed+weight/2 > depth {
			buckets = append(buckets, Bucket{spread[low].value, spread[i-1].value, int64(math.Round(passed) - math.Round(closed))})
			low, closed = i, passed
		}
		i, passed = next, passed+weight
	}
	if low < len(spread) {
		buckets = append(buckets, Bucket{spread[low].value, spread[len(spread)-1].value, int64(math.Round(total) - math.Round(closed))})
	}
	return buckets
}
