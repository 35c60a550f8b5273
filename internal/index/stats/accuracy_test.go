package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
)

// Each shape draws numbers, which each spelling turns into values in the same order.
var (
	shapes = map[string]func(r *rand.Rand, i int) int64{
		"uniform": func(r *rand.Rand, _ int) int64 { return r.Int64N(1e9) },
		"skewed":  func(r *rand.Rand, _ int) int64 { return int64(min(math.Pow(1-r.Float64(), -5), 1e9)) },
		"sorted":  func(_ *rand.Rand, i int) int64 { return int64(i) },
	}
	spellings = map[string]func(n int64) value.Value{
		"integers": func(n int64) value.Value { return value.OfInt(1<<62 + n) },
		"times":    func(n int64) value.Value { return cellOf(value.OfTimestamp(1.7e9, n*1000)) },
		"long text": func(n int64) value.Value {
			return value.OfText(fmt.Sprintf("https://example.com/orders/%010d/%x", n, []uint64{mix(uint64(n)), mix(uint64(n) << 9), mix(^uint64(n))}))
		},
	}
)

// inTiers sketches files of so many rows, and merges them so many at a time.
func inTiers(values []value.Value, fileRows, fanIn int) []byte {
	var tier [][]byte
	for file := range slices.Chunk(values, fileRows) {
		tier = append(tier, collect(file))
	}
	for len(tier) > 1 {
		var next [][]byte
		for group := range slices.Chunk(tier, fanIn) {
			next = append(next, must(Merge(group)))
		}
		tier = next
	}
	return tier[0]
}

func oneByOne(values []value.Value, fileRows int) []byte {
	all := collect(nil)
	for file := range slices.Chunk(values, fileRows) {
		all = must(Merge([][]byte{all, collect(file)}))
	}
	return all
}

// errorsOf returns the distinct count's relative error, and the greatest error
// of a range between any two of 60 values, as a share of the rows.
func errorsOf(t *testing.T, s *Sketch, sorted []int64, spell func(int64) value.Value) (distinct, ranges float64) {
	var over, under float64
	literal := func(n int64) value.Value {
		if v := spell(n); v.Kind() != value.Cell {
			return v
		}
		return value.OfTimestamp(1.7e9, n*1000)
	}
	for i := range 60 {
		n := sorted[len(sorted)*i/60]
		below, _ := slices.BinarySearch(sorted, n)
		miss := s.Fraction(predicate.Compare("c", predicate.Lt, literal(n)).Plan().Leaf) - float64(below)/float64(len(sorted))
		over, under = max(over, miss), min(under, miss)
	}
	summary, inBuckets := s.Summary(), int64(0)
	for _, b := range summary.Histogram {
		inBuckets += b.Rows
	}
	if rows := int64(len(sorted)); summary.Rows != rows || inBuckets != rows || len(summary.Histogram) > histogramBuckets ||
		summary.Min.String() != spell(sorted[0]).String() || summary.Max.String() != spell(sorted[rows-1]).String() {
		t.Errorf("wrong rows or bounds: %v", summary)
	}
	return math.Abs(float64(summary.Distinct)/float64(len(slices.Compact(slices.Clone(sorted)))) - 1), over - under
}

func TestAccuracy(t *testing.T) {
	var worstDistinct, worstRange float64
	largest := 0
	for _, way := range []struct {
		spelling string
		rows     int
		sketch   func([]value.Value) []byte
	}{
		{"integers", 3000, collect},
		{"integers", 400_000, collect},
		{"times", 40_000, collect},
		{"long text", 40_000, collect},
		{"integers", 100_000, func(v []value.Value) []byte { return inTiers(v, 1, 10) }},
		{"integers", 80_000, func(v []value.Value) []byte { return inTiers(v, 2500, 2) }},
		{"long text", 20_000, func(v []value.Value) []byte { return inTiers(v, 1000, 4) }},
		{"integers", 20_000, func(v []value.Value) []byte { return oneByOne(v, 200) }},
	} {
		for name, shape := range shapes {
			r, spell := rand.New(rand.NewPCG(uint64(way.rows), 1)), spellings[way.spelling]
			numbers := make([]int64, way.rows)
			data := way.sketch(generate(way.rows, func(i int) value.Value {
				numbers[i] = shape(r, i)
				return spell(numbers[i])
			}))
			slices.Sort(numbers)
			distinct, ranges := errorsOf(t, must(Open(data)), numbers, spell)
			if distinct > 0.03 || ranges > 0.02 || len(data) > 48<<10 {
				t.Errorf("%d %s %s: distinct count off by %.4f, a range by %.4f, %d bytes", way.rows, name, way.spelling, distinct, ranges, len(data))
			}
			worstDistinct, worstRange, largest = max(worstDistinct, distinct), max(worstRange, ranges), max(largest, len(data))
		}
	}
	t.Logf("at worst: distinct count %.2f%%, range %.2f%%, %d bytes", 100*worstDistinct, 100*worstRange, largest)
}

func TestFrequentValuesSurviveMerging(t *testing.T) {
	values := generate(60_000, func(i int) value.Value {
		switch {
		case i%10 == 0:
			return value.OfText("often")
		case i >= 58_000:
			return value.OfText("late")
		}
		return value.OfText(fmt.Sprint("once-", i))
	})
	for _, data := range [][]byte{collect(values), inTiers(values, 1000, 4)} {
		if got, want := fmt.Sprint(must(Open(data)).Summary().Frequent), "[{often 6000} {late 1800}]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBucketsHaveEqualDepth(t *testing.T) {
	values := generate(50_000, func(i int) value.Value { return value.OfText(strings.Repeat("a", i%7) + fmt.Sprint(i*i)) })
	histogram := must(Open(collect(values))).Summary().Histogram
	for _, b := range histogram {
		inside := 0
		for _, v := range values {
			if text := string(v.Bytes()); text >= string(b.Low.Bytes()) && text <= string(b.High.Bytes()) {
				inside++
			}
		}
		if len(histogram) != 20 || math.Abs(float64(b.Rows-2500)) > 250 || math.Abs(float64(inside-2500)) > 500 {
			t.Errorf("one of %d buckets is %v, and holds %d", len(histogram), b, inside)
		}
	}
}
