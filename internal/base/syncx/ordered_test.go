package syncx

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestMerge(t *testing.T) {
	sources := []iter.Seq2[int, error]{Values([]int{1, 4, 9}), Values([]int{}), Values([]int{2, 4, 5})}
	if got, err := Collect(Merge(sources, cmp.Compare)); err != nil || !slices.Equal(got, []int{1, 2, 4, 4, 5, 9}) {
		t.Errorf("%v, %v", got, err)
	}
	broken := errors.New("broken")
	sources[1] = func(yield func(int, error) bool) { _ = yield(3, nil) && yield(0, broken) }
	if _, err := Collect(Merge(sources, cmp.Compare)); !errors.Is(err, broken) {
		t.Errorf("a failing source gave %v", err)
	}
}

// synctest also fails if a goroutine is left behind.
func TestMapKeepsOrderAndNeverEndsShortInSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		items := func(context.Context) iter.Seq2[int, error] { return Values([]int{5, 4, 3, 2, 1, 1, 1, 1}) }
		slowly := func(_ context.Context, n int) (int, error) {
			time.Sleep(time.Duration(n) * time.Second)
			return -n, nil
		}
		began := time.Now()
		if got, err := Collect(MapInOrder(t.Context(), 8, items, slowly)); err != nil || !slices.Equal(got[:5], []int{-5, -4, -3, -2, -1}) || time.Since(began) != 5*time.Second {
			t.Errorf("%v, %v, after %v", got, err, time.Since(began))
		}
		for range MapInOrder(t.Context(), 2, items, slowly) {
			break
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := Collect(MapInOrder(ctx, 2, items, slowly)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("past the deadline: %v", err)
		}
	})
}
