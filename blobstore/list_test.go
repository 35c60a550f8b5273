package blobstore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func numbered(format string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return names
}

// slowListings returns a store that takes one second a page, so that under
// synctest the seconds that pass are round trips.
func slowListings() *Store {
	return FromBucket(faulty.New().Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
		if op.Kind == faulty.List {
			time.Sleep(time.Second)
		}
		return faulty.None
	}), nil)
}

func TestSkippedObjectsCostNoPage(t *testing.T) {
	for _, data := range [][]string{
		numbered("part-%04d", 1000),
		numbered("2026/%04d/a", 999),
		append(numbered("2026/%04d/a", 500), numbered("dt=%04d/a", 500)...),
	} {
		for _, skipped := range []int{0, 5000} {
			synctest.Test(t, func(t *testing.T) {
				s := slowListings()
				putNames(t, s, append(numbered("_chunkdex/%04d", skipped), data...)...)
				ctx, m := metered(t)
				start := time.Now()
				wantListing(ctx, t, s, ListOptions{Skip: []string{"_chunkdex/"}}, data...)
				if trips := time.Since(start); trips != time.Second || m.Requests() != 2 {
					t.Errorf("%s with %d skipped: %d pages in %v", data[0], skipped, m.Requests(), trips)
				}
			})
		}
	}
}

func TestSplitsListInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, names := slowListings(), numbered("%05d", (partsAhead+4)*pageSize)
		putNames(t, s, names...)
		splits := func() (at []string) {
			time.Sleep(time.Second / 2)
			for i := 999; i < len(names)-1; i += 1000 {
				at = append(at, names[i])
			}
			return at
		}
		ctx, m := metered(t)
		start := time.Now()
		wantListing(ctx, t, s.Sub(""), ListOptions{After: names[len(names)-2001], Splits: splits}, names[len(names)-2000:]...)
		if took := time.Since(start); took != 3*time.Second/2 {
			t.Errorf("two parts took %v", took)
		}
		wantRequests(t, m, 2)

		ctx, m = metered(t)
		for range s.List(ctx, ListOptions{Splits: splits}) {
			time.Sleep(time.Hour)
			wantRequests(t, m, partsAhead+1)
			break
		}

		never := make(chan []string)
		defer close(never)
		wantListing(ctx, t, s, ListOptions{Prefix: "00", Splits: func() []string { return <-never }}, names[:1000]...)
	})
}

func TestListingEqualsFilter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		word := func(n int) string {
			var w strings.Builder
			for range n {
				w.WriteString([]string{"a", "b", "/", "-", "é", lastRune}[rng.IntN(6)])
			}
			return w.String()
		}
		var names []string
		for range 9000 {
			names = append(names, word(1+rng.IntN(8)))
		}
		s := slowListings()
		putNames(t, s, names...)
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		for range 100 {
			opts := ListOptions{Prefix: word(rng.IntN(4) / 3), After: word(rng.IntN(2) * 3), Limit: rng.IntN(4) / 3 * rng.IntN(2500)}
			for range rng.IntN(4) {
				opts.Skip = append(opts.Skip, word(1+rng.IntN(3)))
			}
			var splits []string
			for range rng.IntN(8) {
				splits = append(splits, word(rng.IntN(5)))
			}
			late := time.Duration(rng.IntN(3000)) * time.Millisecond
			opts.Splits = func() []string { time.Sleep(late); return splits }
			var want []string
			for _, name := range names {
				skipped := slices.ContainsFunc(opts.Skip, func(p string) bool { return strings.HasPrefix(name, p) })
				if strings.HasPrefix(name, opts.Prefix) && name > opts.After && !skipped && !strings.HasSuffix(name, "/") && (opts.Limit == 0 || len(want) < opts.Limit) {
					want = append(want, name)
				}
			}
			wantListing(t.Context(), t, s, opts, want...)
		}
		time.Sleep(time.Minute) // for the last calls of Splits
	})
}
