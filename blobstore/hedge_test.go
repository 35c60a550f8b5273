package blobstore

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func TestHedging(t *testing.T) {
	const usual, slow = 30 * time.Millisecond, 300 * time.Millisecond
	for name, c := range map[string]struct {
		isSlow            func(request int64) bool
		maxExtra, maxSlow int64 // of 1,000 reads
	}{
		"no evidence yet": {func(n int64) bool { return n == 13 }, 0, 1},
		"a slow tail":     {func(n int64) bool { return n%50 == 0 }, 21, 0},
		"always slow":     {func(int64) bool { return true }, 0, 1000},
		"turns slow":      {func(n int64) bool { return n > 500 }, 2, 501},
		"overloaded":      {func(n int64) bool { return n%100 > 91 }, 15, 80},
	} {
		synctest.Test(t, func(t *testing.T) {
			var requests atomic.Int64
			s := FromBucket(faulty.New().Bucket(func(ctx context.Context, _ faulty.Op) faulty.Fault {
				delay := usual
				if c.isSlow(requests.Add(1)) {
					delay = slow
				}
				_ = syncx.Sleep(ctx, delay)
				return faulty.None
			}), nil)
			s.hedger = new(hedger)
			putNames(t, s, "a")
			ctx, m := metered(t)
			var slowReads int64
			for range 1000 {
				start := time.Now()
				got, err := s.ReadAll(ctx, "a")
				if check(t, err); string(got) != "a" {
					t.Fatalf("read %q", got)
				}
				if time.Since(start) >= slow {
					slowReads++
				}
			}
			if extra := m.Requests() - 1000; extra > c.maxExtra || slowReads > c.maxSlow {
				t.Errorf("%s: %d extra requests and %d slow reads", name, extra, slowReads)
			}
		})
	}
}

// BenchmarkHedging reads from a stand-in for S3 where requests take 30 ms, and
// 2% of them 300 ms. Each iteration is 2,000 reads by 16 callers.
func BenchmarkHedging(b *testing.B) {
	serve(b, func(w http.ResponseWriter, r *http.Request) {
		delay := 30 * time.Millisecond
		if rand.IntN(50) == 0 {
			delay *= 10
		}
		if syncx.Sleep(r.Context(), delay) == nil {
			sendObject(w, r, "1", make([]byte, 16<<10))
		}
	})
	for _, name := range []string{"off", "on"} {
		b.Run(name, func(b *testing.B) {
			s, err := Open(b.Context(), "s3://lake", &Options{NoHedging: name == "off"})
			check(b, err)
			defer s.Close()
			ctx, m := metered(b)
			var all []time.Duration
			for b.Loop() {
				times := make([]time.Duration, 2000)
				var callers sync.WaitGroup
				for share := range slices.Chunk(times, len(times)/16) {
					callers.Go(func() {
						for i := range share {
							start := time.Now()
							if _, err := s.ReadAll(ctx, "a"); err != nil {
								b.Error(err)
							}
							share[i] = time.Since(start)
						}
					})
				}
				callers.Wait()
				all = append(all, times...)
			}
			slices.Sort(all)
			b.ReportMetric(all[len(all)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(float64(m.Requests())/float64(len(all)), "requests/read")
		})
	}
}
