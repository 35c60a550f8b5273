package datafile

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"gocloud.dev/blob/memblob"

	"github.com/chunkdex/chunkdex/blobstore"
)

func TestPoolBoundsLargeReadsAndNeverHoldsUpASmallOne(t *testing.T) {
	store := blobstore.FromBucket(memblob.OpenBucket(nil), nil)
	synctest.Test(t, func(t *testing.T) {
		ctx := NewPool(64).Enter(t.Context())
		enters := func(gate *Gate, size int64) bool {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := gate.Enter(ctx, size)
			return err == nil
		}
		large := 0
		for range 10 {
			if enters(GateOf(ctx, store, 64), 1<<30) {
				large++
			}
		}
		if large != streamedFiles {
			t.Errorf("%d operations are reading large files", large)
		}
		if gate := GateOf(ctx, store, 64); !enters(gate, 1<<20) || enters(gate, 1<<20) {
			t.Error("with the pool full, an operation should get one small read and no more")
		}
		if !enters(GateOf(t.Context(), store, 64), 1<<30) {
			t.Error("an operation outside the pool had to wait")
		}
	})
}
