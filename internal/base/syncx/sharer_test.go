package syncx

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestSharerSharesOnlyJobsThatHaveNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := NewSharer[*Future[time.Duration]](1), time.Now()
		var futures []*Future[time.Duration]
		for range 5 { // at 0, 3, 6, 9 and 12 seconds
			futures = append(futures, s.Join(t.Context(), "key", NewFuture[time.Duration](), func(_ context.Context, began *Future[time.Duration]) {
				at := time.Since(start) / time.Second
				time.Sleep(10 * time.Second)
				began.Set(at, nil)
			}))
			time.Sleep(3 * time.Second)
		}
		var began []time.Duration
		for _, future := range futures {
			at, _ := future.Wait(t.Context())
			began = append(began, at)
		}
		if want := []time.Duration{0, 10, 10, 10, 20}; !slices.Equal(began, want) {
			t.Errorf("the callers' jobs began at %d, want %d", began, want)
		}
	})
}

func TestSharedJobEndsWithItsLastCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := NewSharer[*Future[time.Duration]](1), time.Now()
		join := func(key string, patience time.Duration) *Future[time.Duration] {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			t.Cleanup(cancel)
			return s.Join(ctx, key, NewFuture[time.Duration](), func(ctx context.Context, ended *Future[time.Duration]) {
				if key == "abandoned" {
					t.Error("a job ran that nobody waits for")
				}
				<-ctx.Done()
				ended.Set(time.Since(start), nil)
			})
		}
		join("first", 2*time.Second)
		synctest.Wait()
		join("abandoned", time.Second)
		shared := join("shared", 3*time.Second)
		join("shared", 7*time.Second)
		if ended, _ := shared.Wait(t.Context()); ended != 7*time.Second {
			t.Errorf("the job ended after %v", ended)
		}
	})
}
