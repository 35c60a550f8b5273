package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestEvictsTheLeastRecentlyUsed(t *testing.T) {
	c := New(3 * (1000 + itemOverhead))
	for key := range 3 {
		c.Put(key, key, 1000)
	}
	Get[int](c, 0)
	c.Put(3, 3, 1000)
	c.Put(4, 4, 3000) // too large to keep
	for key, want := range []bool{true, false, true, true, false} {
		if _, held := Get[int](c, key); held != want {
			t.Errorf("item %d is held: %v", key, held)
		}
	}
}

func TestCallersShareALoadButNotItsFailure(t *testing.T) {
	for failure, wantLoads := range map[error]int32{nil: 1, context.Canceled: 2} {
		synctest.Test(t, func(t *testing.T) {
			c := New(1 << 20)
			var loads atomic.Int32
			var first sync.WaitGroup
			load := func(err error) (string, error) {
				return Load(t.Context(), c, "key", func() (string, int, error) {
					loads.Add(1)
					time.Sleep(time.Second)
					return "value", 5, err
				})
			}
			first.Go(func() {
				if _, err := load(failure); !errors.Is(err, failure) {
					t.Errorf("the first caller got %v", err)
				}
			})
			synctest.Wait()
			if got, err := load(nil); got != "value" || err != nil || loads.Load() != wantLoads {
				t.Errorf("after %v: %q, %v, in %d loads", failure, got, err, loads.Load())
			}
			first.Wait()
		})
	}
}
