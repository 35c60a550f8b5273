package syncx

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneTooLargeHasTheBudgetToItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inside := NewMemoryBudget(100).Enter(t.Context())
		try := func(ctx context.Context, bytes int64) (func(), error) {
			ctx, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			return ReserveMemory(ctx, bytes)
		}
		giveBack, err := try(inside, 1000)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := try(inside, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with the budget spent: %v", err)
		}
		if _, err := try(t.Context(), 1); err != nil {
			t.Errorf("outside it: %v", err)
		}
		giveBack()
		for range 2 {
			if _, err := try(inside, 50); err != nil {
				t.Errorf("once it is free: %v", err)
			}
		}
	})
}
