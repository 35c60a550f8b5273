package stats

import (
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	// topWidth is k in the KLL sketch of Karnin, Lang and Liberty. A stored
	// sketch has about three times as many points.
	topWidth = 480
	// bufferWidth is the width of every level while values are being added.
	bufferWidth = 1024
	// Once there are 2^sampleBits values, a random share of the rest is
	// sorted, which still makes a sample of more than half as many.
	sampleBits = 18
	maxLevels  = 62
)

// ranks is a KLL sketch of the values that take part in one order. Its error
// depends on topWidth alone, and not on how it was merged.
type ranks struct {
	order    order
	count    int64
	min, max point
	levels   [][]point // a point at level h stands for 2^h values
}

// add adds n copies of a value. luck is a hash of it.
func (r *ranks) add(p point, n int64, luck uint64) {
	r.widen(&p, &p, n)
	floor := max(bits.Len64(uint64(r.count))-sampleBits, 0)
	rounded := (uint64(n) + mix(luck+uint64(r.count))&(1<<floor-1)) >> floor << floor
	for ; rounded != 0; rounded &= rounded - 1 {
		level := bits.TrailingZeros64(rounded)
		r.put(level, p)
		for ; len(r.levels[level]) >= bufferWidth; level++ {
			r.halve(level)
		}
	}
}

func mix(n uint64) uint64 {
	high, low := bits.Mul64(n, 0x9e3779b97f4a7c15)
	return high ^ low
}

func (r *ranks) widen(low, high *point, n int64) {
	if r.count == 0 || r.order.compare(low, &r.min) < 0 {
		r.min = *low
	}
	if r.count == 0 || r.order.compare(high, &r.max) > 0 {
		r.max = *high
	}
	r.count += n
}

func (r *ranks) put(level int, points ...point) {
	for len(r.levels) <= level {
		r.levels = append(r.levels, nil)
	}
	r.levels[level] = append(r.levels[level], points...)
}

// halve moves every other point of a level up, at twice the weight. The coins
// are tossed by hashing, so that the same input gives the same sketch.
func (r *ranks) halve(level int) {
	points := r.levels[level]
	slices.SortFunc(points, func(a, b point) int { return r.order.compare(&a, &b) })
	coins := xxh3.HashStringSeed(string(points[len(points)/2].key), uint64(r.count)<<6|uint64(level))
	odd := len(points) % 2
	if coins&2 != 0 && odd == 1 {
		last := points[len(points)-1]
		copy(points[1:], points)
		points[0] = last
	}
	for i := odd + int(coins&1); i < len(points); i += 2 {
		r.put(level+1, points[i])
	}
	r.levels[level] = points[:odd]
}

func (r *ranks) merge(o *ranks) {
	if o.count == 0 {
		return
	}
	r.widen(&o.min, &o.max, o.count)
	for level, points := range o.levels {
		r.put(level, points...)
	}
	for level := 0; level < len(r.levels); level++ {
		if len(r.levels[level]) >= bufferWidth {
			r.halve(level)
		}
	}
}

// shrink halves the lowest full level until the sketch has its stored size.
func (r *ranks) shrink() {
	for {
		spare, lowestFull := 0, 0
		for level, width := len(r.levels)-1, topWidth; level >= 0; level, width = level-1, max(width*2/3, 8) {
			if spare += width - len(r.levels[level]); len(r.levels[level]) > width {
				lowestFull = level
			}
		}
		if spare >= 0 {
			return
		}
		r.halve(lowestFull)
	}
}

// A sample is a point that stands for 2^level values.
type sample struct {
	point
	level int
}

// samples returns the points in order.
func (r *ranks) samples() []sample {
	var samples []sample
	for level, points := range r.levels {
		for _, p := range points {
			samples = append(samples, sample{p, level})
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return r.order.compare(&a.point, &b.point) })
	return samples
}
