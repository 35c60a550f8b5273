package postings

import (
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

func discard(context.Context, int, Part, io.ReaderAt) error { return nil }

// BenchmarkIndex uses 20 million rows in 1,000 chunks.
func BenchmarkIndex(b *testing.B) {
	p := Params{Chunks: 1000}
	for _, name := range []string{"unique", "skewed"} {
		b.Run(name, func(b *testing.B) {
			var chunks [][]uint64
			if rng := rand.New(rand.NewPCG(1, 1)); name == "unique" {
				chunks = uniform(rng, 1000, 20_000)
			} else {
				chunks = skewed(rng, 1000, 20_000, 10_000_000)
			}
			s, x := write(b, p, 256<<20, chunks)
			b.Run("write", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					write(b, p, 256<<20, chunks)
				}
				b.ReportMetric(float64(x.size())/20e6, "B/row")
				b.ReportMetric(float64(x.Keys), "keys")
				b.ReportMetric(float64(len(x.Parts)), "parts")
			})
			b.Run("merge", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					_, err := Merge(b.Context(), p, []Input{{Index: *x}}, false, discard)
					must(b, err)
				}
			})
			find := func(b *testing.B, hashes func(i int) []uint64) {
				s.ranges.Store(0)
				s.bytes.Store(0)
				for i := 0; b.Loop(); i++ {
					must(b, x.Find(b.Context(), hashes(i), func(int, *roaring.Bitmap) {}))
				}
				b.ReportMetric(float64(s.ranges.Load())/float64(b.N), "ranges/op")
				b.ReportMetric(float64(s.bytes.Load())/float64(b.N), "fetched-B/op")
			}
			b.Run("find-one", func(b *testing.B) { find(b, func(i int) []uint64 { return chunks[0][i%20_000:][:1] }) })
			b.Run("find-100k", func(b *testing.B) { find(b, func(int) []uint64 { return slices.Concat(chunks[:5]...) }) })
		})
	}
}

func BenchmarkFiftyKeys(b *testing.B) {
	chunks := uniform(rand.New(rand.NewPCG(1, 1)), 1, 50)
	b.ReportAllocs()
	var x *Index
	for b.Loop() {
		_, x = write(b, Params{Chunks: 1}, 256<<20, chunks)
	}
	b.ReportMetric(float64(x.size()), "stored-B")
}
