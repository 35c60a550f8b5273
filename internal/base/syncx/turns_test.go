package syncx

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestATurnWaitsForAnEarlierOneToEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(WithTurns(t.Context(), 1), time.Hour)
		defer cancel()
		end, _ := TakeTurn(ctx)
		time.AfterFunc(time.Minute, end)
		began := time.Now()
		if _, err := TakeTurn(ctx); err != nil || time.Since(began) != time.Minute {
			t.Errorf("the second turn came after %v, with %v", time.Since(began), err)
		}
		if _, err := TakeTurn(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with the turn taken: %v", err)
		}
	})
}
